//! The files of a run, found from one path.

use ctxscope_core::CallRef;
use ctxscope_engine::{Counting, Depth, count_requests};
use ctxscope_fixtures::{
    ClaudeLog, SESSION_AGENT_FILE, SESSION_FILE, block_on, folder_with, merged, projects, rules, said,
    samples, session, session_files, text, tool_result, tool_use,
};
use ctxscope_report::ToolStatus;
use serde_json::{Value, json};

use crate::local_disk::find_runs;
use crate::open::{file, folder_report, open_files, open_path, report, report_of};

#[test]
fn a_subagents_file_has_totals_of_its_own_and_a_link_to_the_call_that_started_it() {
    let run = open_path(&folder_with(session_files()).path().join(SESSION_FILE));
    let report = report_of(&run);
    let (own, agent) = (report.totals.input_tokens, report.subagents[0].totals.input_tokens);
    assert_eq!((own, agent, report.headline.input.tokens), (113_000, 7_000, 120_000));
    assert_eq!(report.threads[1].started_by, Some(CallRef::of_main(2)));
    assert_eq!(report.threads[1].role.as_deref(), Some("Explore"));
    assert_eq!(run.detail(&CallRef::of_main(2), 0, false).unwrap().started, ["agent-a7"]);
}

#[test]
fn a_subagents_file_opens_alone() {
    let report = report_of(&open_path(&folder_with(session_files()).path().join(SESSION_AGENT_FILE)));
    assert_eq!((report.totals.input_tokens, report.subagents), (7_000, vec![]));
}

#[test]
fn a_flat_subagent_file_gets_its_task_from_its_parent_and_another_sessions_is_left_out() {
    let agent = |id: &str, session: &str| {
        let mut log = ClaudeLog::with(json!({ "isSidechain": true, "agentId": id, "sessionId": session }));
        log.assistant([text("found")], 500);
        log.to_string()
    };
    let folder = folder_with([
        ("s.jsonl", session().to_string()),
        ("agent-a7.jsonl", agent("a7", "session")),
        ("agent-b.jsonl", agent("b", "other")),
    ]);
    let run = open_path(&folder.path().join("s.jsonl"));
    assert_eq!(Vec::from_iter(report_of(&run).subagents.into_iter().map(|it| it.file)), ["agent-a7.jsonl"]);
    let detail = run.detail(&run.call_ref(Some("agent-a7".into()), 1), usize::MAX, false).unwrap();
    let rows = detail.buckets.iter().flat_map(|bucket| &bucket.groups).flat_map(|group| &group.blocks);
    assert_eq!(
        Vec::from_iter(rows.map(|row| run.block_text(row.block, 100).unwrap().text)),
        ["Read the logs."]
    );
}

#[test]
fn a_folder_is_searched_all_the_way_down_but_for_dependencies_and_other_kinds_of_file() {
    let log = samples::named("pi").saved();
    let names = ["a/b/deep.jsonl", "node_modules/x.jsonl", ".git/x.jsonl", "notes.txt", "locked/x.jsonl"];
    let folder = folder_with(names.map(|name| (name, &log)));
    let found = find_runs(folder.path(), None).unwrap();
    assert_eq!(Vec::from_iter(found.runs.iter().flatten().map(|file| &file.name)), ["a/b/deep.jsonl"]);
    assert_eq!(found.problems, ["locked cannot be read: permission denied"]);
    assert_eq!(found.only_run("it").unwrap().name(), "deep.jsonl");
}

#[test]
fn a_folder_of_several_runs_is_not_taken_for_one() {
    let folder = folder_with(projects());
    let message = find_runs(folder.path(), None).unwrap().only_run("logs").err().unwrap().message;
    assert!(message.starts_with("logs holds 4 runs. Name one; the latest are:\n"), "{message}");
    assert!(message.contains("/app/again.jsonl"), "{message}");
}

#[test]
fn a_folder_counts_two_copies_of_a_trace_once() {
    let trace = samples::named("gen_ai in OTLP").saved();
    let folder = folder_with([("a.json", &trace), ("b.json", &trace)]);
    assert_eq!(folder_report(folder.path(), Depth::Whole).totals.calls, 2);
}

#[test]
fn openhands_events_are_one_run_a_file_each_or_all_in_one() {
    let events = samples::named("OpenHands").json();
    let files =
        (0..4).map(|index| (format!("events/event-{index:05}-e{index}.json"), events[index].to_string()));
    let apart = report_of(&open_path(&folder_with(files).path().join("events")));
    let joined = report(events.to_string());
    assert_eq!((apart.calls, apart.totals, apart.subagents), (joined.calls, joined.totals, vec![]));
}

