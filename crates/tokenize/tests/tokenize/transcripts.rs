//! What a log holds only in part, and has to be sized from something else.

use ctxscope_core::Buckets;
use ctxscope_core::source::InMemory;
use ctxscope_fixtures::{ClaudeLog, block_on, codex, png, text, tool_result, tool_use};
use ctxscope_tokenize::Counting;
use serde_json::json;

/// Of each call.
fn buckets(log: impl ToString) -> Vec<Buckets> {
    let log = log.to_string();
    let sources = InMemory::single(log.as_bytes());
    let transcript = ctxscope_import::import(&sources).unwrap();
    let counts = block_on(Counting::default().counter(&transcript, &sources).count()).unwrap();
    counts.calls.iter().map(|call| call.buckets).collect()
}

/// Of three calls: one that thinks, the next of its turn, and the first of another turn.
fn thinking(model: &'static str, output_tokens: u64) -> [i64; 3] {
    let mut log = ClaudeLog::of_model(model);
    log.user("go");
    let hidden = json!({ "type": "thinking", "thinking": "", "signature": "A".repeat(4000) });
    let usage = json!({ "input_tokens": 9, "output_tokens": output_tokens });
    log.assistant_with([hidden, tool_use("a", "Read", json!({}))], 1000, json!({ "usage": usage }));
    log.user([tool_result("a", "x")]);
    log.assistant([text("done")], 2000);
    log.user("next");
    log.assistant([text("ok")], 3000);
    let buckets = buckets(log);
    [0, 1, 2].map(|call| buckets[call].thinking)
}

#[test]
fn hidden_thinking_is_sized_from_plausible_usage_or_else_from_its_signature() {
    let [[_, by_signature, kept], [_, lower, _], [_, higher, _]] =
        [3, 900, 1300].map(|output| thinking("claude-opus-4-7", output));
    assert!((901..1200).contains(&by_signature), "{by_signature}");
    assert_eq!((kept, higher - lower), (by_signature, 400));
}

#[test]
fn old_models_forget_their_thinking_when_a_turn_ends() {
    assert_eq!(thinking("claude-sonnet-4-5", 3).map(|tokens| tokens > 0), [false, true, false]);
}

#[test]
fn reasoning_is_as_large_as_it_was_billed() {
    for rollout in codex::tool_loops() {
        assert_eq!(buckets(rollout)[1].thinking, 302);
    }
}

#[test]
fn an_encrypted_summary_and_injected_context_have_buckets_of_their_own() {
    let last = buckets(codex::compacted_and_rolled_back())[2];
    assert!(last.summary > 400 && last.injected > 0, "{last:?}");
}

#[test]
fn a_logged_image_is_sized_from_its_header() {
    let mut log = ClaudeLog::default();
    let source = json!({ "type": "base64", "media_type": "image/png", "data": png(1000, 1000) });
    log.user([json!({ "type": "image", "source": source })]);
    log.assistant([text("ok")], 5000);
    assert!(buckets(log)[0].media.abs_diff(1296) <= 3);
}

#[test]
fn the_ai_sdks_response_schema_is_on_the_span_around_the_call() {
    let inner = json!({
        "spanId": "b",
        "parentSpanId": "a",
        "attributes": {
            "ai.operationId": "ai.generateObject.doGenerate",
            "ai.model.id": "gpt-4o",
            "ai.prompt.messages": r#"[{"role":"user","content":"Hi"}]"#,
        },
    });
    let schema = json!({ "type": "object", "properties": { "name": { "type": "string" } } }).to_string();
    let outer = json!({ "spanId": "a", "attributes": { "ai.operationId": "ai.generateObject", "ai.schema": schema } });
    let has_schema = |spans| Vec::from_iter(buckets(spans).iter().map(|call| call.tools > 10));
    assert_eq!([has_schema(json!([inner])), has_schema(json!([inner, outer]))], [[false], [true]]);
}
