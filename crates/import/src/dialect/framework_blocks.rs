//! A framework's parts, written as the JSON of Anthropic's blocks.

use serde_json::Value;

use crate::dialect::framework_parts::{EMPTY, FrameworkPart, Output};
use crate::json::Raw;

impl<'a> Output<'a> {
    /// As the JSON of a result's content. `write` gives that of a part, or None for one that is not seen.
    pub fn json(&self, write: impl Fn(Raw<'a>) -> Option<String>) -> String {
        match self {
            Self::Text(text) => text.json().into(),
            Self::Data(value) => Value::from(value.json()).to_string(),
            Self::Parts(parts) => list(parts.iter().filter_map(|&part| write(part))),
        }
    }
}

impl FrameworkPart<'_> {
    /// Its JSON as one of Anthropic's blocks, which have room for every provider's content. None if it is not seen.
    pub fn block(&self, role: &str) -> Option<String> {
        let json = |value: &Option<Raw>| value.map(|value| value.json().to_owned());
        let or_empty = |value: &Option<Raw>| json(value).or(Some(EMPTY.into()));
        Some(match self {
            Self::Unseen => return None,
            Self::Other(part) => part.json().into(),
            Self::Text(text) => typed("text", [("text", Some(text.json().into()))]),
            Self::Compaction(text) => typed("compaction", [("content", or_empty(text))]),
            Self::Thinking { text, signature } => {
                typed("thinking", [("thinking", or_empty(text)), ("signature", json(signature))])
            }
            Self::Call(call, _) => {
                let kind = if call.is_server_side { "server_tool_use" } else { "tool_use" };
                let name = call.name.as_deref().map(|name| Value::from(name).to_string());
                typed(kind, [("id", json(&call.id)), ("name", name), ("input", json(&call.input))])
            }
            Self::Result(result) => {
                let content = result.output.json(|part| FrameworkPart::read(part).block("user"));
                result_block(role, result.id, content, result.is_error)
            }
            Self::Media { is_image, data } => {
                let kind = if *is_image { "image" } else { "document" };
                typed(kind, [("source", Some(object([("data", or_empty(data))])))])
            }
            Self::TextFile(text) => {
                typed("document", [("source", Some(typed("text", [("data", json(text))])))])
            }
        })
    }
}

/// A result in the model's own message is a server-side tool's.
pub fn result_block(role: &str, id: Option<Raw>, content: String, is_error: bool) -> String {
    let kind = if role == "assistant" { "server_tool_result" } else { "tool_result" };
    let id = id.map(|id| id.json().to_owned());
    typed(
        kind,
        [("tool_use_id", id), ("content", Some(content)), ("is_error", is_error.then(|| "true".into()))],
    )
}

fn typed<'k>(kind: &str, fields: impl IntoIterator<Item = (&'k str, Option<String>)>) -> String {
    object(std::iter::once(("type", Some(format!("\"{kind}\"")))).chain(fields))
}

/// Each value is JSON, or None to leave the field out.
pub fn object<'k>(fields: impl IntoIterator<Item = (&'k str, Option<String>)>) -> String {
    let written = |(key, value): (&str, Option<String>)| Some(format!("{}:{}", Value::from(key), value?));
    format!("{{{}}}", fields.into_iter().filter_map(written).collect::<Vec<_>>().join(","))
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(","))
}
