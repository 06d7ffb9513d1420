//! The run in a few figures, and what to keep in mind when reading them.

use ctxscope_core::numbers::thousands;
use ctxscope_core::{Basis, ThreadKind};
use ctxscope_report::{Report, Tasks};
use ctxscope_ui::figures::{brief, cost, dollars, figure, limit_source, percent, plural};
use yew::prelude::*;

const SKIPPED_SHOWN: usize = 20;

pub fn headline(report: &Report) -> Html {
    let (run, main) = (&report.headline, &report.threads[0]);
    let others = |kind| report.threads[1..].iter().filter(|thread| thread.kind == kind).count();
    let extras = [
        (others(ThreadKind::Conversation), "other conversation"),
        (others(ThreadKind::Subagent), "sub-agent"),
        (run.totals.compactions as usize, "compaction"),
    ];
    let extras: Vec<String> =
        extras.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| plural(*count, noun)).collect();
    let input = if run.input.basis == Basis::Billed { "Input billed" } else { "Input counted" };
    let times = run.times_final_window.map(|times| {
        let times = if times < 10.0 { format!("{times:.1}") } else { thousands(times.round() as i64) };
        format!("{times}× the final window of {}", figure(run.final_window))
    });
    let of_limit = main
        .limit
        .zip(main.peak_share)
        .filter(|_| main.headline.peak_window == run.peak_window)
        .map(|(limit, share)| {
            format!("{} of {} ({})", percent(share), brief(limit.tokens as i64), limit_source(limit.source))
        });
    let breaks = report.cache.as_ref().map_or(0, |cache| cache.avoidable_breaks);
    let saving: f64 = report.findings.iter().filter_map(|finding| finding.saving_usd).sum();
    let avoidable =
        if saving > 0.0 { format!("; ~{} avoidable", dollars(saving, false)) } else { String::new() };
    let no_usage = || "the log has no usage".to_owned();
    let simulated =
        report.cache.as_ref().and_then(|cache| cache.hit_rate).map(|rate| format!("~{}", percent(rate)));
    let breaks = plural(breaks as usize, "avoidable break");
    let cache_remark = match (run.cache_share, &simulated) {
        (Some(_), _) => format!("with {breaks}"),
        (None, Some(_)) => format!("simulated, with {breaks}"),
        (None, None) => no_usage(),
    };
    let unpriced =
        if run.cache_share.is_some() { "no price is known for this model".into() } else { no_usage() };
    html! {
        <>
            <dl class="tiles">
                { tile("Calls", Some(thousands(run.totals.calls as i64)), if extras.is_empty() { main.models.join(", ") } else { format!("with {}", extras.join(" and ")) }) }
                { tile(input, Some(figure(run.input)), times.unwrap_or_default()) }
                { tile("Read from cache", run.cache_share.map(percent).or(simulated), cache_remark) }
                { tile("Peak window", Some(figure(run.peak_window)), of_limit.unwrap_or("tokens".into())) }
                { tile("Cost", cost(run), cost(run).map_or(unpriced, |_| format!("at API list prices{avoidable}"))) }
                { report.tasks.as_ref().map(|tasks| task_tile(tasks, run.cost_is_lower_bound)) }
            </dl>
            if !report.skipped.is_empty() {
                <details class="finding skipped">
                    <summary>{ format!("{} could not be read; the rest is shown", plural(report.skipped.len(), "line")) }</summary>
                    <ul>
                        for line in report.skipped.iter().take(SKIPPED_SHOWN) {
                            <li>{ format!("{}, line {}: {}", line.file, line.line, line.reason) }</li>
                        }
                    </ul>
                </details>
            }
        </>
    }
}

fn task_tile(tasks: &Tasks, is_lower_bound: bool) -> Html {
    let each = tasks.cost_usd_each.map(|usd| dollars(usd, is_lower_bound));
    let unit = if each.is_some() { "" } else { "input tokens; " };
    let remark = format!(
        "{unit}{} of {} completed",
        thousands(tasks.completed as i64),
        thousands(tasks.attempted as i64)
    );
    tile("Per completed task", each.or(tasks.input_each.map(figure)), remark)
}

pub fn tile(name: &str, value: Option<String>, remark: String) -> Html {
    html! {
        <div class="card">
            <dt>{ name }</dt>
            <dd class="value">{ value.unwrap_or("–".into()) }</dd>
            <dd class="muted">{ remark }</dd>
        </div>
    }
}

pub fn caveats(report: &Report) -> Html {
    let unknown: Vec<String> =
        report.unknown_records.iter().map(|(name, count)| format!("{name} ×{count}")).collect();
    html! {
        <footer class="muted">
            if report.headline.basis != Basis::Exact {
                <p>{ "~ marks an estimate and ≥ a lower bound. Other figures are as billed or logged." }</p>
            }
            if report.headline.cost_is_lower_bound && report.headline.totals.cost_usd.is_some() {
                <p>{ "The cost is a lower bound: some calls have no price, or the log records less output than it shows." }</p>
            }
            for note in &report.notes {
                <p>{ note }</p>
            }
            if !unknown.is_empty() {
                <p>{ format!("Records left out: {}.", unknown.join(", ")) }</p>
            }
        </footer>
    }
}
