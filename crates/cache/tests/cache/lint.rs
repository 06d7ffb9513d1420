use ctxscope_core::FindingKind::{self, *};
use ctxscope_fixtures::{
    anthropic_request, anthropic_request_with, cached_loop, marker, merged, push, remove, rules, said, text,
    tool_result,
};
use serde_json::{Value, json};

use crate::inspect::lint;

#[track_caller]
fn assert_finds(request: Value, expected: &[(FindingKind, &str)]) {
    let findings = lint(request);
    let found = findings.iter().map(|finding| (finding.kind, finding.path.as_deref().unwrap_or_default()));
    assert_eq!(Vec::from_iter(found), expected);
}

/// A request of five messages that has no fault but for `spoil`.
fn spoiled(spoil: impl FnOnce(&mut Value)) -> Value {
    let mut request = anthropic_request(2);
    spoil(&mut request);
    request
}

fn first_block(request: &mut Value, message: usize) -> &mut Value {
    &mut request["messages"][message]["content"][0]
}

fn prepend(request: &mut Value, message: usize, block: Value) {
    request["messages"][message]["content"].as_array_mut().unwrap().insert(0, block);
}

fn marked(block: Value) -> Value {
    merged(&block, json!({ "cache_control": marker() }))
}

fn long_marker() -> Value {
    merged(&marker(), json!({ "ttl": "1h" }))
}

#[test]
fn a_sound_request_has_no_finding() {
    assert_finds(anthropic_request(2), &[]);
}

#[test]
fn volatile_text_is_a_fault_only_in_a_cached_system_prompt() {
    let dated =
        spoiled(|request| request["system"][0]["text"] = format!("Today is 2027-01-02. {}", rules()).into());
    assert_finds(dated, &[(VolatileText, "system[0].text")]);
    assert_finds(
        spoiled(|request| first_block(request, 4)["content"] = "Shipped 2027-01-02T10:00:00Z.".into()),
        &[],
    );
    let system = [marked(text(&rules())), text("Today is 2027-01-02.")];
    assert_finds(merged(&anthropic_request_with(0, None), json!({ "system": system })), &[]);
}

#[test]
fn a_breakpoint_is_missing_or_too_early_to_be_cached() {
    assert_finds(anthropic_request_with(2, None), &[(NoBreakpoint, "cache_control")]);
    assert_finds(
        spoiled(|request| request["tools"][0]["cache_control"] = marker()),
        &[(UnderMinimum, "tools[0]")],
    );
}

#[test]
fn a_fifth_breakpoint_is_too_many_even_if_it_is_the_automatic_one() {
    let with_marks = |count| {
        spoiled(|request| {
            for message in 0..count {
                first_block(request, message)["cache_control"] = marker();
            }
        })
    };
    assert_finds(with_marks(4), &[(TooManyBreakpoints, "messages[4].content[0]")]);
    assert_finds(marked(with_marks(3)), &[(TooManyBreakpoints, "cache_control")]);
}

#[test]
fn thinking_and_empty_text_take_no_breakpoint() {
    let thinking = marked(json!({ "type": "thinking", "thinking": "Hm.", "signature": "s" }));
    assert_finds(
        spoiled(|request| prepend(request, 1, thinking)),
        &[(MisplacedBreakpoint, "messages[1].content[0]")],
    );
    assert_finds(
        spoiled(|request| push(&mut request["messages"][0]["content"], marked(text("")))),
        &[(MisplacedBreakpoint, "messages[0].content[1]")],
    );
}

#[test]
fn a_long_lifetime_must_come_before_a_short_one() {
    let mut late = anthropic_request_with(2, Some(long_marker()));
    late["system"][0]["cache_control"] = marker();
    assert_finds(late, &[(TtlOrder, "messages[4].content[0]")]);
    assert_finds(spoiled(|request| request["system"][0]["cache_control"] = long_marker()), &[]);
    assert_finds(
        spoiled(|request| request["cache_control"] = long_marker()),
        &[(TtlOrder, "messages[4].content[0]")],
    );
}

#[test]
fn not_every_tool_may_be_deferred_and_a_reference_needs_its_tool() {
    assert_finds(
        spoiled(|request| request["tools"][0]["defer_loading"] = true.into()),
        &[(InvalidDeferral, "tools[0]")],
    );
    let reference = json!([{ "type": "tool_reference", "tool_name": "gone" }]);
    assert_finds(
        spoiled(|request| first_block(request, 2)["content"] = reference),
        &[(InvalidDeferral, "messages[2].content[0].content[0]")],
    );
}

#[test]
fn a_result_must_directly_follow_its_call() {
    let at_second_message = (BrokenPair, "messages[1].content[0]");
    let without_call = spoiled(|request| {
        request["messages"].as_array_mut().unwrap().remove(1);
    });
    assert_finds(without_call, &[at_second_message]);
    assert_finds(spoiled(|request| prepend(request, 2, text("Here:"))), &[at_second_message]);
    assert_finds(
        spoiled(|request| *first_block(request, 2) = tool_result("other", "x")),
        &[(BrokenPair, "messages[2].content[0]"), at_second_message],
    );
}

#[test]
fn pairs_are_checked_in_the_other_apis_by_their_own_rules() {
    let ask = said("user", "Go.");
    let call = json!({ "id": "c", "function": { "name": "f", "arguments": "{}" } });
    assert_finds(
        json!({ "model": "gpt-4o", "messages": [ask, { "role": "assistant", "tool_calls": [call] }, ask] }),
        &[(BrokenPair, "messages[1].tool_calls[0]")],
    );

    let output = json!({ "type": "function_call_output", "call_id": "c", "output": "x" });
    assert_finds(json!({ "model": "gpt-5", "input": [ask, output] }), &[(BrokenPair, "input[1]")]);
    assert_finds(json!({ "model": "gpt-5", "input": [output], "previous_response_id": "r" }), &[]);
    assert_finds(
        json!({ "model": "gpt-5", "input": [ask, { "type": "web_search_call", "id": "w" }, ask] }),
        &[],
    );

    let call = json!({ "role": "model", "parts": [{ "functionCall": { "name": "f" } }] });
    let response = json!({ "role": "user", "parts": [{ "functionResponse": { "name": "f" } }] });
    assert_finds(json!({ "contents": [call, response] }), &[]);
    assert_finds(json!({ "contents": [response] }), &[(BrokenPair, "contents[0].parts[0]")]);
}

#[test]
fn a_logs_fault_is_reported_once_with_advice() {
    let unmark = |request: &mut Value, steps| {
        remove(first_block(request, 2 * steps), "cache_control");
    };
    let findings = lint(cached_loop(5, unmark, |_| None));
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| finding.kind)), [NoBreakpoint, CheaperCaching]);
    assert!(findings.iter().all(|finding| !finding.reason.is_empty() && !finding.fix.is_empty()));
}