#[test]
fn openhands_files_of_one_call_each_make_a_run_in_the_order_of_their_times() {
    let pairs = samples::named("pairs").json();
    let completion = |pair: &Value, timestamp: u32| {
        let mut request = pair["request"].clone();
        request["messages"].as_array_mut().unwrap().insert(0, said("system", "Be brief."));
        merged(&request, json!({ "kwargs": {}, "response": pair["response"], "timestamp": timestamp }))
            .to_string()
    };
    let folder = folder_with([
        ("b.json", completion(&pairs[0], 1_000_000_000)),
        ("a.json", completion(&pairs[1], 1_000_000_005)),
    ]);
    let report = report_of(&open_path(folder.path()));
    let inputs = Vec::from_iter(report.calls.iter().map(|call| call.usage.unwrap().input_tokens));
    assert_eq!(
        (&*report.format, report.subagents, inputs),
        ("openhands-completions", vec![], vec![2_000, 2_200])
    );
}

/// `abc.jsonl`, of three calls. `bodies` holds their requests, and some that are none of them.
fn session_with_saved_requests() -> Vec<(String, String)> {
    let mut log = ClaudeLog::with(json!({ "sessionId": "abc" }));
    let model = log.model;
    let saved = |name: &str, session: &str, fields: Value| {
        let metadata = json!({ "user_id": json!({ "session_id": session }).to_string() });
        let request = merged(&json!({ "model": model, "metadata": metadata }), fields);
        (format!("bodies/{name}.request.json"), request.to_string())
    };
    let tools =
        ["Read", "Unused"].map(|name| json!({ "name": name, "description": rules(), "input_schema": {} }));
    let (mut files, mut messages) = (Vec::new(), Vec::new());
    for (name, asked, answered) in [
        ("z9", text("Go"), tool_use("t1", "Read", json!({}))),
        ("z8", tool_result("t1", samples::result()), text("Done")),
        ("z7", text("Go"), text("Done")),
    ] {
        messages.push(said("user", [asked.clone()]));
        let (name, request) =
            saved(name, "abc", json!({ "system": rules(), "tools": tools, "messages": messages }));
        let billed = block_on(count_requests(file(&request), &Counting::default())).unwrap()[0].total;
        files.push((name, request));
        log.user([asked]);
        log.assistant_with(
            [answered.clone()],
            0,
            json!({ "usage": { "input_tokens": billed, "output_tokens": 9 } }),
        );
        messages.push(said("assistant", [answered]));
    }
    files.extend([
        saved("title", "abc", json!({ "model": "claude-haiku-4-5", "messages": [said("user", "Go")] })),
        saved("other", "another", json!({ "messages": [said("user", "Go")] })),
        ("bodies/req_1.response.json".into(), "{}".into()),
        ("abc.jsonl".into(), log.to_string()),
    ]);
    files
}

#[test]
fn claude_codes_saved_requests_turn_what_is_not_in_the_log_into_a_system_prompt_and_tools() {
    let folder = folder_with(session_with_saved_requests());
    let (log, bodies) = (folder.path().join("abc.jsonl"), folder.path().join("bodies"));
    assert!(report_of(&open_path(&log)).calls[0].buckets.not_in_log > 5_000);

    let joined = report_of(&open_files(find_runs(&log, Some(&bodies)).unwrap().only_run("it").unwrap()));
    for buckets in joined.calls.iter().map(|call| call.buckets) {
        assert!(
            buckets.not_in_log.abs() < 5 && buckets.system > 1_500 && buckets.tools > 3_000,
            "{buckets:?}"
        );
    }
    let unused = joined.tools.tools.iter().find(|tool| tool.name == "Unused").unwrap();
    assert_eq!((joined.totals.calls, &joined.subagents, unused.status), (3, &vec![], ToolStatus::NeverUsed));
    let note = &joined.notes[0];
    assert!(note.starts_with("3 of 3 calls were joined") && note.ends_with(": 1."), "{note}");
}

#[test]
fn saved_requests_must_be_a_folder_with_some_of_the_session() {
    let mut files = session_with_saved_requests();
    files.push((SESSION_FILE.into(), session().to_string()));
    let folder = folder_with(files);
    let refusal = |bodies: &str| {
        find_runs(&folder.path().join(SESSION_FILE), Some(&folder.path().join(bodies))).err().unwrap().message
    };
    assert!(refusal("bodies").ends_with("bodies holds no .request.json file of this session."));
    assert!(refusal("abc.jsonl").ends_with("abc.jsonl is not a folder."));
}
