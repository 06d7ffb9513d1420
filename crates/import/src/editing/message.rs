//! One message of a live request.

use std::collections::BTreeMap;

use ctxscope_core::source::Body;
use ctxscope_core::{Block, Error, ErrorCode, Kind, Result, Role};
use serde_json::json;

use crate::builder::Builder;
use crate::builder_state::Deferred;
use crate::dialect::history_field::History;
use crate::dialect::{gemini, messages, responses};
use crate::editing::patch::{Entries, Item, Patch};
use crate::json::{Extent, Parsed, Raw};

/// Where a part is in its message, and how text can be put in its place.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Address {
    /// In the message's list of parts; None for the message's own fields.
    pub index: Option<usize>,
    rewrite: Option<Rewrite>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Rewrite {
    Field(&'static str),
    /// Gemini's result, under this key.
    Response(&'static str),
    /// A document or image, for which a text part stands.
    Part(History),
}

/// A block, or the blocks of one result or document.
pub struct Part {
    /// Each with its text.
    pub blocks: Vec<(Block, String)>,
    /// A hash of what they hold besides text.
    pub identity: u64,
    pub address: Address,
}

#[derive(Default)]
pub struct Message {
    pub parts: Vec<Part>,
    /// The key and length of its list of parts.
    pub list: (&'static str, usize),
    /// Other messages may point into it, or it is no message but a loose part.
    pub is_anchor: bool,
    pub refers_to_server: bool,
    /// None without a cache marker; else whether one asks for the long lifetime.
    pub marker: Option<bool>,
}

pub struct Reader {
    pub history: History,
    pub(super) builder: Builder,
    pub(super) deferred: Deferred,
    pub(super) resolution: ctxscope_core::Detail,
}

impl Address {
    pub fn is_rewritable(&self) -> bool {
        self.rewrite.is_some()
    }

    /// For the part, or for the message if it has no index.
    fn rewritten(&self, text: &str) -> Option<Patch> {
        Some(match self.rewrite? {
            Rewrite::Field(key) => Patch::field(key, Patch::Value(text.into())),
            Rewrite::Part(history) => Patch::Value(history.text_part(text)),
            Rewrite::Response(key) => {
                let response = ("response".into(), Some(Patch::Value(json!({"output": text}))));
                Patch::field(key, Patch::Fields(vec![response, ("parts".into(), None)]))
            }
        })
    }

    /// The items of a list of `len` parts after `edits`, each of which puts text in a part's place or drops it.
    pub fn items(len: usize, edits: &[(Self, Option<&str>)]) -> Vec<Item> {
        let item = |index| match edits.iter().find(|(address, _)| address.index == Some(index)) {
            Some((address, text)) => Some(Item::of(index, address.rewritten((*text)?))),
            None => Some(Item::Kept(index)),
        };
        (0..len).filter_map(item).collect()
    }

    /// The patch for a message that stays.
    pub fn patch((key, len): (&str, usize), edits: &[(Self, Option<&str>)]) -> Option<Patch> {
        match edits.iter().find(|(address, _)| address.index.is_none()) {
            Some((address, text)) => address.rewritten((*text)?),
            None if edits.is_empty() => None,
            None => Some(Patch::field(key, Patch::Items(Self::items(len, edits)))),
        }
    }
}

impl Part {
    pub fn text(&self) -> String {
        text_of(self.blocks.iter().map(|(block, text)| (block, text.clone())))
    }
}

impl Reader {
    /// Whether both make the same of any message.
    pub fn reads_like(&self, other: &Self) -> bool {
        (self.history, self.resolution, &self.deferred) == (other.history, other.resolution, &other.deferred)
    }

    pub fn message(&mut self, json: &str, index: usize) -> Result<Message> {
        self.read(json).map_err(|_| {
            let path = format!("{}[{index}]", self.history.key());
            Error::new(ErrorCode::BadInput, format!("{path} is not a message of this API.")).at(path)
        })
    }

    fn read(&mut self, json: &str) -> Parsed<Message> {
        let raw = Raw::unchecked(json);
        self.builder.trace(json);
        let mut refers_to_server = false;
        match self.history {
            History::Messages => raw.parse::<messages::Message>()?.push(&mut self.builder, &self.deferred)?,
            History::Input if raw.is_array() => return Err(crate::json::wrong_shape()),
            History::Input => refers_to_server = responses::push_items(&mut self.builder, raw)?,
            History::Contents => gemini::Turns::new(self.resolution).push(&mut self.builder, raw, None)?,
        }
        let fields = Entries::of(raw);
        let says = |key: &str, values: &[&str]| {
            fields.get(key).and_then(Raw::text).is_some_and(|text| values.contains(&&*text))
        };
        let is_result = says("role", &["tool", "function"]) && self.history != History::Contents;
        let key = if self.history == History::Contents { "parts" } else { "content" };
        let list =
            fields.get(key).filter(|list| list.is_array() && !is_result && !says("type", &["reasoning"]));
        let list: Vec<Raw> = list.map(Raw::parse).transpose()?.unwrap_or_default();
        let own = match () {
            _ if is_result => fields.get("tool_call_id").or(fields.get("name")).map(|_| "content"),
            _ if says("type", &["function_call_output", "custom_tool_call_output"]) => Some("output"),
            _ => fields.get("content").filter(|content| content.is_string()).map(|_| "content"),
        };
        Ok(Message {
            is_anchor: self.builder.request.asks_for_citations
                || (self.history == History::Contents && fields.get("parts").is_none()),
            parts: self.parts(json, &list, own)?,
            list: (key, list.len()),
            refers_to_server,
            marker: self.builder.request.markers.iter().map(|marker| marker.long).max(),
        })
    }

    /// The blocks that were just read, by the item of `list` that each came from.
    pub(super) fn parts(&mut self, json: &str, list: &[Raw], own: Option<&'static str>) -> Parsed<Vec<Part>> {
        let mut parts: Vec<Part> = Vec::new();
        for (id, trace) in self.builder.traces.take().into_iter().flatten() {
            let block = self.builder.transcript.blocks[id].clone();
            let text = match &block.body {
                Body::Inline(text) => text.to_string(),
                Body::Json(span) => json[span.offset as usize..][..span.len].to_owned(),
                Body::Quoted(span) => serde_json::from_str(&json[span.offset as usize..][..span.len])?,
            };
            let index = trace
                .offset
                .and_then(|offset| list.iter().position(|&item| Extent::of(json).covers(item, offset)));
            let continues = |last: &&mut Part| {
                last.address.index == index
                    && (last.blocks[0].0.role, &last.blocks[0].0.call_id) == (block.role, &block.call_id)
                    && (block.role == Role::Tool
                        || (index.is_some() && block.role == Role::User && !last.blocks[0].0.is_thinking()))
            };
            if let Some(last) = parts.last_mut().filter(continues) {
                last.identity = last.identity.rotate_left(7) ^ trace.identity;
                last.blocks.push((block, text));
                continue;
            }
            let rewrite = match index {
                _ if block.role == Role::Assistant && self.history != History::Messages => None,
                Some(index) => self.rewrite_of(list[index], &block),
                None => own.map(Rewrite::Field).filter(|_| block.role != Role::Assistant),
            };
            parts.push(Part {
                blocks: vec![(block, text)],
                identity: trace.identity,
                address: Address { index, rewrite },
            });
        }
        Ok(parts)
    }

    fn rewrite_of(&self, part: Raw, block: &Block) -> Option<Rewrite> {
        let fields = Entries::of(part);
        let response =
            ["functionResponse", "function_response"].into_iter().find(|key| fields.get(key).is_some());
        match (block.role, fields.get("type").and_then(Raw::text).as_deref()) {
            (Role::Tool, Some("tool_result")) => Some(Rewrite::Field("content")),
            (Role::Tool, _) => response.map(Rewrite::Response),
            // It is only ever removed.
            (Role::Assistant, Some("thinking" | "redacted_thinking")) => Some(Rewrite::Field("thinking")),
            (Role::Assistant, _) => None,
            _ if fields.get("text").is_some() => Some(Rewrite::Field("text")),
            _ => Some(Rewrite::Part(self.history)),
        }
    }
}

/// All the text of a part's blocks. A result that is JSON around one string is that string.
pub fn text_of<'b>(blocks: impl Iterator<Item = (&'b Block, String)>) -> String {
    let unwrapped = |(block, text): (&Block, String)| {
        let is_wrapped = matches!((block.kind, &block.body), (Kind::ToolResult { .. }, Body::Json(_)));
        let fields =
            is_wrapped.then(|| serde_json::from_str::<BTreeMap<String, String>>(&text).ok()).flatten();
        fields
            .filter(|fields| fields.len() == 1)
            .and_then(|fields| fields.into_values().next())
            .unwrap_or(text)
    };
    blocks
        .map(unwrapped)
        .filter(|text| !text.is_empty())
        .reduce(|all, text| all + "\n" + &text)
        .unwrap_or_default()
}
