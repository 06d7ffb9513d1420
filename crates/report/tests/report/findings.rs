//! The oracle for a saving is the same run, written again with the change made.

use ctxscope_core::FindingKind::{self, *};
use ctxscope_fixtures::{BilledLoop, Step, rules, small_steps, step, words};
use ctxscope_report::Report;
use serde_json::json;

use crate::examine::{Examined, count, examine};

fn run_with(agent: BilledLoop, steps: &[Step]) -> Examined {
    examine(agent.log(steps, count))
}

fn run(steps: &[Step]) -> Examined {
    run_with(BilledLoop::default(), steps)
}

/// Followed by `later` small ones.
fn steps(first: &[Step], later: usize) -> Vec<Step> {
    [first, &small_steps(later)].concat()
}

fn read(contents: &str) -> Step {
    step("Read", json!({ "path": "src/app.ts" }), contents)
}

fn file() -> String {
    words(1, 3_000)
}

fn kinds(report: &Report) -> Vec<FindingKind> {
    report.findings.iter().map(|finding| finding.kind).collect()
}

/// What the findings claim, as a share of what mending the run saves.
fn claimed_share(wasteful: &Report, mended: &Report) -> f64 {
    let claimed: f64 = wasteful.findings.iter().map(|finding| finding.saving_usd.unwrap()).sum();
    claimed / (wasteful.totals.cost_usd.unwrap() - mended.totals.cost_usd.unwrap())
}

#[track_caller]
fn assert_saves(kind: FindingKind, wasteful: &Examined, mended: &Examined) {
    assert_eq!([kinds(&wasteful.report), kinds(&mended.report)], [vec![kind], vec![]]);
    let share = claimed_share(&wasteful.report, &mended.report);
    assert!((share - 1.0).abs() < 0.05, "{share}");
}

#[test]
fn a_healthy_run_has_no_finding() {
    assert_eq!(kinds(&run(&steps(&[read(&file())], 8)).report), []);
}

#[test]
fn unused_tools_and_their_server_are_worth_what_leaving_them_out_saves() {
    let tools = [("mcp__crm__find", 1), ("mcp__crm__update", 2)].map(|(name, seed)| {
        json!({ "name": name, "description": words(seed, 600), "input_schema": { "type": "object" } })
    });
    let wasteful = run_with(BilledLoop { tools: tools.into(), ..BilledLoop::default() }, &small_steps(8));
    assert_saves(UnusedTools, &wasteful, &run(&small_steps(8)));
    let reason = &wasteful.report.findings[0].reason;
    assert!(reason.contains("MCP servers was used: crm"), "{reason}");
}

#[test]
fn a_file_that_is_read_again_unchanged_is_worth_the_second_copy_which_is_the_evidence() {
    let reading_again = |second: &str| run(&[steps(&[read(&file())], 2), steps(&[read(second)], 6)].concat());
    let wasteful = reading_again(&file());
    assert_saves(RepeatedReads, &wasteful, &reading_again("Unchanged."));
    let clue = &wasteful.report.findings[0].evidence[0];
    assert_eq!((clue.call.number, wasteful.block_text(clue.block.unwrap())), (5, file()));
}

#[test]
fn an_oversized_result_is_worth_all_but_its_start() {
    let printing = |size| run(&steps(&[step("Bash", json!({ "command": "make" }), " ok".repeat(size))], 6));
    assert_saves(OversizedResults, &printing(20_000), &printing(1_950));
}

#[test]
fn a_changed_prefix_is_worth_what_it_lost() {
    fn clock(index: usize) -> String {
        format!("It is 2026-11-01 10:0{index}:00. {}", rules())
    }
    let ticking = BilledLoop { system: clock, is_lost: |_| true, ..BilledLoop::default() };
    let stopped = BilledLoop { system: |_| clock(0), ..BilledLoop::default() };
    assert_saves(CacheBreaks, &run_with(ticking, &small_steps(6)), &run_with(stopped, &small_steps(6)));
}

#[test]
fn pauses_are_blamed_only_if_a_longer_lifetime_pays() {
    let pausing = |seconds| {
        run_with(BilledLoop { seconds, is_lost: |_| true, ..BilledLoop::default() }, &small_steps(6)).report
    };
    let paused = pausing(900);
    assert_eq!(kinds(&paused), [CheaperCaching]);
    assert!(paused.findings[0].reason.contains("expired in 6 pauses"), "{}", paused.findings[0].reason);
    let rare = pausing(9_000).findings.remove(0);
    assert_eq!((&*rare.fix, rare.evidence), ("Use: no caching.", vec![]));
}

#[test]
fn an_old_copy_of_a_changed_file_is_a_finding_only_if_clearing_it_pays_for_the_rewrite() {
    let editing = |between: &str, later| {
        let edit = step("Bash", json!({ "command": "edit" }), between);
        kinds(&run(&steps(&[read(&file()), edit, read(&words(2, 3_000))], later)).report)
    };
    assert_eq!(editing("Done.", 9), [SupersededReads]);
    assert_eq!(editing(&words(3, 3_000), 4), []);
}

#[test]
fn faults_that_overlap_do_not_claim_the_same_dollar() {
    let big = read(&" ok".repeat(20_000));
    let counting = BilledLoop {
        system: |index| format!("{index} {}", rules()),
        is_lost: |_| true,
        ..BilledLoop::default()
    };
    let faulty = run_with(counting, &steps(&[big.clone(), big], 5)).report;
    let mended = run(&steps(&[read(&" ok".repeat(1_950)), read("Unchanged.")], 5)).report;
    assert_eq!(kinds(&faulty), [CacheBreaks, RepeatedReads, OversizedResults]);
    let share = claimed_share(&faulty, &mended);
    assert!(share > 0.95 && share < 1.02, "{share}");
}

#[test]
fn many_results_that_differ_only_in_their_values_are_pointed_out() {
    let lookup = |index: u32| {
        let id = index + 10;
        let (plan, fee) = (id * 7, id * 13);
        let record = format!(
            "Customer {id} has the plan number {plan}, pays {fee} a month and lives at {id} Mill Road. "
        );
        step("lookup", json!({ "id": index }), record.repeat(8))
    };
    let report = run(&Vec::from_iter((0..14).map(lookup))).report;
    assert_eq!((kinds(&report), report.findings[0].saving_usd), (vec![LookAlikes], None));
}
