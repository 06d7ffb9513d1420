use ctxscope_fixtures::samples::{Content, Sample};
use ctxscope_fixtures::{ClaudeLog, png, session, session_files, text, tool_result, tool_use};
use serde_json::json;

use crate::check;
use crate::imported::{read, try_read};

#[test]
fn a_session() {
    let content = Content::Lines(session().records);
    let log =
        check::any_log(&Sample { name: "Claude Code", format: "claude-code", content, has_usage: true });
    assert_eq!(log.bill(), [5, 113_000, 101_700, 0]);
}

#[test]
fn a_reply_spread_over_records_is_one_call_and_parallel_results_all_reach_the_next() {
    let mut log = ClaudeLog::default();
    log.user("go");
    let first = log.assistant_with([tool_use("a", "Read", json!({}))], 1000, json!({ "id": "one" }));
    let usage = json!({ "input_tokens": 1000, "output_tokens": 77 });
    log.assistant_with([tool_use("b", "Grep", json!({}))], 1000, json!({ "id": "one", "usage": usage }));
    log.user([tool_result("b", "from b")]);
    log.tip = first;
    log.user([tool_result("a", "from a")]);
    log.assistant([text("done")], 2000);
    let log = read(log);
    assert_eq!((log.total(|usage| usage.input_tokens), log.total(|usage| usage.output_tokens)), (3000, 127));
    assert_eq!(log.window(2), ["go", "", "", "from a", "from b"]);
    assert_eq!((log.threads(), log.transcript.threads.len()), (vec!["main", "main"], 1));
}

#[test]
fn a_result_logged_before_its_call_is_counted_once_under_its_tools_name() {
    let mut log = ClaudeLog::default();
    log.user("go");
    log.assistant([tool_use("a", "Read", json!({}))], 1000);
    log.user([tool_result("a", "contents")]);
    log.assistant([text("done")], 2000);
    log.records.swap(1, 2);
    assert_eq!(read(log).labels(2), ["User message", "Read call", "Read result"]);
}

#[test]
fn a_rewind_leaves_a_branch_which_is_billed_but_not_in_later_windows() {
    let mut log = ClaudeLog::default();
    log.user("first");
    let fork = log.assistant([text("ok")], 1000);
    log.user("regretted");
    log.assistant([text("oops")], 2000);
    log.tip = fork;
    log.user("better");
    log.assistant([text("fine")], 3000);
    let log = read(log);
    assert_eq!(log.threads(), ["main", "branch-1", "main"]);
    assert_eq!(log.total(|usage| usage.input_tokens), 6000);
    assert_eq!(log.window(2), ["first", "ok", "better"]);
    assert_eq!(log.transcript.threads[1].started_by, Some(0));
}

#[test]
fn a_compaction_restarts_the_window_and_a_microcompaction_clears_only_results() {
    let mut log = ClaudeLog::default();
    log.user("go");
    log.assistant([tool_use("a", "Read", json!({}))], 1000);
    log.user([tool_result("a", "long output")]);
    let cleared = json!({ "compactedToolIds": ["a", "elsewhere"] });
    log.add(json!({ "type": "system", "subtype": "microcompact_boundary", "microcompactMetadata": cleared }));
    log.assistant([text("ok")], 160_000);
    log.compact("summary");
    log.assistant([text("on")], 3000);
    let log = read(log);
    assert_eq!(log.window(2), ["go", "", "[Old tool result content cleared]"]);
    assert_eq!(log.window(3), ["summary"]);
    let compactions = Vec::from_iter(log.transcript.compactions.iter().map(|it| (it.before_call, it.micro)));
    assert_eq!(compactions, [(Some(1), true), (Some(2), false)]);
}

#[test]
fn a_subagents_file_is_linked_to_the_call_that_started_it() {
    let log = try_read(&session_files()).unwrap();
    let agent = &log.transcript.threads[1];
    assert_eq!((&*agent.id, agent.file, agent.started_by), ("agent-a7", 1, Some(1)));
    assert_eq!(agent.role.as_deref(), Some("Explore"));
}

#[test]
fn images_attachments_and_fields_that_are_never_sent_go_where_they_belong() {
    let mut log = ClaudeLog::with(json!({ "version": "2.1.100" }));
    let source = json!({ "type": "base64", "media_type": "image/png", "data": png(1000, 1000) });
    log.user([json!({ "type": "image", "source": source })]);
    log.add(
        json!({ "type": "attachment", "attachment": { "type": "skill_listing", "content": "- review" } }),
    );
    let hook = json!({ "type": "hook_success", "hookEvent": "PostToolUse", "content": "unheard" });
    log.add(json!({ "type": "attachment", "attachment": hook }));
    log.assistant([tool_use("p", "ExitPlanMode", json!({ "plan": "a long plan" }))], 5000);
    log.user([tool_result("p", "approved")]);
    log.assistant([text("ok")], 6000);
    assert_eq!(read(log).window(2), ["1000 × 1000 pixels", "- review", "", "approved"]);
}

#[test]
fn broken_lines_are_reported_by_number_unknown_records_counted_and_neither_breaks_the_chain() {
    let mut log = ClaudeLog::default();
    log.user("one");
    log.add(json!({ "type": "hologram", "message": "not an object" }));
    log.assistant([text("two")], 1000);
    log.user("lost");
    log.user("three");
    log.assistant([text("four")], 2000);
    let mut lines = Vec::from_iter(log.records.iter().map(ToString::to_string));
    lines[3].truncate(40);
    lines.push(r#"{"type":"assist"#.into());
    let log = read(lines.join("\n"));
    let file = &log.transcript.files[0];
    assert_eq!(Vec::from_iter(file.skipped.iter().map(|(line, _)| *line)), [4, 7]);
    assert_eq!(json!(file.unknown_records), json!({ "hologram": 1 }));
    assert_eq!(log.window(2), ["one", "two", "three"]);
}

#[test]
fn a_cycle_of_parent_links_ends() {
    let mut log = ClaudeLog::default();
    log.user("a");
    log.records[0]["parentUuid"] = log.user("b");
    log.assistant([text("c")], 1000);
    assert_eq!(read(log).window(1), ["a", "b"]);
}
