//! Edits inside a tool loop whose replies have thinking.

use ctxscope_core::ErrorCode;
use ctxscope_fixtures::conversations::Format::Anthropic;
use ctxscope_fixtures::merged;
use serde_json::{Value, json};

use crate::support::*;

/// Twenty reads, of which the first `thinking_steps` open with thinking.
fn thinking_loop(model: &str, thinking_steps: usize) -> Value {
    let mut story = Story::new("Go");
    for index in 0..20 {
        story = story.call("Read", &long(index));
    }
    for step in story.0.iter_mut().filter_map(|event| event.step.as_mut()).take(thinking_steps) {
        step.thinking = Some(format!("Thought {}.", step.number));
    }
    merged(&Anthropic.conversation(story.0), json!({"model": model}))
}

#[test]
fn bound_thinking_delays_edits_and_then_goes_with_a_notice() {
    let request = thinking_loop(BINDING_MODEL, 20);
    assert_eq!(apply(&request, always("clearResults", json!({}))).request, request);

    let stripped = fit_once(&request, json!({"budget": 6_000}));
    assert!(!json!(stripped.messages()[2..]).to_string().contains(r#""thinking""#));
    assert_matches(&stripped.report.notices[0], "tool loop");

    let refusal = refusal(&window(json!({"budget": 6_000, "openLoop": "refuse"})), &request);
    assert_eq!(refusal.code, ErrorCode::CannotFit);
    assert_matches(&refusal.message, "tool loop");
}

#[test]
fn the_latest_reply_is_untouched_if_the_server_drops_thinking_or_does_not_bind_it() {
    let thinking = json!({"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}});
    let dropping = merged(&thinking_loop(BINDING_MODEL, 20), json!({"thinking": thinking}));
    for request in [dropping, thinking_loop("claude-opus-4-8", 20)] {
        let fitted = fit_once(&request, json!({"budget": 6_000}));
        assert_eq!(fitted.messages().iter().nth_back(1), list(&request["messages"]).iter().nth_back(1));
    }
}

#[test]
fn with_manual_thinking_the_turn_still_opens_with_its_thinking() {
    let manual = json!({"thinking": {"type": "enabled", "budget_tokens": 1024}});
    let (request, window) =
        (merged(&thinking_loop("claude-haiku-4-5", 1), manual), window(json!({"budget": 2_500})));
    let fitted = fit(&window, &request);
    let messages = fitted.messages();
    let opening =
        messages.iter().rposition(|message| message["role"] == "user" && message["content"].is_string());
    assert_matches(text(&messages[opening.unwrap()]["content"]), r"^\[ctxscope");
    assert_eq!(messages[opening.unwrap() + 1]["content"][0]["type"], "thinking");
    assert_eq!(fit(&window, &request).json, fitted.json);
}
