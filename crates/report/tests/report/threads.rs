use ctxscope_core::{Basis, CallRef, Figure};
use ctxscope_fixtures::{ClaudeLog, codex, json_lines, merged, said, samples, text, tool_result, tool_use};
use ctxscope_report::{Limit, LimitSource, Report, Tasks};
use serde_json::{Value, json};

use crate::examine::report;

/// Of the main thread: the call that each precedes, and whether it only cleared results.
fn compactions(report: &Report) -> Vec<(usize, bool)> {
    report.threads[0]
        .compactions
        .iter()
        .map(|compaction| (compaction.before_call, compaction.micro))
        .collect()
}

#[test]
fn a_branch_names_the_call_that_it_left_from() {
    let mut log = ClaudeLog::default();
    log.user("first");
    let fork = log.assistant([text("ok")], 1000);
    for attempt in ["regretted", "better"] {
        log.tip = fork.clone();
        log.user(attempt);
        log.assistant([text("ok")], 2000);
    }
    assert_eq!(report(log).threads[1].started_by, Some(CallRef::of_main(1)));
}

#[test]
fn an_automatic_compaction_reveals_the_limit_and_a_microcompaction_is_not_counted_as_one() {
    let mut log = ClaudeLog::default();
    log.user("go");
    log.assistant([tool_use("a", "Read", json!({}))], 1000);
    log.user([tool_result("a", "long output")]);
    let cleared = json!({ "compactedToolIds": ["a"] });
    log.add(json!({ "type": "system", "subtype": "microcompact_boundary", "microcompactMetadata": cleared }));
    log.assistant([text("ok")], 160_000);
    log.compact("summary");
    log.assistant([text("on")], 3000);
    let report = report(log);
    assert_eq!((report.totals.compactions, compactions(&report)), (1, vec![(2, true), (3, false)]));
    assert_eq!(report.threads[0].limit, Some(Limit { tokens: 200_000, source: LimitSource::Inferred }));
}

#[test]
fn a_rollback_is_no_compaction() {
    assert_eq!(compactions(&report(codex::compacted_and_rolled_back())), [(2, false)]);
}

#[test]
fn a_limit_that_the_log_states_is_used() {
    for rollout in codex::tool_loops() {
        assert_eq!(
            report(rollout).threads[0].limit,
            Some(Limit { tokens: 258_400, source: LimitSource::Logged })
        );
    }
}

#[test]
fn a_request_that_is_too_large_is_not_taken_for_proof_of_a_larger_window() {
    let thread = report(json!({ "model": "gpt-4", "messages": [said("user", "word ".repeat(9000))] }))
        .threads
        .remove(0);
    assert_eq!(thread.limit, Some(Limit { tokens: 8192, source: LimitSource::Assumed }));
    assert!(thread.peak_share.unwrap() > 1.0);
}

#[test]
fn a_file_of_many_conversations_gives_a_list_and_a_cost_for_each_completed_task() {
    let task = &samples::named("tau-bench").json()[0];
    let report = report(json!([task, merged(task, json!({ "reward": 0 })), task]));
    let threads = report.threads.iter().map(|thread| (&*thread.id, thread.headline.totals.calls));
    assert_eq!(Vec::from_iter(threads), [("main", 2), ("conversation-2", 2), ("conversation-3", 2)]);
    let input_each = Some(Figure { tokens: report.headline.input.tokens / 2, basis: Basis::Estimated });
    assert_eq!(report.tasks, Some(Tasks { attempted: 3, completed: 2, cost_usd_each: None, input_each }));
}

#[test]
fn the_peak_of_several_conversations_is_that_of_any() {
    let talk = |questions: &[&str]| {
        let turn = |question| {
            [json!({ "from": "human", "value": question }), json!({ "from": "model", "value": "Yes" })]
        };
        json!({ "conversations": Value::from_iter(questions.iter().flat_map(turn)) })
    };
    let Report { headline, calls, .. } =
        report(json_lines(&[talk(&["a", "b", "c"]), talk(&[&"long ".repeat(500)])]));
    assert_eq!(
        (headline.peak_window.tokens, headline.times_final_window),
        (calls.last().unwrap().counted, None)
    );
}
