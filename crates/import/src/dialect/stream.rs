//! Puts a streamed response together as the body that its API would have sent at once.

use std::num::NonZeroUsize;

use serde_json::{Map, Value, json};
use sse_core::{SseDecoder, SseEvent};

#[derive(Default)]
struct Assembly {
    body: Map<String, Value>,
    /// Anthropic's blocks, each with the JSON of its arguments so far.
    blocks: Vec<(Value, String)>,
    /// The Responses API's items, which some servers leave out of their last event.
    items: Vec<Value>,
    message: Value,
    parts: Vec<Value>,
}

/// `text` is a server-sent event stream, or an array of events. None if it holds no event.
pub fn whole(text: &str) -> Option<Value> {
    let mut events: Vec<Value> =
        if text.trim_start().starts_with('[') { serde_json::from_str(text).ok()? } else { events_in(text) };
    events.retain(Value::is_object);
    if events.is_empty() {
        return None;
    }
    let mut assembly = Assembly::default();
    for event in events {
        assembly.add(event);
    }
    Some(assembly.finish())
}

fn events_in(stream: &str) -> Vec<Value> {
    let mut decoder = SseDecoder::with_limit(NonZeroUsize::MAX);
    let mut events = Vec::new();
    // A recording may lack the blank line that ends its last event.
    for mut bytes in [stream.as_bytes(), b"\n\n"] {
        while let Some(event) = decoder.next(&mut bytes) {
            if let Ok(SseEvent::Message(message)) = event {
                // If it lacks them all, one event's data is several values.
                let values = serde_json::Deserializer::from_str(&message.data).into_iter();
                events.extend(values.map_while(Result::<Value, _>::ok));
            }
        }
    }
    events
}

fn append(holder: &mut Value, key: &str, more: &Value) {
    match (more.as_str(), holder.get_mut(key)) {
        (Some(more), Some(Value::String(text))) => text.push_str(more),
        (Some(more), _) => holder[key] = more.into(),
        (None, _) => {}
    }
}

fn first_of<'v>(event: &'v Value, key: &str) -> &'v Value {
    let is_first = |choice: &&Value| choice["index"].as_u64().unwrap_or(0) == 0;
    event[key].as_array().into_iter().flatten().find(is_first).unwrap_or(&Value::Null)
}

impl Assembly {
    fn add(&mut self, mut event: Value) {
        let kind = event["type"].as_str().unwrap_or_default().to_owned();
        if let Some(key) = ["response", "message"].into_iter().find(|key| event[key].is_object()) {
            event = event[key].take();
        } else if kind.starts_with("content_block_") {
            return self.add_to_block(event);
        } else if kind.starts_with("response.") {
            return self.items.extend((kind == "response.output_item.done").then(|| event["item"].take()));
        }
        self.add_to_message(&first_of(&event, "choices")["delta"]);
        for part in first_of(&event, "candidates")["content"]["parts"].as_array().into_iter().flatten() {
            self.add_part(part);
        }
        let Value::Object(fields) = event else { return };
        for (key, value) in fields.into_iter().filter(|(_, value)| !value.is_null() && value != "") {
            match (&*key, self.body.get_mut(&key), value) {
                ("type" | "delta" | "choices" | "candidates", ..) => {}
                // Some proxies close a stream with zeros for what its first event had counted.
                ("usage" | "usageMetadata", Some(Value::Object(known)), Value::Object(counts)) => {
                    for (name, count) in counts.into_iter().filter(|(_, count)| !count.is_null()) {
                        if count != 0 || !known.contains_key(&name) {
                            known.insert(name, count);
                        }
                    }
                }
                ("created", Some(_), _) => {}
                (.., value) => _ = self.body.insert(key, value),
            }
        }
    }

    fn add_to_block(&mut self, mut event: Value) {
        if event["content_block"].is_object() {
            self.blocks.push((event["content_block"].take(), String::new()));
        }
        let Some((block, arguments)) = self.blocks.last_mut() else { return };
        arguments.push_str(event["delta"]["partial_json"].as_str().unwrap_or_default());
        for key in ["text", "thinking", "signature"] {
            append(block, key, &event["delta"][key]);
        }
    }

    fn add_to_message(&mut self, delta: &Value) {
        if !delta.is_object() {
            return;
        }
        self.message["role"] = "assistant".into();
        for key in ["content", "reasoning_content", "reasoning"] {
            append(&mut self.message, key, &delta[key]);
        }
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            if self.message["tool_calls"].is_null() {
                self.message["tool_calls"] = json!([]);
            }
            let Value::Array(calls) = &mut self.message["tool_calls"] else { return };
            let id = piece["id"].as_str().filter(|id| !id.is_empty());
            let is_it = |call: &Value| id.map_or(call["index"] == piece["index"], |id| call["id"] == id);
            let place = calls.iter().rposition(is_it).unwrap_or_else(|| {
                calls.push(json!({"index": piece["index"], "id": id, "type": "function", "function": {"name": piece["function"]["name"]}}));
                calls.len() - 1
            });
            append(&mut calls[place]["function"], "arguments", &piece["function"]["arguments"]);
        }
    }

    fn add_part(&mut self, part: &Value) {
        let goes_on = |last: &&mut Value| {
            last["text"].is_string() && part["text"].is_string() && last["thought"] == part["thought"]
        };
        match self.parts.last_mut().filter(goes_on) {
            Some(last) => {
                ["text", "thoughtSignature"].into_iter().for_each(|key| append(last, key, &part[key]))
            }
            None => self.parts.push(part.clone()),
        }
    }

    fn finish(self) -> Value {
        let mut body = Value::Object(self.body);
        let with_input = |(mut block, arguments): (Value, String)| {
            serde_json::from_str(&arguments).into_iter().for_each(|input| block["input"] = input);
            block
        };
        if !self.blocks.is_empty() {
            body["content"] = self.blocks.into_iter().map(with_input).collect();
        }
        if !self.items.is_empty() && body["output"][0].is_null() {
            body["output"] = self.items.into();
        }
        if !self.message.is_null() {
            body["choices"] = json!([{"message": self.message}]);
        }
        if !self.parts.is_empty() {
            body["candidates"] = json!([{"content": {"role": "model", "parts": self.parts}}]);
        }
        body
    }
}
