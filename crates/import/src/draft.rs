//! A block as an importer describes it.

use ctxscope_core::Kind;

use crate::json::Raw;

/// A block before it is stored.
pub struct Draft<'a> {
    pub kind: Kind,
    pub content: Content<'a>,
    pub name: Option<&'a str>,
    pub call_id: Option<&'a str>,
    /// Tells apart blocks that differ only in what is not their text, such as an image's data.
    pub identity: &'a str,
    pub is_server_side: bool,
    pub hashing: Hashing,
}

/// What of a block a prompt cache takes into account.
#[derive(Clone, Copy, PartialEq)]
pub enum Hashing {
    Whole,
    /// Its call ID is one that we made up.
    WithoutCallId,
    Ignored,
}

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Raw(Raw<'a>),
    Text(&'a str),
}

impl<'a> Draft<'a> {
    pub fn raw(kind: Kind, raw: Option<Raw<'a>>) -> Self {
        Self { content: raw.map_or(Content::Text(""), Content::Raw), ..Self::text(kind, "") }
    }

    pub fn text(kind: Kind, text: &'a str) -> Self {
        Self {
            kind,
            content: Content::Text(text),
            name: None,
            call_id: None,
            identity: "",
            is_server_side: false,
            hashing: Hashing::Whole,
        }
    }

    /// Its content without the escapes and spacing of JSON, but with its keys in order, as a server reads it.
    pub fn canonical(&self) -> [String; 3] {
        let content = match (self.kind, self.content) {
            (Kind::Tool(_), _) if !self.identity.is_empty() => {
                return [self.identity.to_owned(), String::new(), String::new()];
            }
            (_, Content::Raw(raw)) => raw.canonical(),
            (_, Content::Text(text)) => text.to_owned(),
        };
        let mut identity = serde_json::from_str(self.identity).unwrap_or(serde_json::Value::Null);
        identity.sort_all_objects();
        [
            content,
            identity.to_string(),
            self.call_id.filter(|_| self.hashing == Hashing::Whole).unwrap_or_default().to_owned(),
        ]
    }

    pub fn named(self, name: Option<&'a str>) -> Self {
        Self { name, ..self }
    }

    pub fn in_call(self, call_id: Option<&'a str>) -> Self {
        Self { call_id, ..self }
    }

    pub fn identified_by(self, identity: Option<Raw<'a>>) -> Self {
        Self { identity: identity.map_or("", Raw::json), ..self }
    }
}
