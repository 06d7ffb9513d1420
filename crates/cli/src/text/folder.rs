//! Many runs.

use ctxscope_core::Basis;
use ctxscope_core::numbers::{about_dollars, dollars, percent, plural, tokens};
use ctxscope_import::EXPECTED_FORMATS;
use ctxscope_report::{CauseRow, FolderReport, RunRow, ToolRow, Totals};

use crate::terminal::Column::{Left, Right};
use crate::terminal::{bold, clip, dim, dimmed, more, printable, row, section, table, whole, wrap};
use crate::text::cells::about_if_any;

const RUNS_LISTED: usize = 25;
const LIST_ROWS: usize = 8;
const IN_JSON: &str = "; --json lists all";

fn cost(totals: &Totals, is_lower_bound: bool) -> String {
    totals.cost_usd.map_or("–".into(), |usd| dollars(usd, is_lower_bound || totals.unpriced_calls > 0))
}

fn is_lower_bound(run: &RunRow) -> bool {
    run.headline.as_ref().is_some_and(|headline| headline.cost_is_lower_bound)
}

pub fn lines(name: &str, report: &FolderReport) -> Vec<String> {
    let cause_row = |cause: &CauseRow| {
        let lost = format!("{} tokens", tokens(cause.lost_tokens, Basis::Estimated));
        row![about_if_any(cause.lost_usd), lost, plural(cause.breaks as usize, "call"), cause.title]
    };
    let tool_row = |tool: &ToolRow| {
        row![
            tokens(tool.carried_tokens, Basis::Estimated),
            plural(tool.runs as usize, "run"),
            clip(&tool.name, 50)
        ]
    };
    let causes =
        table(report.causes.iter().take(LIST_ROWS).map(cause_row).collect(), &[Right, Right, Right, Left]);
    let tools = table(report.tools.iter().take(LIST_ROWS).map(tool_row).collect(), &[Right, Right, Left]);
    [
        vec![format!("{}  {}", bold(printable(name)), dim(plural(report.runs.len(), "run"))), String::new()],
        summary(report),
        section("Runs", "", runs(&report.runs)),
        section("Avoidable cache breaks", "", causes),
        section("Costliest tools", "tokens × calls carried", tools),
        section("Not read", "", problems(report)),
    ]
    .concat()
}

fn summary(report: &FolderReport) -> Vec<String> {
    let totals = &report.totals;
    let mut calls = bold(whole(totals.calls));
    if report.repeated_calls > 0 {
        calls += &format!(
            ", and {} repeated by a resume or a fork, which count once",
            whole(report.repeated_calls)
        );
    }
    let input = format!(
        "{} tokens billed, {} of them read from the cache",
        bold(whole(totals.input_tokens)),
        whole(totals.cache_read_tokens)
    );
    let mut price =
        format!("{} at API list prices", bold(cost(totals, report.runs.iter().any(is_lower_bound))));
    if let Some(waste) = report.waste_usd.filter(|&usd| usd > 0.0) {
        price += &format!("; the runs' findings would save {}", about_dollars(waste));
    }
    table(vec![row!["Calls", calls], row!["Input", input], row!["Cost", price]], &[Left, Left])
}

fn runs(runs: &[RunRow]) -> Vec<String> {
    let is_counted = runs.iter().any(|run| run.headline.is_some());
    let mut rows = vec![dimmed(row!["cost", "waste", "peak", "hits", "calls", "last call", "run"])];
    rows.extend(runs.iter().take(RUNS_LISTED).map(run_row));
    let mut columns = vec![Right, Right, Right, Right, Right, Left, Left];
    if !is_counted {
        columns.drain(1..4);
        for row in &mut rows {
            row.drain(1..4);
        }
    }
    [table(rows, &columns), more(runs.len(), RUNS_LISTED, IN_JSON)].concat()
}

fn run_row(run: &RunRow) -> Vec<String> {
    let is_simulated = run.headline.as_ref().is_some_and(|headline| headline.cache_share.is_none());
    row![
        cost(&run.totals, is_lower_bound(run)),
        about_if_any(run.waste_usd),
        run.headline.as_ref().map(|headline| headline.peak_window.to_string()).unwrap_or_default(),
        run.hit_rate
            .map(|rate| format!("{}{}", if is_simulated { "~" } else { "" }, percent(rate)))
            .unwrap_or_default(),
        whole(run.totals.calls),
        run.time.as_deref().and_then(|time| time.get(..10)).unwrap_or_default(),
        printable(&run.name).replace('\n', " "),
    ]
}

fn problems(report: &FolderReport) -> Vec<String> {
    // The list of formats would be repeated for every file.
    let advice = format!(" {EXPECTED_FORMATS}.");
    let mut problems: Vec<String> =
        report.unreadable.iter().map(|problem| problem.trim_end_matches(&advice).into()).collect();
    for run in report.runs.iter().filter(|run| run.skipped_lines > 0) {
        problems.push(format!(
            "{}: {} skipped; the rest was read.",
            run.name,
            plural(run.skipped_lines, "line")
        ));
    }
    let listed = problems.iter().take(LIST_ROWS).flat_map(|problem| wrap(problem));
    listed.chain(more(problems.len(), LIST_ROWS, IN_JSON)).collect()
}
