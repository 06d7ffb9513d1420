use ctxscope_core::Basis;
use ctxscope_fixtures::samples::{self, QUESTION};
use ctxscope_fixtures::{
    ClaudeLog, SECRET, at, event_stream, har, json_lines, merged, millis_at, push, said, session, text,
    tool_result, tool_use,
};
use ctxscope_report::Removal;
use serde_json::{Value, json};

use crate::examine::{Examined, examine};

/// Each with the thread that it starts in, its number of calls, and what ended it.
#[track_caller]
fn assert_stays(run: &Examined, words: &str, expected: &[(&str, usize, Option<Removal>)]) {
    let stays = run.search(words).stays;
    let found = stays.iter().map(|stay| (&*stay.first_call.thread, stay.depths.len(), stay.removed_by));
    assert_eq!(Vec::from_iter(found), expected, "{words}");
}

/// A sample's records, followed by more.
fn continued(sample: &str, more: &[Value]) -> Examined {
    examine(json_lines(samples::named(sample).json().as_array().unwrap().iter().chain(more)))
}

fn last_record(sample: &str) -> Value {
    samples::named(sample).json().as_array_mut().unwrap().pop().unwrap()
}

#[test]
fn a_search_tells_where_a_text_was_how_deep_and_what_removed_it() {
    let run = examine(session());
    let found = run.search("WHY is the build");
    assert_stays(&run, "WHY is the build", &[("main", 4, Some(Removal::Compaction))]);
    assert_eq!((found.calls, found.stays[0].first_call.number), (4, 1));
    assert_eq!(found.blocks[0].excerpt.clone().unwrap(), ["", "Why is the build", " red?"]);
    let depths = &found.stays[0].depths;
    assert!(depths[0] > 0.99 && depths[3] < depths[1] && depths[3] > 0.8, "{depths:?}");
}

#[test]
fn text_is_given_only_on_request_and_masked() {
    let run = examine(session());
    let found = json!([run.search("API_TOKEN"), run.search(&SECRET[5..20])]).to_string();
    assert!(found.contains("API_TOKEN") && !found.contains("N3xV9") && !found.contains("T2mK5"), "{found}");
    assert_eq!(run.search_with("build", false).blocks[0].excerpt, None);
}

#[test]
fn thinking_is_out_of_the_window_once_its_turn_has_ended_for_a_model_that_drops_it() {
    let mut log = ClaudeLog::of_model("claude-haiku-4-5");
    log.user("One");
    let thinking = json!({ "type": "thinking", "thinking": "A hunch.", "signature": "x" });
    log.assistant([thinking, tool_use("t", "Read", json!({}))], 100);
    log.user([tool_result("t", "ok")]);
    log.assistant([text("Yes")], 100);
    log.user("Two");
    log.assistant([text("No")], 100);
    let stay = examine(log).search("hunch").stays.remove(0);
    assert_eq!((stay.first_call.number, stay.depths.len(), stay.removed_by), (2, 1, Some(Removal::TurnEnd)));
}

