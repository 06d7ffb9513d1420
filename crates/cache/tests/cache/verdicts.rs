//! What the simulated caches make of a log of requests.

use ctxscope_cache::Cause::{self, *};
use ctxscope_cache::ChangeKind;
use ctxscope_core::Basis;
use ctxscope_fixtures::{
    anthropic_request, anthropic_request_with, at, cached_loop, json_lines, marker, merged, push, rules,
    said, text, tool_use,
};
use serde_json::{Value, json};

use crate::inspect::{causes, count, explain, explain_with};

/// A log of requests, each with the second at which it was sent.
fn timed<S: Into<f64>>(calls: impl IntoIterator<Item = (S, Value)>) -> String {
    let entry = |(seconds, request)| json!({ "timestamp": at(seconds), "request": request });
    json_lines(&Vec::from_iter(calls.into_iter().map(entry)))
}

fn marked(words: &str) -> Value {
    merged(&text(words), json!({ "cache_control": marker() }))
}

/// A conversation of one question, with a breakpoint after the system prompt.
fn lone(system: &str, question: &str) -> Value {
    merged(&anthropic_request(0), json!({ "system": [marked(system)], "messages": [said("user", question)] }))
}

fn cause_of_second(first: Value, second: Value) -> Cause {
    causes(timed([(0, first), (60, second)]))[1]
}

#[test]
fn a_growing_conversation_reads_what_the_call_before_it_wrote() {
    let run = explain(cached_loop(4, |_, _| {}, |_| None));
    assert_eq!(run.causes(), [Start, Hit, Hit, Hit]);
    for pair in run.calls.windows(2) {
        assert_eq!(pair[1].read_tokens, pair[0].read_tokens + pair[0].write_tokens);
    }
    let summary = run.summary;
    assert_eq!(
        (summary.basis, summary.avoidable_breaks, summary.advice.unwrap().best),
        (Basis::Estimated, 0, 0)
    );
}

#[test]
fn an_entry_lives_for_its_lifetime_from_its_last_use_and_the_longer_one_is_advised_where_it_pays() {
    let log = |marker: Value| {
        let requests = (0..).map(|steps| anthropic_request_with(steps, Some(marker.clone())));
        timed([0, 290, 580, 900, 1500].into_iter().zip(requests))
    };
    let short = explain(log(marker()));
    assert_eq!(short.causes(), [Start, Hit, Hit, Expired, Expired]);
    assert_eq!(causes(log(merged(&marker(), json!({ "ttl": "1h" })))), [Start, Hit, Hit, Hit, Hit]);
    let advice = short.summary.advice.unwrap();
    assert!(advice.plans[advice.best].plan.contains("last message, for 1 h"), "{advice:?}");
}

#[test]
fn a_breakpoint_looks_back_20_positions_and_a_run_of_tool_calls_is_one() {
    let longer = |blocks: Vec<Value>| {
        let mut request = anthropic_request_with(0, None);
        push(&mut request["messages"], said("assistant", blocks));
        push(&mut request["messages"], said("user", [marked("Go on.")]));
        timed([(0, anthropic_request(0)), (10, request)])
    };
    let texts = |count| (0..count).map(|index| text(&format!("Part {index}."))).collect();
    assert_eq!([18, 19].map(|count| causes(longer(texts(count)))[1]), [Hit, LookBack]);

    let calls = longer((0..30).map(|index| tool_use(&format!("t{index}"), "find", json!({}))).collect());
    assert_eq!(causes(&calls)[1], Hit);
    assert_eq!(explain_with(&calls, json!({ "cache": "bedrock" })).causes()[1], LookBack);
}

#[test]
fn no_breakpoint_a_short_prefix_automatic_caching_and_a_race_are_told_apart() {
    let unmarked = |fields: Value| {
        let request = |steps| merged(&anthropic_request_with(steps, None), fields.clone());
        causes(timed([(0, request(0)), (10, request(1))]))
    };
    assert_eq!(unmarked(json!({}))[1], NoBreakpoint);
    assert_eq!(unmarked(json!({ "cache_control": marker() }))[1], Hit);
    assert_eq!(
        unmarked(json!({ "cache_control": marker(), "model": "claude-haiku-4-5" })),
        [UnderMinimum; 2]
    );
    let race = timed([0.0, 0.1, 9.0].map(|seconds| (seconds, anthropic_request(0))));
    assert_eq!(causes(race), [Start, Concurrent, Hit]);
}

#[test]
fn interleaved_conversations_are_each_compared_with_their_own_past_and_share_a_system_prompts_entry() {
    let chat = |topic: &str, steps| {
        let renamed = anthropic_request(steps).to_string().replace("orders", &format!("{topic}s"));
        let mut request: Value =
            serde_json::from_str(&renamed.replace("Order ", &format!("{topic} "))).unwrap();
        request["system"][0]["cache_control"] = marker();
        request
    };
    let requests = (0..3).flat_map(|steps| [chat("parcel", steps), chat("refund", steps)]);
    let run = explain(timed((0..60).step_by(10).zip(requests)));
    assert_eq!(run.causes(), [Start, Hit, Hit, Hit, Hit, Hit]);
    assert!(run.calls[1].read_tokens > 1500);
}

