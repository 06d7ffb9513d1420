use ctxscope_fixtures::{merged, said};
use serde_json::{Value, json};

use crate::check;
use crate::imported::read;

fn span(id: &str) -> Value {
    let messages = json!([said("user", "Hello")]).to_string();
    json!({ "spanId": id, "traceId": "t", "attributes": { "gen_ai.input.messages": messages } })
}

fn billed_span(id: &str) -> Value {
    let mut span = span(id);
    span["attributes"]["gen_ai.usage.input_tokens"] = 57.into();
    span
}

#[test]
fn pydantic_ai_has_its_own_name_for_a_cache_read() {
    let mut span = billed_span("a");
    span["attributes"]["gen_ai.usage.details.cache_read_tokens"] = 50.into();
    assert_eq!(read(json!([span])).bill(), [1, 57, 50, 0]);
}

#[test]
fn a_failed_span_is_no_call() {
    let failed = merged(&span("a"), json!({ "status": { "code": 2 } }));
    assert_eq!(read(json!([failed, billed_span("b")])).bill(), [1, 57, 0, 0]);
}

#[test]
fn an_inner_span_without_usage_is_no_second_call() {
    let inner = merged(&span("b"), json!({ "parentSpanId": "a" }));
    assert_eq!(read(json!([billed_span("a"), inner])).bill(), [1, 57, 0, 0]);
}

#[test]
fn gen_ai_in_otlp() {
    check::sample("gen_ai in OTLP");
}

#[test]
fn older_gen_ai_in_tempo() {
    check::sample("older gen_ai in Tempo");
}

#[test]
fn open_inference_in_jaeger() {
    check::sample("OpenInference in Jaeger");
}

#[test]
fn spans_of_the_ai_sdk() {
    check::sample("Vercel spans");
}
