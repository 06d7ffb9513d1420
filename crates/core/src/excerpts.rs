//! How blocks are named and quoted. This is the only place where transcript text is handed out.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::block::{Availability, Block, BlockId, Kind, Media, Outcome, Role};
use crate::error::{Error, ErrorCode, Result};
use crate::mask::mask_start;
use crate::source::{Body, BodyReader, Sources};
use crate::transcript::Transcript;

const LINE_CHARS: usize = 160;
/// How many blocks away from a result its call is looked for.
const CALL_REACH: usize = 2_000;

/// A block's text, with credentials masked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct BlockText {
    pub label: String,
    pub text: String,
    /// The block goes on past `text`.
    pub more: bool,
}

/// What a block is, without any of its text.
pub fn label(block: &Block) -> String {
    let name = |unnamed| block.name.as_deref().unwrap_or(unnamed);
    match block.kind {
        Kind::System => "System prompt".into(),
        Kind::Tool(Availability::Deferred) => format!("{} definition (deferred)", name("Tool")),
        Kind::Tool(Availability::Unlogged) => format!("{} definition (not in log)", name("Tool")),
        Kind::Tool(_) => format!("{} definition", name("Tool")),
        Kind::ResponseSchema => "Response schema".into(),
        Kind::Text if block.role == Role::Assistant => "Assistant message".into(),
        Kind::Text => "User message".into(),
        Kind::Injected { .. } => name("Injected text").into(),
        Kind::Summary { .. } => "Compaction summary".into(),
        Kind::ToolCall => format!("{} call", name("Tool")),
        Kind::ToolResult { outcome: Outcome::Success, .. } => format!("{} result", name("Tool")),
        Kind::ToolResult { .. } => format!("{} error", name("Tool")),
        Kind::Sealed { .. } => format!("{} result (encrypted)", name("Tool")),
        Kind::Thinking { .. } => "Thinking".into(),
        Kind::Media(Media::Image { .. }) => "Image".into(),
        Kind::Media(Media::Pdf { .. }) => "PDF".into(),
        Kind::Media(Media::Other) => "File".into(),
    }
}

/// Reads blocks for display.
pub struct Excerpts {
    sources: Arc<dyn Sources>,
    /// Masking is slow, and neighbouring calls show nearly the same blocks.
    lines: FxHashMap<BlockId, String>,
}

impl Excerpts {
    pub fn new(sources: Arc<dyn Sources>) -> Self {
        Self { sources, lines: FxHashMap::default() }
    }

    pub fn text(&self, transcript: &Transcript, id: BlockId, max_chars: usize) -> Result<BlockText> {
        let block = (transcript.blocks.get(id))
            .ok_or_else(|| Error::new(ErrorCode::BadInput, format!("There is no block {id}.")))?;
        let (text, more) = mask_start(&self.readable(block)?, max_chars);
        Ok(BlockText { label: label(block), text, more })
    }

    /// One line that identifies a block. A result is best known by what was asked for.
    pub fn line(&mut self, transcript: &Transcript, id: BlockId) -> Result<String> {
        if let Some(line) = self.lines.get(&id) {
            return Ok(line.clone());
        }
        let block = &transcript.blocks[id];
        let is_its_call = |other: &&Block| other.kind == Kind::ToolCall && other.call_id == block.call_id;
        let call = match block.kind {
            Kind::ToolResult { .. } if block.name.is_some() => {
                let (before, after) = transcript.blocks.split_at(id);
                before.iter().rev().take(CALL_REACH).chain(after.iter().take(CALL_REACH)).find(is_its_call)
            }
            _ => None,
        };
        let mut text = call.map_or(Ok(String::new()), |call| self.readable(call))?;
        if text.is_empty() {
            text = self.readable(block)?;
        }
        let (start, more) = mask_start(text.trim_start(), LINE_CHARS);
        let words =
            start.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        let line =
            words.map(without_leading_folders).collect::<Vec<_>>().join(" ") + if more { "…" } else { "" };
        self.lines.insert(id, line.clone());
        Ok(line)
    }

    fn readable(&self, block: &Block) -> Result<String> {
        let text = BodyReader::new(&*self.sources).text(&block.body)?.into_owned();
        let structured = matches!(block.kind, Kind::Tool(_) | Kind::ResponseSchema | Kind::ToolCall)
            || matches!(block.body, Body::Json(_));
        Ok(match (block.kind, structured.then(|| serde_json::from_str::<Value>(&text).ok()).flatten()) {
            (Kind::ToolCall, Some(Value::Object(arguments))) => {
                let line = |(name, value): (&String, &Value)| match value {
                    Value::String(text) => format!("{name}: {text}"),
                    other => format!("{name}: {other}"),
                };
                arguments.iter().map(line).collect::<Vec<_>>().join("\n")
            }
            (Kind::Tool(_), Some(tool)) => {
                let description = tool["function"]["description"].as_str().unwrap_or_default();
                format!("{description}\n\n{:#}", tool["function"]["parameters"])
            }
            (_, Some(value)) => format!("{value:#}"),
            (Kind::Thinking { .. } | Kind::Summary { .. } | Kind::Sealed { .. }, _) if text.is_empty() => {
                "Hidden by the provider; the size is estimated.".into()
            }
            (Kind::Media(Media::Image { size: Some((width, height)), .. }), _) => {
                format!("{width} × {height} pixels")
            }
            (Kind::Media(Media::Pdf { pages: Some(pages), .. }), _) => format!("Pages: {pages}"),
            (Kind::Media(_), _) => "The log does not give its size.".into(),
            _ => text,
        })
    }
}

/// Long paths in a run start alike, and their ends tell them apart.
fn without_leading_folders(word: &str) -> String {
    match word.rmatch_indices('/').nth(2) {
        Some((at, _)) if word.starts_with('/') && at > 1 => format!("…{}", &word[at..]),
        _ => word.to_owned(),
    }
}