#[test]
fn lone_questions_from_one_template_break_each_others_cache() {
    let rules = rules();
    for (first, second, cause) in [
        (format!("{rules}At 10:01."), format!("{rules}At 10:02."), ChangedPrefix),
        (format!("Help Ann. {rules}"), format!("Help Bo. {rules}"), ChangedPrefix),
        (format!("{rules}Be a cook."), format!("{rules}Be a vet."), NoBreakpoint),
    ] {
        assert_eq!(cause_of_second(lone(&first, "One?"), lone(&second, "Two?")), cause);
    }
    let without_tools = merged(&lone(&rules, "Two?"), json!({ "tools": [] }));
    assert_eq!(cause_of_second(lone(&rules, "One?"), without_tools), ChangedPrefix);
    let stamped = |time: &str| json!({ "model": "gpt-4o", "messages": [said("user", format!("At {time}. {rules} Is it {time}?"))] });
    assert_eq!(cause_of_second(stamped("10:01"), stamped("10:02")), ChangedPrefix);
}

#[test]
fn different_agents_do_not_break_each_others_cache() {
    let other = lone(&"Search the code, and report each place that you find. ".repeat(150), "The same task.");
    for fields in [json!({}), json!({ "tools": [] }), json!({ "model": "claude-opus-4-8" })] {
        assert_eq!(cause_of_second(lone(&rules(), "The same task."), merged(&other, fields)), Start);
    }
}

#[test]
fn lone_questions_count_toward_the_hit_rate_and_one_after_a_long_pause_is_no_fault() {
    let asked =
        |seconds: u32| (seconds, lone(&rules(), &format!("Why {}?", "so ".repeat(seconds as usize % 7))));
    let run = explain(timed([0, 10, 20, 9000].map(asked)));
    assert_eq!(run.causes(), [Start, Hit, Hit, Expired]);
    assert_eq!(run.summary.avoidable_breaks, 0);
    assert!(run.summary.hit_rate.unwrap() > 0.99 && run.summary.groups[0].lost_usd.unwrap() > 0.0);
}

#[test]
fn a_documented_miss_is_not_put_down_to_chance() {
    let missed = |fields: Value| {
        causes(json_lines(&[(0, "How?"), (1200, "Why?")].map(|(seconds, question)| {
            json!({
                "timestamp": at(seconds),
                "request": merged(&fields, json!({ "messages": [said("system", rules()), said("user", question)] })),
                "usage": { "prompt_tokens": 1965, "prompt_tokens_details": { "cached_tokens": 0 } },
            })
        })))
    };
    assert_eq!(missed(json!({ "model": "deepseek-v4-pro" })), [Start, Start]);
    assert_eq!(missed(json!({ "model": "gpt-4o", "prompt_cache_retention": "in_memory" })), [Start, Expired]);
}

#[test]
fn bedrocks_converse_bodies_are_read_with_their_cache_points_and_usage() {
    let result = json!([{ "text": "Order 0 was shipped on time and has been paid in full." }]);
    let turns = [
        said("user", [json!({ "text": "Check the orders." })]),
        said(
            "assistant",
            [json!({ "toolUse": { "toolUseId": "t0", "name": "find", "input": { "order": 0 } } })],
        ),
        said("user", [json!({ "toolResult": { "toolUseId": "t0", "content": result } })]),
    ];
    let request = |length: usize| {
        let mut messages = turns[..length].to_vec();
        push(&mut messages[length - 1]["content"], json!({ "cachePoint": { "type": "default" } }));
        let tool = json!({ "name": "find", "description": "Finds an order.", "inputSchema": { "json": { "type": "object" } } });
        json!({
            "modelId": "us.anthropic.claude-sonnet-4-6",
            "system": [{ "text": rules() }],
            "toolConfig": { "tools": [{ "toolSpec": tool }] },
            "messages": messages,
        })
    };
    assert_eq!(count(&request(3)), count(&anthropic_request(1)));
    assert_eq!(causes(timed([(0, request(1)), (10, request(3))])), [Start, Hit]);
    let mut forced = request(3);
    forced["toolConfig"]["toolChoice"] = json!({ "any": {} });
    assert_eq!(causes(timed([(0, request(1)), (10, forced)])), [Start, ChangedPrefix]);

    let usage = json!({
        "inputTokens": 0,
        "outputTokens": 0,
        "cacheWriteInputTokens": 100_000,
        "cacheDetails": [{ "ttl": "1h", "inputTokens": 100_000 }],
    });
    let response = json!({ "output": { "message": turns[1] }, "usage": usage });
    let run = explain(json!({ "timestamp": at(0), "request": request(1), "response": response })).run;
    assert_eq!((run.transcript.calls[0].billed(), run.cost_usd(0)), (Some(100_000), Some(0.6)));
}

#[test]
fn a_sliding_window_is_an_avoidable_break_and_a_summary_is_not() {
    let shorter = |opening: Value| {
        let mut request = anthropic_request(41);
        request["messages"].as_array_mut().unwrap().splice(..21, [opening]);
        explain(timed([(0, anthropic_request(40)), (10, request)])).second_calls_break().clone()
    };
    let trimmed = shorter(anthropic_request(1)["messages"][0].clone());
    assert_eq!(
        (trimmed.kind, trimmed.path.as_deref(), trimmed.avoidable),
        (Some(ChangeKind::HistoryTrimmed), Some("messages[1]"), true)
    );
    let compacted = shorter(said("user", "Ten orders were fine."));
    assert_eq!((compacted.cause, compacted.avoidable), (Compaction, false));
}
