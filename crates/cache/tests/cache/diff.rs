use ctxscope_cache::{ChangeKind, Side};
use ctxscope_fixtures::{
    SECRET, anthropic_request, anthropic_request_with, marker, merged, push, rules, said,
};
use serde_json::{Value, json};

use crate::inspect::{count, diff, diff_with_text};

fn with_system(system: String) -> Value {
    merged(&anthropic_request(1), json!({ "system": system }))
}

#[test]
fn a_change_loses_all_that_follows_it_in_the_providers_order() {
    let before = anthropic_request(3);
    let buckets = count(&before);
    let lost = |fields| diff(&before, merged(&before, fields)).lost_tokens;
    let search = json!({ "type": "web_search_20250305", "name": "web_search" });
    assert_eq!(lost(json!({ "tools": [] })), buckets.total());
    assert_eq!(lost(json!({ "system": "Other." })), buckets.total() - buckets.tools);
    assert_eq!(lost(json!({ "tools": [search, before["tools"][0]] })), buckets.total() - buckets.tools);
    assert_eq!(
        lost(json!({ "thinking": { "type": "adaptive" } })),
        buckets.total() - buckets.tools - buckets.system
    );
}

#[test]
fn thinking_is_stripped_by_some_models_or_by_the_caller_and_compaction_is_told_from_trimming() {
    let mut before = anthropic_request(4);
    let thinking = json!({ "type": "thinking", "thinking": "Let me look.", "signature": "sig" });
    before["messages"][1]["content"].as_array_mut().unwrap().insert(0, thinking);
    let kind = |model: &str, messages: &Value| {
        let before = merged(&before, json!({ "model": model }));
        diff(&before, merged(&before, json!({ "messages": messages }))).kind
    };
    let mut next_turn = before["messages"].clone();
    push(&mut next_turn, said("assistant", "Done."));
    push(&mut next_turn, said("user", "More."));
    assert_eq!(kind("claude-sonnet-4-6", &next_turn), None);
    assert_eq!(kind("claude-sonnet-4-5", &next_turn), Some(ChangeKind::ThinkingStripped));
    assert_eq!(
        kind("claude-sonnet-4-6", &anthropic_request(4)["messages"]),
        Some(ChangeKind::ThinkingStripped)
    );
    let compacted =
        json!([said("user", "So far, all is well."), before["messages"][7], before["messages"][8]]);
    assert_eq!(kind("claude-sonnet-4-6", &compacted), Some(ChangeKind::HistoryCompacted));
}

#[test]
fn a_change_beside_the_text_is_found() {
    let mut after = anthropic_request(1);
    after["messages"][2]["content"][0]["is_error"] = true.into();
    assert_eq!(diff(anthropic_request(1), after).path.unwrap(), "messages[2].content[0].is_error");
}

#[test]
fn text_is_given_only_on_request_and_masked() {
    let [kind, terse] = ["kind", "terse"].map(|word| with_system(format!("API_KEY={SECRET} and be {word}.")));
    assert_eq!(diff(&kind, &terse).sides, None);
    let [_, Side { label, same, changed, rest }] = diff_with_text(kind, terse).sides.unwrap();
    assert_eq!([label, same, changed, rest], ["System prompt", "API_KEY=[masked] and be ", "terse", "."]);
}

#[test]
fn a_change_inside_a_credential_is_shown_at_its_mask() {
    let [before, after] =
        ["a", "b"].map(|end| with_system(format!("Your API key is Zq7Xw2Lm9Pv4{end} today.")));
    let [_, Side { same, changed, rest, .. }] = diff_with_text(before, after).sides.unwrap();
    assert_eq!([same, changed, rest], ["Your API key is ", "[masked]", " today."]);
}

#[test]
fn what_follows_the_last_breakpoint_may_change() {
    let [one, two] = ["One?", "Two?"].map(|question| {
        let system = json!([{ "type": "text", "text": "Rules.", "cache_control": marker() }]);
        merged(&anthropic_request(0), json!({ "system": system, "messages": [said("user", question)] }))
    });
    let found = diff(one, two);
    assert_eq!((found.prefix_kept, found.breaks_cache), (false, false));
}

#[test]
fn what_the_provider_would_serve_is_no_break_though_the_requests_differ() {
    let asking = |question: &str, fields| {
        merged(
            &json!({ "model": "gpt-4o", "instructions": rules(), "input": [said("user", question)] }),
            fields,
        )
    };
    let shop = |key: &str| json!([{ "type": "mcp", "server_label": "shop", "authorization": key }]);
    for (before, after) in [
        (asking(&format!("One? {}", "x ".repeat(400)), json!({})), asking("Two?", json!({}))),
        (asking(&rules(), json!({})), asking("Two?", json!({ "previous_response_id": "resp_1" }))),
        (
            asking("One?", json!({ "tools": shop("a") })),
            asking("One?", json!({ "tools": shop("b"), "service_tier": "default" })),
        ),
    ] {
        let found = diff(before, after);
        assert!(!found.breaks_cache, "{found:?}");
    }
    let edited = asking("Two?", json!({ "previous_response_id": "resp_1", "instructions": "Other." }));
    let found = diff(asking("One?", json!({})), edited);
    assert_eq!((found.breaks_cache, found.path.as_deref()), (true, Some("instructions")));
}

#[test]
fn what_loses_the_cache_without_changing_any_text_is_a_break() {
    let with_document = |fields| {
        let document = json!({ "type": "document", "source": { "type": "text", "data": "Terms." }, "context": "Signed." });
        let mut request = anthropic_request(1);
        request["messages"][0]["content"].as_array_mut().unwrap().insert(0, merged(&document, fields));
        request
    };
    let stored = |id: &str| json!({ "model": "gpt-4o", "prompt": { "id": id }, "input": "Go." });
    let plain = with_document(json!({}));
    for (before, after, path) in [
        (plain.clone(), with_document(json!({ "citations": { "enabled": true } })), Some("citations")),
        (plain, with_document(json!({ "context": "Draft." })), Some("messages[0].content[0].context")),
        (anthropic_request(0), anthropic_request_with(1, None), None),
        (stored("a"), stored("b"), Some("prompt")),
    ] {
        let found = diff(before, after);
        assert_eq!((found.breaks_cache, found.path.as_deref()), (true, path));
    }
}
