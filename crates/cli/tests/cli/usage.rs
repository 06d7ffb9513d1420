//! Help, completions, mistakes, and a reader that leaves early.

use ctxscope_fixtures::wire_log;
use insta::assert_snapshot;

use crate::program::{Ended, Folder, assert_matches, run};
use crate::report::stamped_loop;

const COMMANDS: [&str; 13] = [
    "report",
    "search",
    "compare",
    "export",
    "count",
    "diff",
    "lint",
    "fit",
    "replay",
    "policies",
    "recall",
    "view",
    "completions",
];

fn help(line: &str) -> String {
    // Help is wrapped to this width where there is no terminal.
    Ended::from(Folder::empty().ctxscope(line).env("COLUMNS", "100").output().unwrap()).text()
}

#[test]
fn every_command_has_its_help() {
    let overview = help("--help");
    assert_eq!(help("help"), overview);
    for command in COMMANDS {
        assert_matches(&overview, &format!("(?m)^  {command} +[A-Z]"));
        assert_matches(&help(&format!("{command} --help")), &format!("Usage: ctxscope {command}"));
    }
    let each =
        COMMANDS.iter().filter(|&&command| command != "recall").map(|command| help(&format!("{command} -h")));
    let all = [overview].into_iter().chain(each).collect::<Vec<_>>().join("\n\n");
    assert_snapshot!("help", all);
}

#[test]
fn version_prints_the_number_alone() {
    assert_eq!(run("--version").text().trim_end(), env!("CARGO_PKG_VERSION"));
}

#[test]
fn completions_know_every_command_and_its_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = run(&format!("completions {shell}")).text();
        for word in COMMANDS.iter().chain(&["min-hit-rate", "fetch-tool"]) {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
    }
}

#[test]
fn bad_input_or_usage_exits_with_2_and_says_why() {
    let folder = Folder::with_session();
    folder.write("other.jsonl", wire_log());
    for (line, reason) in [
        ("", "Name a command"),
        ("reprot", "(?s)reprot.*report"),
        ("report", "(?s)required.*<PATH>"),
        ("report session.jsonl --jsno", "--jsno"),
        ("report absent", "no such file"),
        ("report session.jsonl --call 9", "main has calls 1 to 5"),
        ("report session.jsonl --limit lots", "--limit.* must be a whole number"),
        ("report session.jsonl --thread main", "--call"),
        ("report session.jsonl --totals --call 1", "--totals.*--call"),
        ("report session.jsonl --totals --fail-on cache-break", "--totals.*--fail-on"),
        ("report session.jsonl --min-hit-rate 80", "such as 0.8 or 80%"),
        ("report session.jsonl --image chart.png", "Name a .svg file"),
        ("report session.jsonl --config absent.json", "absent.json cannot be read"),
        ("report . --call 1", "holds 2 runs"),
        ("report . --sort size", "hit-rate"),
        ("search session.jsonl two words", "words"),
        ("count session.jsonl", "log, not a request body"),
        ("count .", "is a folder"),
        ("diff session.jsonl --calls 1", "two call numbers"),
        ("fit - --fetch-tool fetch", "--fetch-tool needs --state"),
        ("fit - --json --out -", "not both"),
        ("fit - --policy {", "--policy is not valid JSON"),
        ("replay session.jsonl --example", "--example"),
        ("completions cmd", "bash"),
    ] {
        folder.run(line).assert_refused(reason);
    }
    folder.pipe("hello\n", "report -").assert_refused("Expected an agent's transcript");
    folder.pipe(wire_log() + "{\"messages\": [\n", "count -").assert_refused("line 4: the JSON is cut off");
}

#[test]
fn a_closed_pipe_is_no_failure_and_a_gate_is_still_checked() {
    let folder = Folder::with([("log.jsonl", stamped_loop())]);
    let unread = |line| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Ended::from(folder.ctxscope(line).stdout(writer).output().unwrap())
    };
    for line in [
        "report log.jsonl",
        "report log.jsonl --html -",
        "count log.jsonl --json",
        "completions bash",
        "--help",
    ] {
        let ended = unread(line);
        assert_eq!((ended.status, &*ended.stderr), (Some(0), ""), "{line}");
    }
    assert_eq!(unread("report log.jsonl --fail-on cache-break").status, Some(1));
}
