//! A turn of the Gemini API, in its camelCase or its snake_case spelling.

use ctxscope_core::{Detail, Kind, Outcome, Role};
use serde::Deserialize;

use crate::builder::Builder;
use crate::dialect::content::{push_as_json, push_text};
use crate::dialect::messages;
use crate::dialect::place::Place;
use crate::draft::{Draft, Hashing};
use crate::json::{Parsed, Raw, Str, sealed_bytes};
use crate::media;

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Turn<'a> {
    role: Option<Str<'a>>,
    parts: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct GeminiPart<'a> {
    text: Option<Raw<'a>>,
    thought: Option<bool>,
    #[serde(alias = "thoughtSignature")]
    thought_signature: Option<Raw<'a>>,
    #[serde(alias = "functionCall")]
    function_call: Option<Function<'a>>,
    #[serde(alias = "functionResponse")]
    function_response: Option<Function<'a>>,
    #[serde(alias = "inlineData")]
    inline_data: Option<Blob<'a>>,
    #[serde(alias = "fileData")]
    file_data: Option<Blob<'a>>,
    #[serde(alias = "mediaResolution")]
    media_resolution: Option<Resolution<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    id: Option<Str<'a>>,
    name: Option<Str<'a>>,
    #[serde(alias = "response")]
    args: Option<Raw<'a>>,
    parts: Option<Vec<GeminiPart<'a>>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Blob<'a> {
    #[serde(alias = "mimeType")]
    mime_type: Option<Str<'a>>,
    #[serde(alias = "fileUri", alias = "file_uri")]
    data: Option<Raw<'a>>,
}

#[derive(Deserialize)]
struct Resolution<'a> {
    #[serde(borrow)]
    level: Option<Str<'a>>,
}

/// Reads the turns of one conversation. Calls need not have IDs, so calls and results are paired by number.
#[derive(Default)]
pub struct Turns {
    pub resolution: Detail,
    calls: usize,
    results: usize,
}

impl Turns {
    pub fn new(resolution: Detail) -> Self {
        Self { resolution, ..Self::default() }
    }

    /// `role` overrides the turn's own. The SDKs also take a bare string or bare parts for a turn.
    pub fn push(&mut self, builder: &mut Builder, raw: Raw, role: Option<Role>) -> Parsed {
        builder.reading(raw.json());
        let turn = if raw.is_object() { raw.parse()? } else { Turn { role: None, parts: None } };
        builder.open(role.unwrap_or_else(|| messages::role(turn.role.as_deref().unwrap_or_default())));
        if turn.role.is_some() && turn.parts.is_none() {
            return Ok(());
        }
        for part in turn.parts.unwrap_or(raw).one_or_many()? {
            builder.reading(part.json());
            if part.is_string() {
                push_text(builder, Some(part), Place::default());
            } else if !self.push_part(builder, &part.parse()?, None) {
                push_as_json(builder, part, Place::default())?;
            }
        }
        Ok(())
    }

    /// Returns false for a part of an unknown kind.
    fn push_part(&mut self, builder: &mut Builder, part: &GeminiPart, call_id: Option<&str>) -> bool {
        let is_thought = part.thought == Some(true);
        if is_thought || part.thought_signature.is_some() {
            let kind = Kind::Thinking { sealed_bytes: sealed_bytes(part.thought_signature) };
            builder.push(
                Draft::raw(kind, part.text.filter(|_| is_thought)).identified_by(part.thought_signature),
            );
        }
        if let Some(call) = &part.function_call {
            let id = call.id(&mut self.calls);
            builder.push(call.draft(Kind::ToolCall, &id));
        } else if let Some(result) = &part.function_response {
            let id = result.id(&mut self.results);
            let kind = Kind::ToolResult { outcome: Outcome::Success, continues: false };
            builder.push(result.draft(kind, &id));
            for attached in result.parts.iter().flatten() {
                self.push_part(builder, attached, Some(&id));
            }
        } else if let Some(blob) = part.inline_data.as_ref().or(part.file_data.as_ref()) {
            let own =
                part.media_resolution.as_ref().map(|resolution| media::detail(resolution.level.as_deref()));
            let media = media::describe(
                blob.data,
                blob.mime_type.as_deref().unwrap_or_default(),
                own.unwrap_or(self.resolution),
            );
            builder.push(Draft::text(Kind::Media(media), "").identified_by(blob.data).in_call(call_id));
        } else if part.text.is_some() && !is_thought {
            push_text(builder, part.text, Place::default());
        } else {
            return is_thought || part.thought_signature.is_some();
        }
        true
    }
}

impl Function<'_> {
    fn draft<'d>(&'d self, kind: Kind, id: &'d str) -> Draft<'d> {
        let hashing = if self.id.is_some() { Hashing::Whole } else { Hashing::WithoutCallId };
        Draft { hashing, ..Draft::raw(kind, self.args).named(self.name.as_deref()).in_call(Some(id)) }
    }

    fn id(&self, seen: &mut usize) -> String {
        *seen += 1;
        self.id
            .as_deref()
            .map_or_else(|| format!("{}#{seen}", self.name.as_deref().unwrap_or_default()), str::to_owned)
    }
}