#[test]
fn text_that_json_has_escaped_and_a_reply_that_was_streamed_are_found() {
    let function = json!({ "name": "find", "arguments": r#"{"city": "Z\u00fcrich \u6771\u4eac"}"# });
    let call = json!({ "role": "assistant", "tool_calls": [{ "id": "c", "function": function }] });
    let reply =
        event_stream(&["ZEB", "RA"].map(|piece| json!({ "choices": [{ "delta": { "content": piece } }] })));
    let request = json!({ "messages": [said("user", "Hello"), call] });
    let run = examine(har("https://a.invalid/chat/completions", request, &reply));
    let found = ["Zürich", "ZÜRICH", "東京", "zebra", "Bern"].map(|words| run.search(words).block_count);
    assert_eq!(found, [1, 1, 1, 1, 0]);
}

#[test]
fn an_anthropic_thread_is_followed_through_a_streamed_reply() {
    let delta = |piece: &str| json!({ "type": "content_block_delta", "delta": { "partial_json": piece } });
    let reply = event_stream(&[
        json!({ "type": "message_start", "message": { "id": "m1", "content": [], "usage": { "input_tokens": 50 } } }),
        json!({ "type": "content_block_start", "content_block": tool_use("t", "find", json!({})) }),
        delta(r#"{"what":"sp"#),
        delta(r#"are key"}"#),
    ]);
    let request = |thread: Value, message: Value| json!({ "model": "claude-sonnet-4-6", "thread": thread, "messages": [message] });
    let after = |id: &str| json!({ "type": "continue", "previous_message_id": id });
    let run = examine(json_lines(&[
        json!({ "request": request(json!({ "type": "create" }), said("user", QUESTION)), "response": reply }),
        json!({ "request": request(after("m1"), said("user", [tool_result("t", samples::result())])) }),
        json!({ "request": request(after("gone"), said("user", "And?")) }),
    ]));
    let bases = Vec::from_iter(run.report.calls.iter().map(|call| call.basis));
    assert_eq!(bases, [Basis::Estimated, Basis::Estimated, Basis::Partial]);
    assert_eq!([QUESTION, "spare key"].map(|words| run.search(words).calls), [2, 1]);
}

#[test]
fn an_openai_conversation_is_followed() {
    let turns = [QUESTION, "Sure?"].map(|input| {
        json!({
            "request": { "model": "gpt-5", "conversation": "conv_1", "input": input },
            "response": { "output": [said("assistant", "Yes.")] },
        })
    });
    assert_eq!(examine(json_lines(&turns)).search(QUESTION).calls, 2);
}

#[test]
fn gemini_clis_rewinds_become_branches_and_its_compactions_keep_what_they_list() {
    let sample = "Gemini CLI, journal";
    let ask = |id: &str, words: &str| json!({ "id": id, "type": "user", "content": words });
    let reply = |id: &str| merged(&last_record(sample), json!({ "id": id, "timestamp": at(99) }));
    let run = continued(
        sample,
        &[
            ask("x", "Wrong"),
            reply("y"),
            json!({ "$rewindTo": "x" }),
            ask("z", "Right"),
            reply("w"),
            json!({ "$set": { "messages": [ask("s", "<state_snapshot>"), ask("z", "Right")] } }),
            reply("q"),
        ],
    );
    let threads = run.report.threads.iter().map(|thread| (&*thread.id, thread.headline.totals.calls));
    assert_eq!(
        (Vec::from_iter(threads), run.report.totals.compactions),
        (vec![("main", 4), ("branch-1", 1)], 1)
    );
    assert_stays(&run, "Wrong", &[("branch-1", 1, None)]);
    assert_stays(&run, "Right", &[("main", 2, None)]);
    assert_stays(&run, QUESTION, &[("main", 3, Some(Removal::Compaction)), ("branch-1", 1, None)]);
}

#[test]
fn compactions_of_pi_and_openhands_keep_the_recent_messages() {
    let by_id = json!({ "type": "compaction", "id": "c", "parentId": "m3", "summary": "So far", "firstKeptEntryId": "m1" });
    let by_index = json!({ "type": "compaction", "summary": "So far", "firstKeptEntryIndex": 2 });
    let condensation =
        json!({ "kind": "Condensation", "id": "c", "forgotten_event_ids": ["e0"], "summary": "So far" });
    for (sample, compaction, next_reply) in [
        ("pi", by_id, json!({ "id": "n", "parentId": "c" })),
        ("pi", by_index, json!({ "id": "n", "parentId": "missing" })),
        ("OpenHands", condensation, json!({ "id": "n" })),
    ] {
        let run = continued(sample, &[compaction, merged(&last_record(sample), next_reply)]);
        assert_stays(&run, QUESTION, &[("main", 2, Some(Removal::Compaction))]);
        assert_stays(&run, &samples::result(), &[("main", 2, None)]);
        assert_stays(&run, "So far", &[("main", 1, None)]);
    }
}

#[test]
fn opencode_clears_results_at_the_time_that_it_logs_and_compacts_at_a_summary() {
    let mut export = samples::named("opencode").json();
    export["messages"][1]["parts"][0]["state"]["time"] = json!({ "compacted": millis_at(60) });
    for (seconds, is_summary) in [(70, true), (80, false)] {
        let mut reply = export["messages"][2].clone();
        reply["info"]["time"]["created"] = millis_at(seconds).into();
        reply["info"]["summary"] = is_summary.into();
        push(&mut export["messages"], reply);
    }
    let run = examine(export);
    assert_stays(&run, &samples::result(), &[("main", 1, Some(Removal::Clearing))]);
    assert_stays(&run, QUESTION, &[("main", 3, Some(Removal::Compaction))]);
}
