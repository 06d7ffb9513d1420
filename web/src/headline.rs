//! The run in a few figures, and what to keep in mind when reading them.

use ctxscope_core::report::{Report, thousands};
use ctxscope_core::{Basis, ThreadKind};
use ctxscope_ui::figures::{brief, cost, dollars, figure, limit_source, percent, plural};
use yew::prelude::*;

const SKIPPED_SHOWN: usize = 20;

pub fn headline(report: &Report) -> Html {
    let (run, main) = (&report.headline, &report.threads[0]);
    let subagents = report.threads[1..].iter().filter(|thread| thread.kind == ThreadKind::Subagent).count();
    let extras = [(subagents, "sub-agent"), (run.totals.compactions as usize, "compaction")];
    let extras: Vec<String> =
        extras.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| plural(*count, noun)).collect();
    let input = if run.input.basis == Basis::Billed { "Input billed" } else { "Input counted" };
    let times = run.times_final_window.map(|times| {
        let times = if times < 10.0 { format!("{times:.1}") } else { thousands(times.round() as i64) };
        format!("{times}× the final window of {}", figure(run.final_window))
    });
    let of_limit = main.limit.zip(main.peak_share).map(|(limit, share)| {
        format!("{} of {} ({})", percent(share), brief(limit.tokens as i64), limit_source(limit.source))
    });
    let (breaks, lost_usd) =
        report.cache.as_ref().map_or((0, None), |cache| (cache.avoidable_breaks, cache.lost_usd));
    let avoidable = lost_usd
        .filter(|&lost| lost > 0.0)
        .map(|lost| format!("; ~{} avoidable", dollars(lost, false)))
        .unwrap_or_default();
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
            </dl>
            for finding in &report.findings {
                <p class="finding">{ format!("{} {}", finding.reason, finding.fix) }</p>
            }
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

fn tile(name: &str, value: Option<String>, remark: String) -> Html {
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
