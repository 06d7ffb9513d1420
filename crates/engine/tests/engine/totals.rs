//! Totals that are read without the content are those of the whole reading.

use std::path::Path;

use ctxscope_core::Config;
use ctxscope_engine::{Depth, Files, Log};
use ctxscope_fixtures::{
    Seeded, cached_loop, codex, folder_with, projects, samples, session, session_agent, session_files,
    shared, wire_log,
};
use ctxscope_report::{Report, TotalsReport};

use crate::open::{file, folder_report, open_files, report_of};

#[track_caller]
pub fn assert_same_totals(files: Files, whole: &Report, name: &str) {
    let expected =
        TotalsReport { format: whole.format.clone(), totals: whole.totals, skipped: whole.skipped.clone() };
    assert_eq!(Log::totals(files, &Config::default()).unwrap(), expected, "{name}");
}

#[track_caller]
fn assert_same_rows(folder: &Path) {
    let [quick, whole] = [Depth::Totals, Depth::Whole].map(|depth| {
        let runs = folder_report(folder, depth).runs;
        Vec::from_iter(runs.into_iter().map(|run| (run.name, run.model, run.time, run.totals)))
    });
    assert!(!whole.is_empty());
    assert_eq!(quick, whole);
}

#[test]
fn of_every_fixture() {
    let mut logs = Vec::from_iter(samples::all().iter().map(samples::Sample::saved));
    logs.extend(codex::tool_loops());
    logs.extend([
        codex::compacted_and_rolled_back(),
        session().to_string(),
        session_agent().to_string(),
        wire_log(),
        cached_loop(4, |_, _| {}, |index| Some((2_000 * index as u64, 100))),
    ]);
    for log in logs {
        let files = Files(vec![file(&log)]);
        assert_same_totals(files.clone(), &report_of(&open_files(files)), &log);
    }
}

#[test]
fn of_folders() {
    assert_same_rows(folder_with(session_files()).path());
    assert_same_rows(folder_with(projects()).path());
}

#[test]
fn of_sessions_whose_lines_are_lost_repeated_cut_or_joined() {
    let (mut random, session) = (Seeded::new(7), session().to_string());
    let mut damage = |line: &str| match random.below(14) {
        0 => String::new(),
        1 => format!("{line}\n{line}\n"),
        2 => format!("{}\n", &line[..random.below(line.len())]),
        3 => format!("{line}{line}\n"),
        _ => format!("{line}\n"),
    };
    let copies = (0..40).map(|copy| {
        let damaged: String = session.lines().map(&mut damage).collect();
        (format!("{copy}/log.jsonl"), damaged.replace("\"msg", &format!("\"msg{copy}")))
    });
    assert_same_rows(folder_with(copies).path());
}

#[test]
fn of_real_sessions() {
    let Some(sessions) = shared("corpus/claude-code") else { return };
    assert_same_rows(&sessions);
}
