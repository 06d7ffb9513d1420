//! Bedrock's Converse API, whose messages are Anthropic's with each part named by its only key.

use ctxscope_core::{Detail, Kind};
use serde::Deserialize;
use serde_json::Value;

use crate::builder::Builder;
use crate::dialect::caching;
use crate::dialect::place::Place;
use crate::draft::Draft;
use crate::json::{Parsed, Raw, Str, sealed_bytes};
use crate::media;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
enum ConversePart<'a> {
    CachePoint(Value),
    ToolUse(Tool<'a>),
    ToolResult(Tool<'a>),
    ReasoningContent(Reasoning<'a>),
    Image(Attachment<'a>),
    Document(Attachment<'a>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Tool<'a> {
    tool_use_id: Str<'a>,
    name: Option<Str<'a>>,
    #[serde(alias = "input")]
    content: Option<Raw<'a>>,
    status: Option<Str<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
enum Reasoning<'a> {
    ReasoningText { text: Raw<'a>, signature: Option<Raw<'a>> },
    RedactedContent(Raw<'a>),
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Attachment<'a> {
    format: Str<'a>,
    source: Source<'a>,
}

#[derive(Deserialize)]
struct Source<'a> {
    #[serde(borrow, alias = "s3Location")]
    bytes: Option<Raw<'a>>,
}

/// A request's `toolConfig`. Gemini has one of that name with other fields.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct ToolConfig<'a> {
    pub tools: Option<Raw<'a>>,
    tool_choice: Value,
}

impl ToolConfig<'_> {
    /// As Anthropic spells it.
    pub fn choice(&self) -> Option<Value> {
        let (kind, fields) = self.tool_choice.as_object()?.iter().next()?;
        Some(serde_json::json!({"type": kind, "name": fields["name"]}))
    }
}

/// Adds a tool's result, whose content may be any API's.
type PushResult = fn(&mut Builder, Option<Raw>, bool, Place) -> Parsed;

/// Returns false for a part that is not one of Converse's.
pub fn push_part(builder: &mut Builder, raw: Raw, place: Place, push_result: PushResult) -> Parsed<bool> {
    let Ok(part) = raw.parse::<ConversePart>() else { return Ok(false) };
    builder.reading(raw.json());
    let attach = |builder: &mut Builder, attachment: &Attachment, media_type: &str| {
        let media = media::describe(attachment.source.bytes, media_type, Detail::Auto);
        builder.push(
            Draft::text(Kind::Media(media), "").identified_by(attachment.source.bytes).in_call(place.call_id),
        );
    };
    match &part {
        ConversePart::CachePoint(marker) => caching::mark(builder, marker),
        ConversePart::ToolUse(call) => {
            builder.push(
                Draft::raw(Kind::ToolCall, call.content)
                    .named(call.name.as_deref())
                    .in_call(Some(&call.tool_use_id)),
            );
        }
        ConversePart::ToolResult(result) => {
            let place = Place { call_id: Some(&result.tool_use_id), name: None, ..place };
            push_result(builder, result.content, result.status.as_deref() == Some("error"), place)?;
        }
        ConversePart::ReasoningContent(reasoning) => {
            let (text, sealed) = match *reasoning {
                Reasoning::ReasoningText { text, signature } => (Some(text), signature),
                Reasoning::RedactedContent(sealed) => (None, Some(sealed)),
            };
            builder.push(
                Draft::raw(Kind::Thinking { sealed_bytes: sealed_bytes(sealed) }, text).identified_by(sealed),
            );
        }
        ConversePart::Image(image) => attach(builder, image, "image"),
        ConversePart::Document(document) => attach(builder, document, &document.format),
    }
    Ok(true)
}
