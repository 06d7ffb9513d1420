//! Message content for Anthropic and both OpenAI APIs: a string, or parts whose `type`s do not clash.

use ctxscope_core::{Availability, Kind, Outcome, Role};
use serde::Deserialize;
use serde_json::Value;

use crate::builder::Builder;
use crate::dialect::place::Place;
use crate::dialect::{caching, converse, injected};
use crate::draft::{Draft, Hashing};
use crate::json::{Parsed, Raw, Str, is_opaque, sealed_bytes};
use crate::{compact, media};

/// Claude Code's first system block changes with each request, and the server does not hash it.
const BILLING_HEADER: &str = "x-anthropic-billing-header";
/// Results hold parts, and documents hold parts in turn; nothing real goes deeper.
const MAX_DEPTH: u8 = 4;

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ContentPart<'a> {
    #[serde(rename = "type")]
    kind: Option<Str<'a>>,
    #[serde(alias = "refusal")]
    text: Option<Raw<'a>>,
    content: Option<Raw<'a>>,
    id: Option<Str<'a>>,
    #[serde(alias = "tool_name")]
    name: Option<Str<'a>>,
    #[serde(alias = "arguments")]
    input: Option<Raw<'a>>,
    tool_use_id: Option<Str<'a>>,
    is_error: Option<bool>,
    tool: Option<Raw<'a>>,
    thinking: Option<Raw<'a>>,
    #[serde(alias = "thinkingSignature")]
    signature: Option<Raw<'a>>,
    data: Option<Raw<'a>>,
    #[serde(alias = "file")]
    source: Option<Raw<'a>>,
    image_url: Option<Raw<'a>>,
    file_data: Option<Raw<'a>>,
    detail: Option<Str<'a>>,
    #[serde(default, alias = "prompt_cache_breakpoint")]
    cache_control: Value,
    citations: Option<Raw<'a>>,
    title: Option<Raw<'a>>,
    context: Option<Raw<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Source<'a> {
    #[serde(rename = "type")]
    kind: Option<Str<'a>>,
    #[serde(alias = "file_data")]
    data: Option<Raw<'a>>,
    url: Option<Raw<'a>>,
    content: Option<Raw<'a>>,
    detail: Option<Str<'a>>,
}

fn parts_of(array: Raw) -> Parsed<Vec<ContentPart>> {
    compact::from_str(array.json())
}

pub fn push_content(builder: &mut Builder, content: Raw, place: Place) -> Parsed {
    if !content.is_array() || place.depth > MAX_DEPTH {
        push_text(builder, Some(content), place);
        return Ok(());
    }
    let Ok(parts) = parts_of(content) else {
        return push_as_json(builder, content, place);
    };
    let mut spelled: Vec<Raw> = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        builder.reading(part.kind.as_deref().unwrap_or(content.json()));
        if !push_part(builder, part, place)? {
            if spelled.is_empty() {
                spelled = content.parse()?;
            }
            if !converse::push_part(builder, spelled[index], place, push_result)? {
                push_as_json(builder, spelled[index], place)?;
            }
        }
        caching::mark(builder, &part.cache_control);
        if part.citations.is_some_and(|citations| citations.json().contains("\"cache_control\"")) {
            builder.mark(false, true);
        }
    }
    Ok(())
}

/// Adds a tool's result: always at least one block, which bears the cost of the result's framing.
pub fn push_result(builder: &mut Builder, content: Option<Raw>, failed: bool, place: Place) -> Parsed {
    let opening = content.map_or("", Raw::opening);
    let is_refusal =
        failed && opening.trim_start_matches("<tool_use_error>").starts_with("Error: No such tool available");
    let outcome = match is_refusal || opening.starts_with("unsupported call") {
        true => Outcome::NoSuchTool,
        false if failed => Outcome::Failure,
        false => Outcome::Success,
    };
    let call_id = Some(place.call_id.or(place.name).unwrap_or_default());
    let place = |continues| Place {
        kind: Some(Kind::ToolResult { outcome, continues }),
        call_id,
        depth: place.depth + 1,
        ..place
    };
    let Some(array) = content.filter(|content| content.is_array()) else {
        push_text(builder, content, place(false));
        return Ok(());
    };
    let parts = parts_of(array).unwrap_or_default();
    if let [ContentPart { text: text @ Some(_), .. }] = parts[..] {
        push_text(builder, text, place(false));
        caching::mark(builder, &parts[0].cache_control);
        return Ok(());
    }
    push_text(builder, None, place(false));
    push_content(builder, array, place(true))
}

pub fn push_text(builder: &mut Builder, text: Option<Raw>, place: Place) {
    let (kind, name) = match (place.kind, builder.role(), text) {
        (Some(kind), ..) => (kind, None),
        (None, Role::System | Role::Developer, _) => (Kind::System, None),
        (None, Role::User, Some(text)) => injected::classify(text),
        _ => (Kind::Text, None),
    };
    let is_ignored =
        kind == Kind::System && text.is_some_and(|text| text.opening().starts_with(BILLING_HEADER));
    let hashing = if is_ignored { Hashing::Ignored } else { Hashing::Whole };
    place.push(builder, Draft { hashing, ..Draft::raw(kind, text).named(name.or(place.name)) });
}

