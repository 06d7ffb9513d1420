//! Traces. Each format gives [`Generation`]s, of which the innermost are the model calls.

mod attributes;
pub mod langfuse;
pub mod otel;

use std::collections::BTreeMap;

use ctxscope_core::source::Sources;
use ctxscope_core::{Result, Usage};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use crate::builder::{Builder, Importer};
use crate::dialect::frameworks::{chat_request, items, push_chat};
use crate::json::Parsed;
use crate::wire::{self, Mode};

/// A span that tells of a model call.
#[derive(Default)]
struct Generation {
    start: Option<f64>,
    model: Value,
    /// Anything that `chat_request` takes.
    input: Value,
    tools: Vec<Value>,
    /// `input` is the very body that was sent.
    is_body: bool,
    /// A message, or a list of messages or of parts.
    output: Value,
    usage: Option<Usage>,
    failed: bool,
}

struct Span {
    id: String,
    parent: Option<String>,
    generation: Option<Generation>,
    /// The response schema of the calls inside it.
    schema: Option<Value>,
}

struct Trace {
    /// None for a value that is no span, though it may hold some.
    span_of: fn(&Value) -> Option<Span>,
    parents: FxHashMap<String, Option<String>>,
    schemas: FxHashMap<String, Value>,
    /// By span.
    calls: BTreeMap<String, Traced>,
}

struct Traced {
    start: Option<f64>,
    mode: Mode,
    is_billed: bool,
    /// The JSON of its request and response.
    exchange: String,
}

impl Importer for Trace {
    fn record(&mut self, _: &mut Builder, json: &str) -> Parsed {
        self.visit(&serde_json::from_str(json)?);
        Ok(())
    }
}

impl Trace {
    /// Where a call's only inner span lacks the usage, the outer one is the better record.
    fn drop_unbilled_echoes(&mut self) {
        let mut inner: FxHashMap<&String, Vec<&String>> = FxHashMap::default();
        for (id, parent) in self.parents.iter().filter(|(id, _)| self.calls.contains_key(*id)) {
            parent.iter().for_each(|parent| inner.entry(parent).or_default().push(id));
        }
        let is_billed = |id: &String| self.calls.get(id).is_some_and(|call| call.is_billed);
        inner.retain(|outer, spans| spans.len() == 1 && is_billed(outer) && !is_billed(spans[0]));
        inner.values().for_each(|spans| _ = self.calls.remove(spans[0]));
    }

    fn hand_down_schemas(&mut self) {
        for (id, call) in &mut self.calls {
            if let Some(schema) = self.parents[id].as_ref().and_then(|parent| self.schemas.get(parent))
                && let Ok(mut exchange) = serde_json::from_str::<Value>(&call.exchange)
                && let Some(request) = exchange["request"].as_object_mut()
            {
                let format =
                    json!({"type": "json_schema", "json_schema": {"name": "response", "schema": schema}});
                request.insert("response_format".into(), format);
                call.exchange = exchange.to_string();
            }
        }
    }

    /// Every exporter wraps its spans in another way.
    fn visit(&mut self, value: &Value) {
        match ((self.span_of)(value), value) {
            (Some(Span { id, parent, generation, schema }), _) => {
                self.schemas.extend(schema.map(|schema| (id.clone(), schema)));
                self.parents.insert(id.clone(), parent);
                let is_call = |generation: &Generation| !generation.failed || generation.is_billed();
                let traced = generation.filter(is_call).map(|generation| Traced {
                    start: generation.start,
                    is_billed: generation.is_billed(),
                    mode: if generation.is_body { Mode::Log } else { Mode::Rebuilt },
                    exchange: generation.exchange(&id).to_string(),
                });
                // An export may list a span twice, once without its content.
                let is_fuller = |traced: &Traced| {
                    self.calls.get(&id).is_none_or(|known| known.exchange.len() < traced.exchange.len())
                };
                if let Some(traced) = traced.filter(is_fuller) {
                    self.calls.insert(id, traced);
                }
            }
            (None, Value::Array(values)) => values.iter().for_each(|inner| self.visit(inner)),
            (None, Value::Object(fields)) => fields.values().for_each(|inner| self.visit(inner)),
            _ => {}
        }
    }
}

impl Generation {
    fn is_billed(&self) -> bool {
        self.usage.is_some_and(|usage| usage.input_tokens > 0)
    }

    fn exchange(self, id: &str) -> Value {
        let mut request = if self.is_body { self.input } else { chat_request(&self.input) };
        if !self.is_body && items(&request["tools"]).is_empty() {
            request["tools"] = chat_request(&json!({"tools": self.tools}))["tools"].take();
        }
        let mut replies = Vec::new();
        let reply =
            items(&self.output).first().filter(|first| !first["role"].is_null()).unwrap_or(&self.output);
        push_chat(
            &mut replies,
            &if reply.is_array() { json!({"content": reply}) } else { reply.clone() },
            "assistant",
        );
        let usage = self.usage.map(|usage| json!({
            "prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens,
            "cache_read_input_tokens": usage.cache_read_tokens, "cache_creation_input_tokens": usage.cache_write_tokens,
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        }));
        let choices = [json!({"message": replies.first().filter(|_| !self.output.is_null())})];
        json!({"timestamp": self.start, "request": request, "response": {"id": id, "model": self.model.as_str(), "usage": usage, "choices": choices}})
    }
}

fn read(sources: &dyn Sources, builder: &mut Builder, span_of: fn(&Value) -> Option<Span>) -> Result<()> {
    let mut trace = Trace {
        span_of,
        parents: FxHashMap::default(),
        schemas: FxHashMap::default(),
        calls: BTreeMap::new(),
    };
    builder.read_file(sources, &mut trace)?;
    trace.drop_unbilled_echoes();
    trace.hand_down_schemas();
    // A wrapper repeats or sums the usage of what is inside it.
    let mut wrappers = FxHashSet::default();
    for id in trace.calls.keys() {
        let mut inner = id;
        while let Some(parent) = trace
            .parents
            .get(inner)
            .and_then(Option::as_ref)
            .filter(|&parent| parent != id && wrappers.insert(parent))
        {
            inner = parent;
        }
    }
    let mut calls: Vec<&Traced> =
        trace.calls.iter().filter(|(id, _)| !wrappers.contains(id)).map(|(_, call)| call).collect();
    calls.sort_by(|a, b| a.start.unwrap_or(0.0).total_cmp(&b.start.unwrap_or(0.0)));
    calls.into_iter().for_each(|call| wire::add_or_note(builder, &call.exchange, call.mode));
    Ok(())
}

/// Counts are often written as strings.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn tokens(value: &Value) -> Option<u64> {
    number(value).map(|count| u64::from(count as u32))
}
