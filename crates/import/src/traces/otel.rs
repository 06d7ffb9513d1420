//! OpenTelemetry spans in the gen_ai, OpenInference and Vercel conventions, as OTLP, Tempo, Jaeger or an SDK exports them.

use ctxscope_core::source::Sources;
use ctxscope_core::{Result, Usage};
use serde_json::{Value, json};

use crate::builder::Builder;
use crate::dialect::frameworks::{first, items, unquoted};
use crate::dialect::request::Request;
use crate::json::Fields;
use crate::traces::attributes::{flat, indexed};
use crate::traces::{Generation, Span, number, tokens};
use crate::{clock, wire};

const INPUT: [&str; 5] = [
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.prompt_tokens",
    "llm.token_count.prompt",
    "ai.usage.inputTokens",
    "ai.usage.promptTokens",
];
const OUTPUT: [&str; 5] = [
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.completion_tokens",
    "llm.token_count.completion",
    "ai.usage.outputTokens",
    "ai.usage.completionTokens",
];
const READ: [&str; 7] = [
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "gen_ai.usage.input_tokens.cached",
    "gen_ai.usage.details.cache_read_tokens",
    "llm.token_count.prompt_details.cache_read",
    "ai.usage.inputTokenDetails.cacheReadTokens",
    "ai.usage.cachedInputTokens",
];
const WRITE: [&str; 6] = [
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.details.cache_write_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "llm.token_count.prompt_details.cache_write",
    "ai.usage.inputTokenDetails.cacheWriteTokens",
];
const REASONING: [&str; 5] = [
    "gen_ai.usage.details.reasoning_tokens",
    "gen_ai.usage.reasoning.output_tokens",
    "llm.usage.reasoning_tokens",
    "llm.token_count.completion_details.reasoning",
    "ai.usage.reasoningTokens",
];
const MODEL: [&str; 5] =
    ["gen_ai.response.model", "ai.response.model", "llm.model_name", "gen_ai.request.model", "ai.model.id"];

pub fn recognises(fields: &Fields) -> bool {
    let is_span = fields.has(&["attributes"])
        && ["spanContext", "_spanContext", "spanId", "context"].iter().any(|id| fields.has(&[id]));
    let holds = |key: &str, inner: &str| fields.get(key).is_some_and(|value| value.json().contains(inner));
    is_span
        || fields.has(&["resourceSpans"])
        || holds("batches", "\"spans\"")
        || holds("trace", "\"resourceSpans\"")
        || holds("data", "\"spanID\"")
        || holds("spans", "\"spanID\"")
}

pub fn read(sources: &dyn Sources, builder: &mut Builder) -> Result<()> {
    super::read(sources, builder, span_of)
}

fn span_of(span: &Value) -> Option<Span> {
    const ID: [&str; 3] = ["spanId", "spanID", "span_id"];
    let context = [first(span, &["spanContext", "_spanContext", "context"]), span]
        .into_iter()
        .find(|holder| first(holder, &ID).is_string())?;
    let trace = first(context, &["traceId", "traceID", "trace_id"]);
    let parents = [
        first(span, &["parentSpanId", "parent_id"]),
        &span["parentSpanContext"]["spanId"],
        &span["references"][0]["spanID"],
    ];
    let parent = parents.into_iter().find(|parent| parent.is_string());
    let attributes = flat(first(span, &["attributes", "tags"]));
    let status = first(&span["status"], &["code", "status_code"]);
    let failed = status == 2
        || status.as_str().is_some_and(|code| code.ends_with("ERROR"))
        || !attributes["error.type"].is_null();
    let generation =
        generation(&attributes).map(|generation| Generation { start: start(span), failed, ..generation });
    Some(Span {
        id: format!("{trace}{}", first(context, &ID)),
        parent: parent.map(|parent| format!("{trace}{parent}")),
        generation,
        schema: Some(unquoted(&attributes["ai.schema"])).filter(Value::is_object),
    })
}

fn start(span: &Value) -> Option<f64> {
    match first(span, &["startTime", "start_time"]) {
        Value::Array(parts) => Some(parts.first()?.as_f64()? + parts.get(1)?.as_f64()? / 1e9),
        Value::Number(microseconds) => Some(microseconds.as_f64()? / 1e6),
        Value::String(time) => clock::seconds(time),
        _ => Some(number(&span["startTimeUnixNano"])? / 1e9),
    }
}