/// Adds a value of a kind that we do not know, as its JSON without any encoded bytes.
pub fn push_as_json(builder: &mut Builder, value: Raw, place: Place) -> Parsed {
    /// Returns the size of the encrypted text in it.
    fn strip(value: &mut Value) -> usize {
        match value {
            Value::String(text) if is_opaque(text) => text.clear(),
            Value::Array(items) => return items.iter_mut().map(strip).sum(),
            Value::Object(fields) => {
                fields.shift_remove("cache_control");
                let sealed = fields
                    .get("encrypted_content")
                    .and_then(Value::as_str)
                    .map_or(0, |text| text.len() / 4 * 3);
                return sealed + fields.values_mut().map(strip).sum::<usize>();
            }
            _ => {}
        }
        0
    }
    builder.reading(value.json());
    let mut value: Value = value.parse()?;
    let sealed = strip(&mut value);
    let kind = place.kind.unwrap_or(injected::INJECTED);
    let name = place.name.or(value["type"].as_str());
    place.push(builder, Draft::text(kind, &value.to_string()).named(name));
    if sealed > 0 && place.call_id.is_some() {
        place.push(builder, Draft::text(Kind::Sealed { bytes: sealed as u32 }, ""));
    }
    Ok(())
}

/// Returns false for a part of an unknown type.
fn push_part(builder: &mut Builder, part: &ContentPart, place: Place) -> Parsed<bool> {
    match part.kind.as_deref().unwrap_or("text") {
        "text" | "input_text" | "output_text" | "refusal" if part.text.is_some() => {
            push_text(builder, part.text, place)
        }
        "thinking" | "redacted_thinking" => {
            let sealed = part.signature.or(part.data);
            let kind = Kind::Thinking { sealed_bytes: sealed_bytes(sealed) };
            builder.push(Draft::raw(kind, part.thinking).identified_by(sealed));
        }
        kind @ ("tool_use" | "toolCall" | "server_tool_use" | "mcp_tool_use") => {
            let call_id = part.id.as_deref().or(part.name.as_deref());
            let place = Place { call_id, is_server_side: kind.ends_with("_tool_use"), ..place };
            place.push(builder, Draft::raw(Kind::ToolCall, part.input).named(part.name.as_deref()));
        }
        kind if kind.ends_with("tool_result") && place.depth < MAX_DEPTH => {
            let place = Place {
                call_id: part.tool_use_id.as_deref(),
                name: None,
                is_server_side: kind != "tool_result",
                ..place
            };
            push_result(builder, part.content, part.is_error == Some(true), place)?;
        }
        "tool_reference" | "tool_addition" => {
            let reference = part.tool.map(Raw::parse::<ContentPart>).transpose()?;
            let name = reference.as_ref().unwrap_or(part).name.as_deref();
            let draft = match name.and_then(|name| place.deferred?.get(name)) {
                Some(definition) => Draft::text(Kind::Tool(Availability::Loaded), definition),
                None => Draft::text(Kind::Tool(Availability::Unlogged), ""),
            };
            place.push(builder, draft.named(name));
        }
        "compaction" if part.content.is_some() => {
            builder.push(Draft::raw(Kind::Summary { sealed_bytes: 0 }, part.content));
        }
        "file" if part.content.is_some() => push_text(
            builder,
            part.content,
            Place { kind: Some(injected::INJECTED), name: Some("Attached file"), ..place },
        ),
        "image" | "image_url" | "input_image" => push_media(builder, part, "image", place)?,
        "document" | "file" | "input_file" => push_media(builder, part, "application/pdf", place)?,
        "input_audio" | "audio" | "video_url" => push_media(builder, part, "", place)?,
        _ => return Ok(false),
    }
    Ok(true)
}

fn push_media(builder: &mut Builder, part: &ContentPart, media_type: &str, place: Place) -> Parsed {
    let document = Place {
        kind: place.kind.or(Some(injected::INJECTED)),
        name: Some("Document"),
        depth: place.depth + 1,
        ..place
    };
    for label in [part.title, part.context].into_iter().flatten() {
        push_text(builder, Some(label), document);
    }
    let citations = part.citations.map(Raw::parse::<Value>).transpose()?;
    builder.request.asks_for_citations |= citations.is_some_and(|citations| citations["enabled"] == true);
    let holder = part.source.or(part.image_url).or(part.file_data).or(part.data);
    let source = match holder {
        Some(holder) if holder.is_object() => holder.parse()?,
        data => Source { data, ..Source::default() },
    };
    if let (Some("text" | "content"), Some(text)) = (source.kind.as_deref(), source.data.or(source.content)) {
        return push_content(builder, text, document);
    }
    let detail = media::detail(source.detail.as_deref().or(part.detail.as_deref()));
    let kind = Kind::Media(media::describe(source.data.or(source.url), media_type, detail));
    place.push(builder, Draft::text(kind, "").identified_by(holder));
    Ok(())
}
