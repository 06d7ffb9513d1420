//! A live request that is JSON text, taken apart into its history and the rest.

use ctxscope_core::{Error, Result};

use crate::dialect::history_field::History;
use crate::editing::patch::{Entries, Patch};
use crate::editing::respelling::respelled;
use crate::json::Raw;

pub struct JsonRequest<'a> {
    json: &'a str,
    pub history: History,
    messages: Vec<Raw<'a>>,
    /// The history, if it is one bare string.
    pub bare_text: Option<String>,
}

impl<'a> JsonRequest<'a> {
    /// `json` is a body, or a bare list of messages.
    pub fn parse(json: &'a str) -> Result<Self> {
        // The parser's message would quote the request.
        let malformed = |_| Error::bad_input("The request is not one whole JSON value.");
        let whole: Raw = serde_json::from_str(json).map_err(malformed)?;
        let (history, held) = if whole.is_array() {
            let items: Vec<Entries> =
                whole.one_or_many().map_err(malformed)?.into_iter().map(Entries::of).collect();
            (History::of_list(&items, |item, key| item.get(key).is_some()), Some(whole))
        } else {
            let fields = Entries::of(whole);
            let history = History::of_body(|key| fields.get(key).is_some()).ok_or_else(no_history)?;
            (history, fields.get(history.key()))
        };
        if history == History::Messages && !held.is_some_and(Raw::is_array) {
            return Err(no_history());
        }
        Ok(Self {
            json: whole.json(),
            history,
            messages: held.map(Raw::one_or_many).transpose().map_err(malformed)?.unwrap_or_default(),
            bare_text: held.and_then(Raw::text).map(|text| text.to_string()),
        })
    }

    fn is_list(&self) -> bool {
        self.json.starts_with('[')
    }

    pub fn message_count(&self) -> usize {
        self.messages.len()
    }

    pub fn message(&self, index: usize) -> Result<Vec<u8>> {
        respelled(self.messages[index].json())
    }

    /// The request as a body, even if it is a bare list.
    pub fn body(&self) -> String {
        if self.is_list() {
            format!("{{\"{}\":{}}}", self.history.key(), self.json)
        } else {
            self.json.to_owned()
        }
    }

    /// The body with its history emptied.
    pub fn frame(&self) -> Result<String> {
        let emptied = Patch::field(self.history.key(), Patch::Items(Vec::new()));
        let frame = respelled(&emptied.apply(&self.body()).map_err(|_| no_history())?)?;
        Ok(String::from_utf8_lossy(&frame).into())
    }

    /// The request in the form that it was given, with a patch for its body applied.
    pub fn patched(&self, patch: Patch) -> Result<String> {
        let patch = if self.is_list() { patch.for_list(self.history)? } else { patch.if_any() };
        Ok(match patch {
            Some(patch) => patch.apply(self.json).map_err(|_| no_history())?,
            None => self.json.to_owned(),
        })
    }
}

pub fn no_history() -> Error {
    Error::bad_input("The request has no list of messages, input or contents.")
}