fn is_model_call(attributes: &Value) -> bool {
    let text = |key: &str| attributes[key].as_str();
    text("openinference.span.kind").is_none_or(|kind| kind == "LLM")
        && text("ai.operationId")
            .is_none_or(|name| name.ends_with(".doGenerate") || name.ends_with(".doStream"))
        && ["gen_ai.operation.name", "llm.request.type"]
            .into_iter()
            .filter_map(text)
            .all(|name| !["embed", "execute_tool", "rerank"].iter().any(|other| name.starts_with(other)))
}

fn generation(attributes: &Value) -> Option<Generation> {
    is_model_call(attributes).then_some(())?;
    let count = |keys: &[&str]| tokens(first(attributes, keys));
    let (cache_read_tokens, cache_write_tokens) = (count(&READ).unwrap_or(0), count(&WRITE).unwrap_or(0));
    let usage = count(&INPUT).map(|input| Usage {
        // The conventions include the cache in the input, but some instrumentations pass on Anthropic's figure.
        input_tokens: if cache_read_tokens + cache_write_tokens > input {
            input + cache_read_tokens + cache_write_tokens
        } else {
            input
        },
        cache_read_tokens,
        cache_write_tokens,
        output_tokens: count(&OUTPUT).unwrap_or(0),
        reasoning_tokens: count(&REASONING),
        ..Usage::default()
    });
    let whole = |keys: &[&str]| Some(unquoted(first(attributes, keys))).filter(Value::is_array);
    let listed = |prefixes: [&str; 2]| prefixes.map(|prefix| indexed(attributes, prefix)).concat();
    let messages = |keys: &[&str], prefixes| {
        whole(keys).unwrap_or_else(|| listed(prefixes).iter().map(message).collect())
    };
    let history = messages(
        &["gen_ai.input.messages", "ai.prompt.messages", "gen_ai.prompt"],
        ["gen_ai.prompt", "llm.input_messages"],
    );
    if usage.is_none() && items(&history).is_empty() {
        return None;
    }
    let body = attributes["input.value"].as_str().filter(|body| {
        body.starts_with('{')
            && Request::parse(body).is_ok_and(|request| request.model.is_some())
            && wire::recognises(body)
    });
    let rebuilt =
        || json!({"system": unquoted(&attributes["gen_ai.system_instructions"]), "messages": history});
    let mut output = messages(
        &["gen_ai.output.messages", "gen_ai.completion"],
        ["gen_ai.completion", "llm.output_messages"],
    );
    if items(&output).is_empty() {
        output = json!({"content": first(attributes, &["ai.response.text", "ai.response.object"]), "tool_calls": whole(&["ai.response.toolCalls"])});
    }
    let tool = |tool: Value| tool.get("tool.json_schema").cloned().unwrap_or(tool);
    Some(Generation {
        start: None,
        failed: false,
        model: first(attributes, &MODEL).clone(),
        input: body.map_or_else(rebuilt, |_| unquoted(&attributes["input.value"])),
        tools: whole(&["gen_ai.tool.definitions", "ai.prompt.tools"]).map_or_else(
            || listed(["llm.request.functions", "llm.tools"]).into_iter().map(tool).collect(),
            |tools| items(&tools).to_vec(),
        ),
        is_body: body.is_some(),
        output,
        usage,
    })
}

/// From the keys of one message in gen_ai's older form, or in OpenInference's.
fn message(keys: &Value) -> Value {
    let call = |call: &Value| {
        json!({
            "id": first(call, &["id", "tool_call.id"]),
            "name": first(call, &["name", "tool_call.function.name"]),
            "arguments": first(call, &["arguments", "tool_call.function.arguments"]),
        })
    };
    let part = |part: &Value| match &part["message_content.image.image.url"] {
        Value::Null => part["message_content.text"].clone(),
        url => json!({"type": "image", "url": url}),
    };
    let content = match first(keys, &["content", "message.content"]) {
        Value::Null => indexed(keys, "message.contents").iter().map(part).collect(),
        // A list of parts is logged as its JSON.
        text => {
            Some(unquoted(text)).filter(|parts| parts[0]["type"].is_string()).unwrap_or_else(|| text.clone())
        }
    };
    let calls: Vec<Value> = ["tool_calls", "message.tool_calls"]
        .iter()
        .flat_map(|prefix| indexed(keys, prefix))
        .map(|keys| call(&keys))
        .collect();
    json!({
        "role": first(keys, &["role", "message.role"]),
        "content": content,
        "tool_call_id": first(keys, &["tool_call_id", "message.tool_call_id"]),
        "tool_calls": calls,
    })
}
