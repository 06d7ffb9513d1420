//! What is made to be passed on: `export`'s tables, and `report`'s page and chart.

use std::collections::HashMap;

use ctxscope_core::Bucket;
use ctxscope_core::numbers::word;
use ctxscope_fixtures::{ClaudeLog, SECRET, projects, text, tool_result, tool_use};
use insta::assert_snapshot;
use serde_json::json;

use crate::program::{Folder, assert_lacks, assert_matches, column};

/// It fails on a row that has more or fewer cells than the header.
fn rows(table: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(table.as_bytes()).deserialize().collect::<Result<_, _>>().unwrap()
}

#[test]
fn an_export_has_a_row_for_each_call_and_block_and_none_of_the_text() {
    let folder = Folder::with(projects());
    let report = folder.run("report . --json").json();
    assert_snapshot!("written", folder.run("export . --out rows").text().replace('\\', "/"));
    let (calls, blocks) = (folder.read("rows/calls.csv"), folder.read("rows/blocks.csv"));

    let mut input = 0;
    for call in rows(&calls) {
        let number = |name: &str| call[name].parse::<i64>().unwrap();
        assert_eq!(
            Bucket::ALL.map(|bucket| number(&word(bucket))).iter().sum::<i64>(),
            number("inputTokens")
        );
        assert!(column(&report["runs"], "id").contains(&json!(call["run"])));
        input += number("inputTokens");
    }
    assert_eq!(report["totals"]["calls"], calls.matches("\r\n").count() - 1);
    assert_eq!(report["totals"]["inputTokens"], input);
    assert_matches(&blocks, r"toolResults,Bash result,Bash,estimated,\d+,3,");
    assert_lacks(&(calls + &blocks), r"build|\.env|app/|session|mat\b");
}

#[test]
fn an_export_says_what_it_wrote_and_what_it_could_not_read() {
    let mut written = Folder::with(projects()).run("export . --json").json();
    assert_matches(
        &written["files"].take().to_string(),
        "ctxscope-export.*calls.csv.*ctxscope-export.*blocks.csv",
    );
    assert_matches(&written["unreadable"].take().to_string(), "other/broken.jsonl");
    assert_eq!(written, json!({"runs": 4, "calls": 11, "files": null, "unreadable": null}));
}

#[test]
fn text_that_is_shared_stays_text_and_by_default_is_not_shared_at_all() {
    let mut log = ClaudeLog::default();
    log.user(format!("=cmd|' /C calc'!A0 <script>alert(1)</script>\x1b[2J token={SECRET}"));
    log.assistant([tool_use("t", r#"=1+1"><img src=x>"#, json!({"path": "/home/private/plans.txt"}))], 9_000);
    log.user([tool_result("t", "Confidential. ".repeat(9_000))]);
    log.assistant([text("Done.")], 50_000);
    let folder = Folder::with([("secret-project.jsonl", log.to_string())]);

    let said = folder.run("report secret-project.jsonl --html report.html --image chart.svg").text();
    assert_eq!(said, "Wrote report.html.\nWrote chart.svg.\n");
    let plain = folder.read("report.html");
    assert_matches(&plain, "What to change.*over 8,000 tokens(?s:.*)<svg(?s:.*)Costliest items");
    assert!(plain.contains(&folder.read("chart.svg")));
    assert_lacks(&plain, "Confidential|plans|private|calc|secret-project|<img|<script");

    folder.run("report secret-project.jsonl --html report.html --text").text();
    folder.run("export secret-project.jsonl --out . --text").text();
    let (full, blocks) = (folder.read("report.html"), folder.read("blocks.csv"));
    assert_matches(&full, "(?s)secret-project.*&lt;script&gt;");
    assert_lacks(&full, "<img|<script");
    assert_matches(&blocks, "(?s),\"?'=cmd.*not a tool's name");
    for cell in rows(&blocks).iter().flat_map(HashMap::values) {
        assert_lacks(cell, "^[=+@-]");
    }
    assert_lacks(&(full + &blocks), &format!("{SECRET}|\x1b"));
}
