//! A framework's live messages in the form that a window fits: Chat messages with Anthropic's blocks, as gateways take
//! them. Each keeps its place and its parts keep theirs, so that an edit can be applied to the caller's own objects.

use ctxscope_core::{Error, Result};
use serde::Deserialize;

use crate::dialect::framework_blocks::{list, object, result_block};
use crate::dialect::framework_parts::{
    FrameworkPart, ToolCall, is_listed_apart, provider_fields, role_named,
};
use crate::editing::patch::Entries;
use crate::json::{Fields, Raw};

const MARKER: &str = "cache_control";

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Framework {
    AiSdk,
    LangChain,
}

/// From the JSON of a list of messages to that of a list of `{role, parts}`. A part that the model does not see is null.
pub fn neutral_messages(framework: Framework, json: &str) -> Result<String> {
    let messages: Vec<Raw> =
        serde_json::from_str(json).map_err(|_| Error::bad_input("The messages are not a list."))?;
    Ok(list(messages.into_iter().map(|message| {
        let message = Fields::of(message.json());
        let (role, parts) = match framework {
            Framework::AiSdk => of_ai_sdk(&message),
            Framework::LangChain => of_langchain(&message),
        };
        let parts = parts.into_iter().map(|part| part.unwrap_or_else(|| "null".into()));
        object([("role", Some(format!("\"{role}\""))), ("parts", Some(list(parts)))])
    })))
}

type Neutral = (&'static str, Vec<Option<String>>);

fn items<'a>(message: &Fields<'a>, key: &str) -> Vec<Raw<'a>> {
    message.get(key).and_then(|held| held.one_or_many().ok()).unwrap_or_default()
}

/// Results go in a user's message.
fn speaker(name: &str) -> &'static str {
    match role_named(name) {
        "assistant" => "assistant",
        "system" | "developer" => "system",
        _ => "user",
    }
}

fn of_ai_sdk(message: &Fields) -> Neutral {
    let (role, parts) = (speaker(&message.text("role")), items(message, "content"));
    let block = |(place, &part): (usize, &Raw)| {
        let block = FrameworkPart::read(part).block(role)?;
        // A message's own marker stands at its end.
        let inherited = if place + 1 == parts.len() { cache_marker(message) } else { None };
        Some(match cache_marker(&Fields::of(part.json())).or(inherited) {
            Some(marker) => with_marker(&block, marker),
            None => block,
        })
    };
    (role, parts.iter().enumerate().map(block).collect())
}

fn cache_marker(holder: &Fields) -> Option<String> {
    let anthropic = provider_fields(holder, "anthropic");
    anthropic.get(MARKER).or(anthropic.get("cacheControl")).map(|marker| marker.json().to_owned())
}

fn with_marker(block: &str, marker: String) -> String {
    let Entries(fields) = Entries::of(Raw::unchecked(block));
    let kept = fields.iter().filter(|(key, _)| key != MARKER);
    object(kept.map(|(key, value)| (&**key, Some(value.json().to_owned()))).chain([(MARKER, Some(marker))]))
}

fn of_langchain(message: &Fields) -> Neutral {
    let kind = message.text("type");
    let mut blocks: Vec<Option<String>> =
        items(message, "content").into_iter().map(langchain_block).collect();
    if &*kind == "tool" {
        let text = message.get("content").filter(|content| content.is_string());
        let content = text.map_or_else(|| list(blocks.into_iter().flatten()), |text| text.json().to_owned());
        let is_error = &*message.text("status") == "error";
        return ("user", vec![Some(result_block("user", message.get("tool_call_id"), content, is_error))]);
    }
    let role = speaker(&if &*kind == "generic" { message.text("role") } else { kind });
    for call in [items(message, "tool_calls"), items(message, "invalid_tool_calls")].concat() {
        blocks.push(FrameworkPart::Call(ToolCall::read(&Fields::of(call.json())), None).block(role));
    }
    (role, blocks)
}

