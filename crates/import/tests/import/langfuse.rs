use ctxscope_fixtures::{at, merged, said};
use serde_json::{Value, json};

use crate::check;
use crate::imported::read;

fn generation(id: &str, usage: Value) -> Value {
    json!({
        "id": id,
        "traceId": "t",
        "type": "GENERATION",
        "startTime": at(0),
        "input": [said("user", "Hello")],
        "usageDetails": usage,
    })
}

#[test]
fn a_trace() {
    check::sample("Langfuse");
}

#[test]
fn a_cache_read_that_is_kept_apart_is_part_of_the_input() {
    let usage = json!({ "input": 7, "output": 5, "cached_tokens": 50, "total": 62 });
    assert_eq!(read(json!([generation("a", usage)])).bill(), [1, 57, 50, 0]);
}

#[test]
fn a_write_that_is_named_twice_counts_once() {
    let usage = json!({ "input": 7, "input_cache_creation": 50, "input_ephemeral_5m_input_tokens": 50 });
    assert_eq!(read(json!([generation("a", usage)])).bill(), [1, 57, 0, 50]);
}

#[test]
fn a_failure_is_no_call() {
    let failed = merged(&generation("a", json!({})), json!({ "level": "ERROR" }));
    assert_eq!(read(json!([failed, generation("b", json!({ "prompt_tokens": 57 }))])).bill(), [1, 57, 0, 0]);
}
