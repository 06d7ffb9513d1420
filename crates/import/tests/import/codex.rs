use ctxscope_fixtures::codex::{compacted_and_rolled_back, line, rollout, say, tool_loops, usage};
use serde_json::json;

use crate::imported::read;

#[test]
fn a_window_is_the_same_wherever_its_usage_is_logged_and_repeats_are_no_calls() {
    for rollout in tool_loops() {
        let log = read(rollout);
        assert_eq!((log.transcript.format, log.bill()), ("codex", [2, 3000, 20, 0]));
        assert_eq!(log.window(1), ["rules", "go"]);
        assert_eq!(log.window(2)[3..], ["ls", "files"]);
    }
}

#[test]
fn a_forks_replayed_parent_is_context_not_calls() {
    let started = |turn: &str| line("event_msg", json!({ "type": "task_started", "turn_id": turn }));
    let records = [
        started("0001"),
        say("user", "old"),
        say("assistant", "reply"),
        usage(500, 500, 0),
        started("0003"),
        say("user", "new"),
        usage(500, 500, 0),
        say("assistant", "ok"),
        usage(1200, 700, 0),
    ];
    let log = read(rollout(json!({ "forked_from_id": "0000" }), &records));
    assert_eq!(log.bill(), [1, 700, 10, 0]);
    assert_eq!(log.window(1), ["rules", "old", "reply", "new"]);
}

#[test]
fn a_compaction_replaces_the_history_and_a_rollback_removes_turns() {
    let log = read(compacted_and_rolled_back());
    let sealed = "Hidden by the provider; the size is estimated.";
    assert_eq!(log.window(3), ["rules", "kept", sealed, "<environment_context>here", "on"]);
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("codex", log.dump());
    });
}

#[test]
fn a_window_may_be_written_with_a_point() {
    let log = read(compacted_and_rolled_back().replace("258400", "258400.0"));
    assert_eq!((log.bill(), log.call(1).window), ([3, 2400, 30, 0], Some(258_400)));
}
