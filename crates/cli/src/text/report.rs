//! A run's report.

use std::collections::BTreeSet;

use ctxscope_budget::Outlook;
use ctxscope_core::numbers::{about_dollars, dollars, percent, plural, tokens, word};
use ctxscope_core::{Basis, CallRef, Finding, ThreadKind};
use ctxscope_report::{
    CallReport, Item, Report, SkippedLine, Tasks, ThreadReport, ToolCost, ToolStatus, ToolsReport,
    TotalsReport,
};

use crate::terminal::Column::{Excerpt, Left, Right};
use crate::terminal::{
    WIDTH, bold, clip, dim, dimmed, more, printable, row, section, table, whole, wrap, wrap_at,
};
use crate::text::bars::{bucket_table, stack};
use crate::text::cache;

const CHART_ROWS: usize = 16;
const LIST_ROWS: usize = 10;
const THREAD_ROWS: usize = 40;
/// Of a chart's line: what its numbers and its remark take.
const BESIDE_BARS: usize = 38;

fn title(name: &str, format: &str, models: &[String]) -> Vec<String> {
    let facts: Vec<&str> = [format].into_iter().chain(models.iter().map(String::as_str)).collect();
    vec![format!("{}  {}", bold(printable(name)), dim(facts.join(" · "))), String::new()]
}

fn cost(usd: Option<f64>, is_lower_bound: bool) -> String {
    usd.map_or("no price".into(), |usd| dollars(usd, is_lower_bound))
}

pub fn totals(name: &str, TotalsReport { format, totals, .. }: &TotalsReport) -> Vec<String> {
    let rows = vec![
        row!["Calls", whole(totals.calls)],
        row!["Billed input tokens", whole(totals.input_tokens)],
        row!["  read from the cache", whole(totals.cache_read_tokens)],
        row!["  written to the cache", whole(totals.cache_write_tokens)],
        row!["Logged output tokens", whole(totals.output_tokens)],
        row!["Compactions", whole(totals.compactions)],
        row!["At API list prices", cost(totals.cost_usd, totals.unpriced_calls > 0)],
    ];
    [title(name, format, &[]), table(rows, &[Left, Right])].concat()
}

pub fn lines(name: &str, report: &Report) -> Vec<String> {
    let caveats =
        [section("Skipped", "", skipped(&report.skipped)), section("Notes", "", notes(report))].concat();
    let Some((main, others)) = report.threads.split_first().filter(|_| report.headline.totals.calls > 0)
    else {
        return [title(name, &report.format, &[]), vec!["  The log holds no model call.".into()], caveats]
            .concat();
    };
    let calls: Vec<&CallReport> = report.calls.iter().filter(|call| call.thread == main.id).collect();
    let final_window =
        calls.last().map(|last| bucket_table(&last.buckets, main.headline.final_window.tokens, last.basis));
    let tools_aside = if report.tools.definitions_logged {
        ""
    } else {
        "the log has no definitions, so unused tools cannot be seen"
    };
    let has_conversations = report.threads.iter().any(|thread| thread.kind == ThreadKind::Conversation);
    let others_title = if has_conversations { "Other conversations" } else { "Other threads" };
    let legend = if report.headline.basis == Basis::Exact { "" } else { "~ marks an estimate. " };
    [
        title(name, &report.format, &main.models),
        table(headline(report, main), &[Left, Left]),
        section("What to change", "", (1..).zip(&report.findings).flat_map(finding).collect()),
        report.cache.iter().flat_map(cache::sections).collect(),
        section("The window, call by call", "", chart(&calls, main)),
        section("What fills the final window", "", final_window.unwrap_or_default()),
        section("Not in log", "", gap(main)),
        section("Costliest items", "tokens × calls carried", items(report)),
        section("Tools", tools_aside, tools(&report.tools, report.headline.basis)),
        section(others_title, "open one with --thread ID --call N", threads(others)),
        caveats,
        vec![
            String::new(),
            dim(format!("{legend}Add --call N for one call's blocks, or use `ctxscope view`.")),
        ],
    ]
    .concat()
}

fn notes(report: &Report) -> Vec<String> {
    let mut notes = report.notes.clone();
    if !report.unknown_records.is_empty() {
        let records: Vec<String> =
            report.unknown_records.iter().map(|(kind, count)| format!("{kind} ×{count}")).collect();
        notes.push(format!("Records left out: {}.", records.join(", ")));
    }
    notes.iter().flat_map(|note| wrap(note)).collect()
}

pub fn skipped(lines: &[SkippedLine]) -> Vec<String> {
    let line = |SkippedLine { file, line, reason }: &SkippedLine| {
        format!("  {}, line {line}: {reason}", printable(file))
    };
    lines.iter().take(LIST_ROWS).map(line).chain(more(lines.len(), LIST_ROWS, "")).collect()
}

