//! `report` on a folder, and `compare`.

use ctxscope_fixtures::{projects, session, wire_log};
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::program::{Folder, assert_matches, column};

#[test]
fn a_folders_runs_are_ranked_repeated_calls_count_once_and_bad_files_are_named() {
    let folder = Folder::with(projects());
    let report = folder.run("report . --json").json();
    let (runs, totals) = (&report["runs"], &report["totals"]);
    assert_eq!(column(runs, "name")[..2], ["app/again.jsonl", "app/session.jsonl"]);
    assert_eq!(column(runs, "repeatedCalls"), [5, 0, 0, 0]);
    assert_eq!([&runs[0]["totals"]["calls"], &runs[1]["totals"]["calls"]], [1, 6]);
    assert_eq!([&totals["calls"], &totals["inputTokens"], &totals["compactions"]], [11, 428_400, 1]);
    let costs: f64 = column(runs, "totals").iter().filter_map(|totals| totals["costUsd"].as_f64()).sum();
    assert!((totals["costUsd"].as_f64().unwrap() - costs).abs() < 1e-8);
    assert_matches(
        &report["unreadable"].to_string(),
        r#"^\["other/broken.jsonl: line 1: not valid JSON[^"]*"\]$"#,
    );
    assert_eq!((&report["tools"][0]["name"], &report["tools"][0]["runs"]), (&json!("Bash"), &json!(2)));

    let only_totals = folder.run("report . --json --totals");
    assert_matches(&only_totals.stderr, "^Not read: other/broken.jsonl");
    assert_eq!(only_totals.json(), json!({"format": "folder", "totals": totals}));
}

#[test]
fn the_text_of_a_folder() {
    let folder = Folder::with(projects());
    let by_calls = folder.run("report . --sort calls").text();
    assert_matches(&by_calls, "(?s)4 runs.*5 repeated.*session.jsonl.*again.jsonl.*Not read");
    assert_snapshot!("runs", folder.run("report .").text());
    assert_snapshot!("totals", folder.run("report . --totals").text());
}

#[cfg(unix)]
#[test]
fn a_dangling_link_is_named_and_a_link_to_a_folder_is_not_entered() {
    let folder = Folder::with(projects());
    std::os::unix::fs::symlink("gone", folder.path("dangling.jsonl")).unwrap();
    std::os::unix::fs::symlink(".", folder.path("loop")).unwrap();
    let report = folder.run("report . --json").json();
    assert_eq!(column(&report["runs"], "name").len(), 4);
    let [dangling, broken] = &report["unreadable"].as_array().unwrap()[..] else {
        panic!("{}", report["unreadable"])
    };
    assert_matches(dangling.as_str().unwrap(), "dangling.jsonl cannot be read");
    assert_matches(broken.as_str().unwrap(), "^other/broken.jsonl");
}

#[test]
fn whether_a_file_is_listed_as_unread_does_not_depend_on_the_words_of_its_error() {
    let folder = Folder::with([
        ("a.jsonl", session().to_string()),
        ("b.jsonl", wire_log()),
        // An error starts with its file's name, so these put the wrong words in it.
        ("the JSON is not in a known format.json", r#"{"messages": [{"role": "user", "cont"#.into()),
        ("the JSON is cut off, or cannot be read.json", r#"{"name": "no log"}"#.into()),
    ]);
    let unreadable: Vec<Value> =
        serde_json::from_value(folder.run("report . --json").json()["unreadable"].take()).unwrap();
    assert_eq!(unreadable.len(), 1, "{unreadable:?}");
    assert_matches(unreadable[0].as_str().unwrap(), "^the JSON is not in a known format.json: .*cut off");
}

#[test]
fn two_runs_are_set_side_by_side() {
    let folder = Folder::with(projects());
    let line = "compare app/session.jsonl other/traffic.har";
    let calls = folder.run(&format!("{line} --json")).json()["figures"][0].take();
    assert_eq!(
        (&calls["label"], &calls["texts"], &calls["change"]),
        (&json!("Calls"), &json!(["6", "2"]), &json!("−67%"))
    );
    assert_eq!([0, 1].map(|run| calls["values"][run].as_f64()), [Some(6.0), Some(2.0)]);
    let text = folder.run(line).text();
    assert_matches(&text, r"Tool results, in the mean call +~[\d,]+ +~\d+");
    assert_snapshot!("compare", text);
}