/// A block is in LangChain's standard form, or in its provider's own, which is sent as it is.
fn langchain_block(block: Raw) -> Option<String> {
    let kind = Fields::of(block.json()).text("type");
    let part = FrameworkPart::read(block);
    if is_listed_apart(&kind) || matches!(part, FrameworkPart::Unseen) {
        return None;
    }
    let is_standard = block.is_string() || ["reasoning", "non_standard", "image", "file"].contains(&&*kind);
    if is_standard { part.block("user") } else { Some(block.json().to_owned()) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// As text, since saved states hold hashes of it.
    fn assert_maps(framework: Framework, messages: Value, expected: Value) {
        assert_eq!(neutral_messages(framework, &messages.to_string()).unwrap(), expected.to_string());
    }

    #[test]
    fn the_ai_sdks_parts_keep_their_places() {
        let marked = json!({"anthropic": {"cacheControl": {"type": "ephemeral"}}});
        let signed = json!({"anthropic": {"signature": "c2ln"}});
        let result =
            |output| json!({"type": "tool-result", "toolCallId": "a", "toolName": "f", "output": output});
        let messages = json!([
            {"role": "system", "content": "Be brief.", "providerOptions": marked},
            {"role": "user", "content": [
                {"type": "text", "text": ""},
                {"type": "file", "mediaType": "image/png", "data": {"type": "data", "data": "AAAA"}},
                {"type": "file", "mediaType": "text/plain", "data": {"type": "text", "text": "Notes"}},
            ]},
            {"role": "assistant", "content": [
                {"type": "reasoning", "text": "Hm", "providerOptions": signed},
                {"type": "tool-call", "toolCallId": "a", "toolName": "f", "input": {"x": 1}},
                {"type": "tool-approval-request", "toolCallId": "a"},
            ]},
            {"role": "tool", "content": [
                result(json!({"type": "json", "value": {"ok": true}})),
                result(json!({"type": "error-text", "value": "No"})),
                result(json!({"type": "content", "value": [{"type": "text", "text": "Hi"}]})),
            ]},
        ]);
        let expected = json!([
            {"role": "system", "parts": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]},
            {"role": "user", "parts": [
                null,
                {"type": "image", "source": {"data": "AAAA"}},
                {"type": "document", "source": {"type": "text", "data": "Notes"}},
            ]},
            {"role": "assistant", "parts": [
                {"type": "thinking", "thinking": "Hm", "signature": "c2ln"},
                {"type": "tool_use", "id": "a", "name": "f", "input": {"x": 1}},
                null,
            ]},
            {"role": "user", "parts": [
                {"type": "tool_result", "tool_use_id": "a", "content": "{\"ok\":true}"},
                {"type": "tool_result", "tool_use_id": "a", "content": "No", "is_error": true},
                {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "Hi"}]},
            ]},
        ]);
        assert_maps(Framework::AiSdk, messages, expected);
    }

    #[test]
    fn langchains_calls_count_once_and_a_providers_blocks_stay_as_they_are() {
        let own = json!({"text": "Looking.", "type": "text", "citations": []});
        let messages = json!([
            {"type": "generic", "role": "developer", "content": "Be brief."},
            {"type": "human", "content": [{"type": "image", "mimeType": "image/png", "data": "AAAA"}]},
            {"type": "ai", "content": [own, {"type": "tool_use", "id": "a"}], "tool_calls": [{"name": "f", "args": {}, "id": "a"}]},
            {"type": "tool", "tool_call_id": "a", "status": "error", "content": "No"},
        ]);
        let expected = json!([
            {"role": "system", "parts": [{"type": "text", "text": "Be brief."}]},
            {"role": "user", "parts": [{"type": "image", "source": {"data": "AAAA"}}]},
            {"role": "assistant", "parts": [own, null, {"type": "tool_use", "id": "a", "name": "f", "input": {}}]},
            {"role": "user", "parts": [{"type": "tool_result", "tool_use_id": "a", "content": "No", "is_error": true}]},
        ]);
        assert_maps(Framework::LangChain, messages, expected);
    }

    #[test]
    fn numbers_and_half_characters_keep_their_spelling() {
        let input = r#"{"n":1e+21,"x":0.30000000000000004,"s":"\ud83d"}"#;
        let call = format!(r#"{{"type":"tool-call","toolCallId":"a","toolName":"f","input":{input}}}"#);
        let messages = format!(r#"[{{"role":"assistant","content":[{call}]}}]"#);
        assert!(neutral_messages(Framework::AiSdk, &messages).unwrap().contains(input));
    }
}