fn headline(report: &Report, main: &ThreadReport) -> Vec<Vec<String>> {
    let run = &report.headline;
    let mut calls = bold(whole(run.totals.calls));
    if !report.subagents.is_empty() {
        let files = plural(report.subagents.len(), "sub-agent file");
        calls += &format!(": {} in this file, the rest in {files}", whole(report.totals.calls));
    }
    let mut input = format!(
        "{} tokens {}",
        bold(run.input),
        if run.input.basis == Basis::Billed { "billed" } else { "counted" }
    );
    if let Some(times) = run.times_final_window {
        input += &format!(": {times:.1}× the final window of {}", run.final_window);
    }
    let mut rows = vec![row!["Calls", calls], row!["Input", input]];
    if let Some(share) = run.cache_share {
        rows.push(row!["Cache", format!("{} of the input was read from it", bold(percent(share)))]);
    }
    if let Some(usd) = run.totals.cost_usd {
        rows.push(row![
            "Cost",
            format!("{} at API list prices", bold(dollars(usd, run.cost_is_lower_bound)))
        ]);
    }
    if let Some(cache) = &report.cache
        && let Some(uncached) = cache.uncached_usd.filter(|&usd| usd > 0.0)
    {
        let (uncached, ideal) =
            (dollars(uncached, run.cost_is_lower_bound), about_dollars(cache.ideal_usd.unwrap_or(0.0)));
        rows.push(row!["", format!("{uncached} with no caching; {ideal} with no avoidable break")]);
    }
    if let Some(tasks) = &report.tasks {
        rows.push(row!["Tasks", task_line(tasks, run.cost_is_lower_bound)]);
    }
    let mut peak = format!("{} tokens", bold(run.peak_window));
    if let (Some(limit), Some(share)) = (main.limit, main.peak_share)
        && main.headline.peak_window.tokens == run.peak_window.tokens
    {
        peak += &format!(", {} of {} ({})", percent(share), whole(limit.tokens), word(limit.source));
    }
    rows.push(row!["Peak", peak]);
    if let (Some(outlook), Some(thresholds)) = (main.outlook, main.thresholds) {
        rows.push(row!["Headroom", headroom(outlook, thresholds.compact, run.final_window.basis)]);
    }
    rows
}

fn task_line(tasks: &Tasks, is_lower_bound: bool) -> String {
    let cost = tasks.cost_usd_each.map(|usd| dollars(usd, is_lower_bound));
    let each: Vec<String> =
        cost.into_iter().chain(tasks.input_each.map(|input| format!("{input} input tokens"))).collect();
    let completed = format!("{} of {} completed", bold(whole(tasks.completed)), whole(tasks.attempted));
    if each.is_empty() { completed } else { format!("{completed}, at {} each", each.join(" and ")) }
}

fn headroom(outlook: Outlook, threshold: u64, basis: Basis) -> String {
    let size = tokens(outlook.headroom.abs(), basis.min(Basis::Estimated));
    let side = if outlook.headroom < 0 { "over" } else { "below" };
    let mut line = format!("{size} {side} the compaction threshold of {}", whole(threshold));
    if let Some(calls) = outlook.calls_left.filter(|_| outlook.headroom > 0) {
        line += &format!(", about {} at the present growth", plural(calls as usize, "call"));
    }
    line
}

fn finding((number, finding): (usize, &Finding)) -> Vec<String> {
    const INDENT: &str = "     ";
    let Finding { worth, reason, fix, .. } = finding;
    let opening = if worth.is_empty() { String::new() } else { format!("{worth}: ") };
    let mut lines = wrap_at(&format!("{opening}{reason} {fix}"), INDENT);
    lines[0] = format!("  {number}. {}{}", bold(worth), &lines[0][INDENT.len() + worth.len()..]);
    let mut calls: Vec<String> = Vec::new();
    for call in finding.evidence.iter().map(|clue| clue.call.to_string()) {
        if !calls.contains(&call) {
            calls.push(call);
        }
    }
    if !calls.is_empty() {
        lines.extend(dimmed(wrap_at(&format!("See --call {}", calls.join(", ")), INDENT)));
    }
    lines
}

