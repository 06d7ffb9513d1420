//! The messages of the AI SDK, of LangChain and of OpenTelemetry's conventions, rewritten as Chat messages.

use serde_json::{Value, json};

use crate::dialect::framework_parts::{FrameworkPart, Output, ToolCall, is_listed_apart, role_named};
use crate::json::{Fields, Raw};

const LANGCHAIN_TYPES: [&str; 4] = ["human", "ai", "system", "tool"];

/// The first of these fields that is set.
pub fn first<'v>(holder: &'v Value, keys: &[&str]) -> &'v Value {
    keys.iter().map(|key| &holder[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Traces keep JSON in strings.
pub fn unquoted(value: &Value) -> Value {
    let inner = value.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
    inner.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
}

pub fn is_langchain_message(raw: Raw) -> bool {
    let fields = Fields::of(raw.json());
    fields.has(&["lc", "kwargs"])
        || (LANGCHAIN_TYPES.contains(&&*fields.text("type"))
            && (fields.has(&["content"]) || fields.has(&["data"]))
            && !fields.has(&["role"]))
}

fn any_message(fields: &Fields, test: impl Fn(Raw) -> bool) -> bool {
    let list = fields.get("messages").unwrap_or(Raw::unchecked(fields.json));
    list.is_array() && list.parse::<Vec<Raw>>().is_ok_and(|messages| messages.into_iter().any(test))
}

pub fn is_langchain(fields: &Fields) -> bool {
    any_message(fields, is_langchain_message)
}

/// A history with nothing but text is the same in every API.
pub fn is_ai_sdk(fields: &Fields) -> bool {
    any_message(fields, |message| {
        let message = Fields::of(message.json());
        let has_part = |key: &str, test: fn(&Fields) -> bool| {
            let parts = message
                .get(key)
                .filter(|parts| parts.is_array())
                .and_then(|parts| parts.parse::<Vec<Raw>>().ok());
            parts.iter().flatten().any(|part| test(&Fields::of(part.json())))
        };
        has_part("parts", |part| part.has(&["type"]))
            || has_part("content", |part| {
                part.has(&["toolCallId"])
                    || part.has(&["mediaType"])
                    || part.has(&["type", "image"])
                    || &*part.text("type") == "reasoning"
            })
    })
}

/// `input` is a list of messages, a prompt, or an object that holds either.
pub fn chat_request(input: &Value) -> Value {
    let history =
        if input.is_object() { first(input, &["messages", "prompt", "contents", "input"]) } else { input };
    let (mut messages, mut tools) =
        (Vec::new(), items(&input["tools"]).iter().map(chat_tool).collect::<Vec<_>>());
    let system = first(input, &["system", "instructions"]);
    if !system.is_null() {
        push_chat(&mut messages, &json!({"role": "system", "content": system}), "system");
    }
    for message in history.as_str().map(|_| history).into_iter().chain(items(history)) {
        // Langfuse lists LangChain's tools among the messages.
        match message["role"] == "tool"
            && message["tool_call_id"].is_null()
            && first(&message["content"], &["function", "name"]) != &Value::Null
        {
            true => tools.push(chat_tool(&message["content"])),
            false => push_chat(&mut messages, message, "user"),
        }
    }
    json!({"model": input["model"].as_str(), "messages": messages, "tools": tools})
}

fn chat_tool(tool: &Value) -> Value {
    let tool = unquoted(tool);
    match first(&tool, &["inputSchema", "parameters"]) {
        Value::Null => tool,
        schema => {
            json!({"type": "function", "function": {"name": tool["name"], "description": tool["description"].as_str().unwrap_or_default(), "parameters": unquoted(schema)}})
        }
    }
}

/// What goes into one Chat message, and the results that follow it.
#[derive(Default)]
struct Turn {
    content: Vec<Value>,
    calls: Vec<Value>,
    results: Vec<Value>,
}

/// One message can become several. An assistant's keeps its `model` and `usage`, where it has them.
pub fn push_chat(messages: &mut Vec<Value>, message: &Value, usual_role: &str) {
    let class = message["id"].as_array().and_then(|path| path.last()?.as_str());
    let named =
        message["role"].as_str().or(class).or(message["type"].as_str()).unwrap_or(usual_role).to_lowercase();
    let role = role_named(named.trim_end_matches("chunk").trim_end_matches("message"));
    let fields =
        [&message["kwargs"], &message["data"], message].into_iter().find(|fields| fields.is_object());
    let (fields, content) =
        fields.map_or((&Value::Null, message), |fields| (fields, first(fields, &["parts", "content"])));
    if role == "tool" && !fields["tool_call_id"].is_null() {
        let content = chat_output(&Output::read(Raw::unchecked(&content.to_string())));
        let (id, name) = (&fields["tool_call_id"], &fields["name"]);
        return messages.push(json!({"role": role, "tool_call_id": id, "name": name, "content": content}));
    }
    let listed = [&fields["tool_calls"], &fields["additional_kwargs"]["tool_calls"]]
        .map(items)
        .into_iter()
        .find(|calls| !calls.is_empty());
    let (start, mut turn) = (messages.len(), Turn::default());
    for part in if content.is_array() { items(content) } else { std::slice::from_ref(content) } {
        match part["type"].as_str() {
            Some("step-start") => std::mem::take(&mut turn).finish(messages, role),
            Some(kind) if listed.is_some() && is_listed_apart(kind) => {}
            _ => turn.add(Raw::unchecked(&part.to_string())),
        }
    }
    for call in listed.into_iter().flatten() {
        turn.calls.push(chat_call(&ToolCall::read(&Fields::of(&call.to_string()))));
    }
    turn.finish(messages, role);
    if messages.len() == start {
        messages.push(json!({"role": role}));
    }
    let (usage, reply) = (&fields["usage_metadata"], &mut messages[start]);
    reply["model"] = first(&fields["response_metadata"], &["model_name", "model"]).clone();
    if usage.is_object() {
        let details = &usage["input_token_details"];
        let by_lifetime = ["ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"]
            .map(|key| details[key].as_u64().unwrap_or(0));
        let written = details["cache_creation"]
            .as_u64()
            .unwrap_or(0)
            .max(by_lifetime[0].saturating_add(by_lifetime[1]));
        reply["usage"] = json!({
            "prompt_tokens": usage["input_tokens"], "completion_tokens": usage["output_tokens"],
            "cache_read_input_tokens": details["cache_read"], "cache_creation_input_tokens": written,
            "cache_creation": {"ephemeral_1h_input_tokens": by_lifetime[1]},
        });
    } else if let usage @ Value::Object(_) = first(&fields["response_metadata"], &["token_usage", "usage"]) {
        reply["usage"] = usage.clone();
    }
}

impl Turn {
    fn add(&mut self, part: Raw) {
        let result = match FrameworkPart::read(part) {
            FrameworkPart::Result(result) => Some(result),
            FrameworkPart::Call(call, result) => {
                self.calls.push(chat_call(&call));
                result
            }
            other => {
                self.content.extend(chat_part(&other).map(|json| value_of(&json)));
                None
            }
        };
        if let Some(result) = result {
            let id = result.id.map(|id| value_of(id.json()));
            self.results
                .push(json!({"role": "tool", "tool_call_id": id, "content": chat_output(&result.output)}));
        }
    }

    fn finish(self, messages: &mut Vec<Value>, role: &str) {
        if !self.content.is_empty() || !self.calls.is_empty() {
            messages.push(json!({"role": role, "content": self.content, "tool_calls": self.calls}));
        }
        messages.extend(self.results);
    }
}

fn value_of(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

fn chat_call(call: &ToolCall) -> Value {
    let [id, input] =
        [call.id, call.input].map(|held| held.map_or(Value::Null, |held| value_of(held.json())));
    json!({"id": id, "function": {"name": call.name, "arguments": unquoted(&input).to_string()}})
}

/// As JSON. None if the model does not see it.
fn chat_part(part: &FrameworkPart) -> Option<String> {
    let FrameworkPart::Media { is_image, data: Some(data) } = part else { return part.block("user") };
    let data = value_of(data.json());
    let media = if *is_image {
        json!({"type": "image_url", "image_url": {"url": data}})
    } else {
        json!({"type": "file", "file_data": data})
    };
    Some(media.to_string())
}

/// A result, as a string or as parts.
fn chat_output(output: &Output) -> Value {
    value_of(&output.json(|part| chat_part(&FrameworkPart::read(part))))
}
