//! `report` and `search` on one run.

use ctxscope_fixtures::{
    ClaudeLog, SECRET, at, cached_loop, gzip, merged, rules, session, text, utf16, wire_log,
};
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::program::{Folder, assert_lacks, assert_matches, column, pipe};

pub fn stable_loop() -> String {
    cached_loop(3, |_, _| {}, |_| None)
}

/// Each call breaks the cache, by the time in its system prompt.
pub fn stamped_loop() -> String {
    let stamp =
        |request: &mut Value, call: usize| request["system"][0]["text"] = json!(rules() + &at(call as u32));
    cached_loop(3, stamp, |_| None)
}

#[test]
fn the_text_report_gives_the_runs_sum_bars_and_marked_estimates() {
    let report = Folder::with_session().run("report session.jsonl").text();
    for expected in [
        "Calls +6: 5 in this file",
        r"120,000 tokens billed: 5\.7× the final window of 21,000",
        "░+Σ? ← compacted",
        "Not in log +~20,9",
        "agent-a7 .* from call 2 of main",
    ] {
        assert_matches(&report, expected);
    }
    assert_snapshot!("session", report);
}

#[test]
fn the_text_of_totals_calls_breaks_and_unused_tools() {
    let folder = Folder::with_session();
    assert_snapshot!("totals", folder.run("report session.jsonl --totals").text());
    assert_snapshot!("call", folder.run("report session.jsonl --call 2").text());
    assert_snapshot!("call_after_compaction", folder.run("report session.jsonl --call 5").text());
    assert_snapshot!(
        "call_of_subagent",
        folder.run("report session.jsonl --thread agent-a7 --call 1").text()
    );
    assert_snapshot!("breaks", pipe(stamped_loop(), "report -").text());
    assert_snapshot!("tools", pipe(wire_log(), "report -").text());
}

#[test]
fn json_holds_no_text_unless_asked_and_no_output_holds_a_credential_or_an_escape_code() {
    let folder = Folder::with_session();
    for which in ["", "--call 2"] {
        for (form, has_text) in [("", true), ("--json", false), ("--json --text", true)] {
            let output = folder.run(&format!("report session.jsonl {which} {form}")).text();
            assert_eq!(output.contains("Why is the build red?"), has_text, "{which} {form}");
            assert_lacks(&output, &format!("{SECRET}|\x1b"));
        }
    }
    let pasted = json!([{"role": "user", "content": format!("\x1b[2Juse ghp_{SECRET}")}]);
    let output = pipe(pasted, "report - --call 1").text();
    assert!(output.contains("use [masked]") && !output.contains('\x1b'), "{output}");
}

#[test]
fn totals_standard_input_a_folder_and_other_encodings_agree_with_the_full_report() {
    let (folder, log) = (Folder::with_session(), session().to_string());
    let totals = &folder.run("report session.jsonl --json").json()["totals"];
    assert_eq!(
        folder.run("report session.jsonl --totals --json").json(),
        json!({"format": "claude-code", "totals": totals})
    );
    assert_eq!(&pipe(&log, "report - --json").json()["totals"], totals);
    assert_eq!(&folder.run("report . --json").json()["totals"], totals);
    for bytes in [gzip(&log), utf16(&log, u16::to_le_bytes)] {
        assert_eq!(&Folder::with([("log", bytes)]).run("report log --json").json()["totals"], totals);
    }
}

#[test]
fn a_figure_reads_the_same_in_the_terminal_and_on_the_page() {
    let mut log = ClaudeLog::default();
    log.user("Go");
    let usage = json!({"input_tokens": 996, "cache_read_input_tokens": 4, "output_tokens": 49_382_400});
    log.assistant_with([text("Done")], 0, json!({"usage": usage}));
    for line in ["report -", "report - --html -"] {
        let report = pipe(&log, line).text();
        assert_matches(&report, r"\$1,235");
        assert_matches(&report, r"0\.4%");
    }
}

#[test]
fn limit_sets_the_window() {
    let report = Folder::with_session().run("report session.jsonl --limit 50k --json").json();
    assert_eq!(report["threads"][0]["limit"], json!({"tokens": 50_000, "source": "set"}));
}

#[test]
fn gates_trip_on_avoidable_breaks_only_after_the_report_is_printed() {
    assert_eq!(pipe(stamped_loop(), "report -").status, Some(0));
    for (gate, reason) in
        [("--fail-on cache-break", "2 avoidable cache breaks"), ("--min-hit-rate 90%", "under 90")]
    {
        let line = format!("report - --json {gate}");
        assert_eq!(pipe(stable_loop(), &line).status, Some(0));
        let tripped = pipe(stamped_loop(), &line);
        assert_eq!(
            (tripped.status, tripped.stdout),
            (Some(1), pipe(stamped_loop(), "report - --json").text())
        );
        assert_matches(&tripped.stderr, reason);
    }
}

#[test]
fn prices_and_cache_rules_can_be_overridden() {
    let own = json!({"prices": {"claude-sonnet-4-6": {"input": 1e6, "output": 0, "cacheWrite": 0}}, "cache": {"ttl": 5}});
    let folder =
        Folder::with([("own.json", own.to_string()), ("typo.json", r#"{"cache": {"tll": 5}}"#.into())]);
    let report = folder
        .pipe(cached_loop(2, |_, _| {}, |_| Some((0, 2_500))), "report - --json --config own.json")
        .json();
    assert_eq!(report["totals"]["costUsd"].as_f64(), Some(6.0));
    assert_eq!(report["calls"][1]["cache"]["cause"], "expired");
    folder.pipe(stamped_loop(), "report - --config typo.json").assert_refused("unknown field `tll`");
    pipe(stamped_loop(), "report - --cache redis")
        .assert_refused(r#"no cache named "redis"; there are anthropic"#);
}

#[test]
fn saved_requests_show_what_the_log_leaves_out() {
    let mut log = ClaudeLog::with(json!({"sessionId": "abc"}));
    log.user([text("Go")]);
    log.assistant([text("Done")], 2_500);
    let request = json!({"model": log.model, "system": rules(), "messages": [{"role": "user", "content": [text("Go")]}]});
    let of_session =
        |id| merged(&request, json!({"metadata": {"user_id": json!({"session_id": id}).to_string()}}));
    let folder = Folder::with([
        ("abc.jsonl", log.to_string()),
        ("bodies/a.request.json", of_session("abc").to_string()),
        ("others/b.request.json", of_session("another").to_string()),
    ]);
    let system = |line| column(&folder.run(line).json()["calls"], "buckets")[0]["system"].as_i64().unwrap();
    assert_eq!(system("report abc.jsonl --json"), 0);
    assert!(system("report abc.jsonl --json --bodies bodies") > 1_500);
    folder.run("report abc.jsonl --bodies others").assert_refused("no .request.json file of this session");
}

#[test]
fn search_says_where_a_text_was_and_what_removed_it() {
    let found = pipe(session(), "search - 'fix it'").text();
    assert_matches(&found, "(?s)1 of 5 calls.*Call 4 .* removed before call 5 by a compaction");
    assert_snapshot!("search", found);
    assert_eq!(pipe(session(), "search - absent").text(), "The text is not in the log.\n");
    assert_lacks(&pipe(session(), "search - 'build red' --json").text(), "Why is");
    assert_matches(&pipe(session(), "search - 'build red' --json --text").text(), "Why is");
}