/// Evenly spaced calls, and those on either side of each compaction if there are few.
fn chart(calls: &[&CallReport], thread: &ThreadReport) -> Vec<String> {
    if calls.len() < 2 {
        return Vec::new();
    }
    let steps = CHART_ROWS.min(calls.len()) - 1;
    let spaced = |step: usize| 1 + (step as f64 * (calls.len() - 1) as f64 / steps as f64).round() as usize;
    let mut numbers: BTreeSet<usize> = (0..=steps).map(spaced).collect();
    let marked = if thread.compactions.len() <= CHART_ROWS / 4 { &thread.compactions[..] } else { &[] };
    for compaction in marked {
        numbers.extend([compaction.before_call, (compaction.before_call - 1).max(1)]);
    }
    let row = |number: usize| {
        let call = calls[number - 1];
        let billed = call.usage.map(|usage| usage.input_tokens).filter(|&billed| billed > 0);
        let remark = match marked.iter().find(|compaction| compaction.before_call == number) {
            Some(compaction) if compaction.micro => dim(" ← results cleared"),
            Some(_) => dim(" ← compacted"),
            None => String::new(),
        };
        let bars = stack(&call.buckets, thread.headline.peak_window.tokens, *WIDTH - BESIDE_BARS);
        row![dim(number), billed.map_or(tokens(call.counted, call.basis), whole), bars + &remark]
    };
    let mut lines = table(numbers.into_iter().map(row).collect(), &[Right, Right, Left]);
    if marked.len() < thread.compactions.len() {
        lines.push(dim(format!("  with {} along the way", plural(thread.compactions.len(), "compaction"))));
    }
    lines
}

fn gap(thread: &ThreadReport) -> Vec<String> {
    let Some(gap) = &thread.not_in_log else { return Vec::new() };
    let [fixed, growth] = [gap.fixed, gap.growth].map(|size| tokens(size, thread.headline.basis));
    [vec![format!("  {fixed} fixed, and {growth} unexplained by the last call.")], dimmed(wrap(&gap.advice))]
        .concat()
}

fn items(report: &Report) -> Vec<String> {
    let size = |number| tokens(number, report.headline.basis);
    let row = |item: &Item| {
        let origin = if item.first_call.thread == CallRef::MAIN_THREAD {
            String::new()
        } else {
            format!("[from call {}] ", item.first_call)
        };
        row![
            size(item.carried_tokens),
            percent(item.share),
            dim(format!("{} × {}", size(item.tokens), whole(item.calls))),
            clip(&item.label, 26),
            origin + item.excerpt.as_deref().unwrap_or_default(),
        ]
    };
    table(report.items.iter().take(LIST_ROWS).map(row).collect(), &[Right, Right, Right, Left, Excerpt])
}

fn tools(report: &ToolsReport, basis: Basis) -> Vec<String> {
    if report.tools.is_empty() {
        return Vec::new();
    }
    let size = |number| tokens(number, basis);
    let cost_row = |name: &str, cost: &ToolCost, remark: &str| {
        let definition = cost.definition_tokens.map_or("–".into(), size);
        row![
            clip(name, 34),
            whole(cost.uses),
            definition,
            size(cost.traffic_tokens),
            size(cost.carried_tokens),
            remark
        ]
    };
    let mut rows = vec![dimmed(row!["", "uses", "definition", "calls + results", "carried"])];
    for tool in report.tools.iter().take(LIST_ROWS) {
        let remark = match tool.status {
            ToolStatus::Used => "",
            ToolStatus::NeverUsed => "never used",
            ToolStatus::Missing => "does not exist",
        };
        rows.push(cost_row(&tool.name, &tool.cost, remark));
    }
    if report.tools.len() > LIST_ROWS {
        rows.push(row![dim(format!("and {} more", whole(report.tools.len() - LIST_ROWS)))]);
    }
    if report.scaffolding_tokens != 0 {
        rows.push(row![
            "Fixed scaffolding",
            "",
            size(report.scaffolding_tokens),
            "",
            size(report.scaffolding_carried_tokens)
        ]);
    }
    for server in &report.servers {
        let remark = if server.never_used > 0 {
            format!("{} of {} never used", server.never_used, server.tools)
        } else {
            String::new()
        };
        rows.push(cost_row(&format!("MCP server {}", server.name), &server.cost, &remark));
    }
    table(rows, &[Left, Right, Right, Right, Right, Left])
}

fn threads(threads: &[ThreadReport]) -> Vec<String> {
    let row = |thread: &ThreadReport| {
        let role =
            if thread.kind == ThreadKind::Branch { Some("rewound".into()) } else { thread.role.clone() };
        let start =
            thread.started_by.as_ref().map(|call| format!("from call {} of {}", call.number, call.thread));
        let headline = &thread.headline;
        row![
            thread.id,
            plural(headline.totals.calls as usize, "call"),
            headline.input,
            cost(headline.totals.cost_usd, headline.cost_is_lower_bound),
            role.into_iter().chain(start).collect::<Vec<_>>().join(", "),
        ]
    };
    let listed =
        table(threads.iter().take(THREAD_ROWS).map(row).collect(), &[Left, Right, Right, Right, Excerpt]);
    [listed, more(threads.len(), THREAD_ROWS, "")].concat()
}
