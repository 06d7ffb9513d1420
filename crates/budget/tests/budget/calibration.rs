//! What a window learns from the provider's bills and errors.

use ctxscope_budget::Sent;
use ctxscope_fixtures::conversations::Format::{Anthropic, Chat, Gemini};
use ctxscope_fixtures::push;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn one_calls_usage_in_any_shape_corrects_later_counts() {
    let request = Chat.tool_loop("Read", 10);
    let report = fit_once(&request, json!({"budget": 50_000})).report;
    let billed = (report.after as f64 * 1.2).round() as i64;
    let passes = [billed, 2 * billed].map(|tokens| json!({"type": "message", "input_tokens": tokens}));
    for usage in [
        json!({"prompt_tokens": billed}),
        json!({"usage": {"input_tokens": 5, "cache_read_input_tokens": billed - 5}}),
        json!({"usageMetadata": {"promptTokenCount": billed}}),
        json!({"inputTokens": {"total": billed}}),
        json!({"inputTokens": billed, "inputTokenDetails": {"cacheReadTokens": 9}}),
        json!({"input_tokens": 3 * billed, "iterations": passes}),
    ] {
        let settings = settings(json!({"budget": billed - 10}));
        let window = open(&settings);
        assert_eq!(window.observe(&Sent::from(&report), &usage).billed_tokens, Some(billed), "{usage}");
        assert_eq!(fit(&window, &request).report.before, billed, "{usage}");
        let later = fit(&restarted(&window, &settings), &request).report;
        assert!(!later.edits.is_empty() && later.margin < report.margin, "{usage}");
    }
}

#[test]
fn usage_that_is_missing_or_summed_is_ignored() {
    let window = window(json!({"budget": 50_000}));
    let report = fit(&window, &Chat.tool_loop("Read", 10)).report;
    let billed = report.after * 6 / 5;
    for usage in [
        Value::Null,
        json!({}),
        json!({"prompt_tokens": 2 * billed}),
        json!([{"prompt_tokens": billed}]),
        json!({"input_tokens": billed, "server_tool_use": {"web_search_requests": 1}}),
    ] {
        let observation = window.observe(&Sent::from(&report), &usage);
        assert!(!observation.accepted && observation.reason.is_some() && observation.scale == 1.0, "{usage}");
    }
}

#[test]
fn after_a_prompt_too_long_error_the_next_fit_is_smaller_by_the_gap() {
    let (request, window) = (Chat.tool_loop("Read", 20), window(json!({"budget": 50_000})));
    let report = fit(&window, &request).report;
    assert!(!window.recover(&Sent::from(&report), "429 overloaded"));
    assert!(window.recover(&Sent::from(&report), "400 prompt is too long: 10000 tokens > 5000 maximum"));
    assert!(fit(&window, &request).report.after <= report.after / 2);
}

#[test]
fn encrypted_search_results_are_sized() {
    let found = json!({
        "type": "web_search_result",
        "url": "https://example.com",
        "title": "A",
        "encrypted_content": "QUJD".repeat(10_000),
    });
    let search = json!([
        {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [found]},
    ]);
    let messages =
        [json!({"role": "assistant", "content": search}), json!({"role": "user", "content": "Thanks."})];
    assert!(
        count(&Anthropic.with_more(Anthropic.tool_loop("Read", 0), messages)).buckets.tool_results > 6_000
    );
}

#[test]
fn a_files_size_is_learnt_from_the_bill() {
    let plain = Gemini.tool_loop("Read", 0);
    let mut with_video = plain.clone();
    let video = json!({"fileData": {"mimeType": "video/mp4", "fileUri": "https://example.com/a.mp4"}});
    push(&mut with_video["contents"][0]["parts"], video);

    let window = window(json!({"budget": 50_000}));
    let report = fit(&window, &with_video).report;
    assert_matches(&report.notices[0], "size it does not show");
    assert!(window.observe(&Sent::from(&report), &json!({"promptTokenCount": 18_000})).accepted);
    assert_eq!(fit(&window, &with_video).report.after, 18_000);
    assert_eq!(fit(&window, &plain).report.after, report.after);
}
