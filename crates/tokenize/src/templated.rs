//! Exact counts: a context as the messages and tools that a chat template takes.

use ctxscope_core::source::BodyReader;
use ctxscope_core::{Availability, Block, Buckets, Call, Error, Kind, Result, Role, Subtraction, Transcript};
use serde_json::{Value, json};

use crate::open_model::OpenModel;
use crate::python_json::parsed;

pub struct Conversation<'a> {
    model: &'a dyn OpenModel,
    messages: Vec<Value>,
    tools: Vec<Value>,
}

impl<'a> Conversation<'a> {
    pub fn new(
        model: &'a dyn OpenModel,
        transcript: &Transcript,
        call: &Call,
        reader: &mut BodyReader,
    ) -> Result<Self> {
        let mut conversation = Self { model, messages: Vec::new(), tools: Vec::new() };
        for block in transcript.prompt_blocks(call) {
            let block = &transcript.blocks[block];
            conversation.push(block, reader.text(&block.body)?.into_owned());
        }
        Ok(conversation)
    }

    fn push(&mut self, block: &Block, text: String) {
        match block.kind {
            Kind::Tool(Availability::Declared | Availability::Loaded) => {
                return self.tools.push(parsed(text));
            }
            Kind::Tool(_) | Kind::ResponseSchema | Kind::Media(_) => return,
            _ => {}
        }
        let message = self.message_for(block);
        let field = if block.is_thinking() { "reasoning_content" } else { "content" };
        match (block.kind, &mut message[field]) {
            (Kind::ToolCall, _) => {
                // Templates print arguments as JSON, so a string of JSON would be encoded twice.
                let arguments = if text.is_empty() { json!({}) } else { parsed(text) };
                let call = json!({"id": block.call_id, "type": "function", "function": {"name": block.name, "arguments": arguments}});
                match &mut message["tool_calls"] {
                    Value::Array(calls) => calls.push(call),
                    none => *none = json!([call]),
                }
            }
            // Text-only templates take one string, so servers join a message's parts with newlines.
            (_, Value::String(earlier)) if !earlier.is_empty() => earlier.extend(["\n", &text]),
            (_, empty) => *empty = text.into(),
        }
        if block.is_thinking() {
            // Templates know it by any of these names.
            for alias in ["thinking", "reasoning"] {
                message[alias] = message[field].clone();
            }
        }
    }

    fn message_for(&mut self, block: &Block) -> &mut Value {
        let role = match block.role {
            Role::System => "system",
            Role::Developer => "developer",
            Role::User => "user",
            Role::Assistant => "assistant",
            Role::Tool => "tool",
        };
        let joins = self.messages.last().is_some_and(|last| match block.kind {
            _ if last["role"] != role => false,
            Kind::ToolResult { continues, .. } => continues,
            // The Responses API makes an item of each call and of the reasoning before it.
            Kind::ToolCall => true,
            _ => !block.opens_message || (last["content"] == "" && last.get("reasoning").is_some()),
        });
        if !joins {
            let mut message = json!({"role": role, "content": ""});
            if block.role == Role::Tool {
                message["tool_call_id"] = json!(block.call_id);
            }
            if let (Some(name), Kind::Text | Kind::ToolResult { .. }) = (&block.name, block.kind) {
                message["name"] = json!(name);
            }
            self.messages.push(message);
        }
        self.messages.last_mut().expect("there is a message by now")
    }

    fn count(&self, messages: &[Value], tools: &[Value]) -> Result<i64> {
        Ok(self.model.encode_prompt(messages, tools, "")?.len() as i64)
    }

    pub fn tokens(&self) -> Result<Vec<u32>> {
        self.model.encode_prompt(&self.messages, &self.tools, "")
    }

    pub fn total(&self) -> Result<i64> {
        self.count(&self.messages, &self.tools)
    }

    fn system(&self) -> &[Value] {
        let leads = self
            .messages
            .first()
            .is_some_and(|first| first["role"] == "system" || first["role"] == "developer");
        &self.messages[..usize::from(leads)]
    }

    /// What the tools add, measured on the shortest start of the conversation that the template accepts.
    pub fn tools(&self) -> Result<i64> {
        let added = |messages: usize| {
            let start = &self.messages[..messages.min(self.messages.len())];
            Ok(self.count(start, &self.tools)? - self.count(start, &[])?)
        };
        if self.tools.is_empty() {
            Ok(0)
        } else {
            added(1).or_else(|_: Error| added(2)).or_else(|_| added(usize::MAX))
        }
    }

    /// What thinking adds: templates differ in which turns' they keep.
    pub fn thinking(&self, total: i64) -> Result<i64> {
        if !self.messages.iter().any(|message| message.get("reasoning").is_some()) {
            return Ok(0);
        }
        let mut messages = self.messages.clone();
        for fields in messages.iter_mut().filter_map(Value::as_object_mut) {
            fields.retain(|key, _| !key.starts_with("reasoning") && key != "thinking");
        }
        Ok(total - self.count(&messages, &self.tools)?)
    }

    /// Where the template refuses a reduced conversation, that figure is taken from `buckets`.
    pub fn subtraction(&self, buckets: &Buckets) -> Subtraction {
        let total = buckets.total();
        let without_results: Vec<Value> =
            self.messages.iter().filter(|message| message["role"] != "tool").cloned().collect();
        let system = Some(self.system())
            .filter(|system| !system.is_empty())
            .and_then(|system| self.count(system, &[]).ok());
        let tool_results = match without_results.len() == self.messages.len() {
            true => 0,
            false => {
                self.count(&without_results, &self.tools).map_or(buckets.tool_results, |rest| total - rest)
            }
        };
        Subtraction::of(total, system.unwrap_or(buckets.system), buckets.tools, tool_results)
    }
}
