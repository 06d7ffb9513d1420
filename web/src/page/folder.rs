//! Many runs: a table that fills in as they are read, what they have in common, and any two side by side.

use ctxscope_core::Basis;
use ctxscope_core::numbers::thousands;
use ctxscope_report::{FolderReport, RunOrder, RunRow, Totals, side_by_side};
use ctxscope_ui::Shared;
use ctxscope_ui::controls::Dialog;
use ctxscope_ui::figures::{brief, dollars, figure, percent, plural, tokens};
use ctxscope_web::protocol::{Command, Folder};
use yew::prelude::*;

use crate::engine;
use crate::headline::tile;
use crate::table::table;

const FIRST_ROWS: usize = 100;
const LIST_ROWS: usize = 10;
const COLUMNS: [(&str, RunOrder); 6] = [
    ("Last call", RunOrder::Time),
    ("Calls", RunOrder::Calls),
    ("Peak window", RunOrder::Peak),
    ("Hit rate", RunOrder::HitRate),
    ("Waste", RunOrder::Waste),
    ("Cost", RunOrder::Cost),
];

#[derive(PartialEq, Properties)]
pub struct Props {
    pub folder: Shared<Folder>,
    pub is_shown: bool,
}

fn about(usd: Option<f64>) -> Option<String> {
    usd.filter(|&usd| usd > 0.0).map(|usd| format!("~{}", dollars(usd, false)))
}

fn cost<'a>(totals: &Totals, mut runs: impl Iterator<Item = &'a RunRow>) -> Option<String> {
    let is_lower_bound =
        runs.any(|run| run.headline.as_ref().is_some_and(|headline| headline.cost_is_lower_bound));
    totals.cost_usd.map(|usd| dollars(usd, is_lower_bound))
}

#[component]
pub fn FolderView(Props { folder, is_shown }: &Props) -> Html {
    let (order, shown) = (use_state(|| (RunOrder::Cost, false)), use_state(|| FIRST_ROWS));
    // By name, which outlasts a new reading of the folder.
    let chosen = use_state(Vec::<String>::new);
    let status = html! {
        if folder.done < folder.found {
            <span class="muted" role="status">{ format!("Read {} of {}", thousands(folder.done as i64), thousands(folder.found as i64)) }</span>
            <progress aria-label="Progress" value={folder.done.to_string()} max={folder.found.to_string()} />
        } else {
            <span class="muted">{ "Tick two to compare them" }</span>
        }
    };
    let Some(report) = folder.report.as_ref().filter(|_| *is_shown) else {
        return html! { <section class="card folder" hidden={!is_shown}><div class="bar-row">{ status }</div></section> };
    };
    let (by, is_reversed) = *order;
    let mut runs: Vec<&RunRow> = report.runs.iter().collect();
    runs.sort_by(|a, b| if is_reversed { by.compare(b, a) } else { by.compare(a, b) });
    let ticked: Vec<&RunRow> =
        chosen.iter().filter_map(|name| runs.iter().copied().find(|run| run.name == *name)).collect();
    let heading = |(name, column): (&'static str, RunOrder)| {
        let (order, is_ascending) = (order.clone(), is_reversed != (by == RunOrder::HitRate));
        html! {
            <th scope="col" aria-sort={(by == column).then_some(if is_ascending { "ascending" } else { "descending" })}>
                <button class="link" onclick={move |_| order.set((column, by == column && !is_reversed))}>{ name }{ (by == column).then_some(if is_ascending { " ↑" } else { " ↓" }) }</button>
            </th>
        }
    };
    let row = |run: &&RunRow| {
        let (chosen, name, is_ticked) =
            (chosen.clone(), run.name.clone(), ticked.iter().any(|ticked| ticked.index == run.index));
        let others: Vec<String> = ticked
            .iter()
            .filter(|ticked| ticked.index != run.index)
            .map(|ticked| ticked.name.clone())
            .collect();
        run_row(
            run,
            is_ticked,
            Callback::from(move |_| {
                chosen.set(others.iter().cloned().chain((!is_ticked).then(|| name.clone())).collect())
            }),
        )
    };
    html! {
        <div class="folder">
            { headline(report) }
            <section class="card runs" aria-label="Runs">
                <div class="bar-row"><h2 class="spacer">{ "Runs" }</h2>{ status }</div>
                <div class="scroll">
                    <table>
                        <thead><tr><th scope="col">{ "Run" }</th>{ for COLUMNS.map(heading) }</tr></thead>
                        <tbody>{ for runs.iter().take(*shown).map(row) }</tbody>
                    </table>
                    if runs.len() > *shown {
                        <button class="link" onclick={{ let shown = shown.clone(); move |_| shown.set(*shown * 4) }}>{ format!("Show more of the other {}", thousands((runs.len() - *shown) as i64)) }</button>
                    }
                </div>
            </section>
            { in_common(report) }
            if let [a, b] = ticked[..] {
                { compared([a, b], Callback::from(move |_| chosen.set(Vec::new()))) }
            }
        </div>
    }
}

fn headline(report: &FolderReport) -> Html {
    let totals = &report.totals;
    let repeated = (report.repeated_calls > 0).then(|| {
        format!("{} repeated by resumes or forks count once", thousands(report.repeated_calls as i64))
    });
    let share = (totals.input_tokens > 0).then(|| {
        format!(
            "{} read from the cache",
            percent(totals.cache_read_tokens as f64 / totals.input_tokens as f64)
        )
    });
    html! {
        <>
            <dl class="tiles">
                { tile("Runs", Some(thousands(report.runs.len() as i64)), "with their sub-agents".into()) }
                { tile("Calls", Some(thousands(totals.calls as i64)), repeated.unwrap_or_default()) }
                { tile("Input billed", Some(thousands(totals.input_tokens as i64)), share.unwrap_or_default()) }
                { tile("Cost", cost(totals, report.runs.iter()), "at API list prices".into()) }
                { tile("Waste", about(report.waste_usd), "with no change of policy".into()) }
            </dl>
            if !report.unreadable.is_empty() {
                <details class="finding">
                    <summary>{ format!("{} could not be read", plural(report.unreadable.len(), "file")) }</summary>
                    { for report.unreadable.iter().take(FIRST_ROWS).map(|problem| html! { <p>{ problem }</p> }) }
                </details>
            }
        </>
    }
}

fn run_row(run: &RunRow, checked: bool, onchange: Callback<Event>) -> Html {
    let (index, (folder, name)) = (run.index, run.name.rsplit_once('/').unwrap_or(("", &run.name)));
    let remarks = [
        folder.rsplit('/').next().filter(|folder| !folder.is_empty()).map(str::to_owned),
        run.model.clone().or(Some(run.format.clone())),
        (run.repeated_calls > 0).then(|| format!("repeats {}", plural(run.repeated_calls as usize, "call"))),
        (run.skipped_lines > 0).then(|| format!("{} skipped", plural(run.skipped_lines, "line"))),
    ];
    let is_simulated = run.headline.as_ref().is_none_or(|headline| headline.cache_share.is_none());
    html! {
        <tr key={index}>
            <th scope="row">
                <div class="run">
                    <input type="checkbox" aria-label={format!("Compare {}", run.name)} {checked} {onchange} />
                    <div>
                        <button class="link" title={run.name.clone()} onclick={move |_| engine::send(Command::Run { index })}>{ name }</button>
                        <span class="muted below">{ remarks.into_iter().flatten().collect::<Vec<_>>().join(" · ") }</span>
                    </div>
                </div>
            </th>
            <td>{ run.time.as_deref().and_then(|time| time.get(..10)) }</td>
            <td>{ thousands(run.totals.calls as i64) }</td>
            <td>{ run.headline.as_ref().map(|headline| figure(headline.peak_window)) }</td>
            <td>{ run.hit_rate.map(|rate| format!("{}{}", if is_simulated { "~" } else { "" }, percent(rate))) }</td>
            <td>{ about(run.waste_usd) }</td>
            <td><strong>{ cost(&run.totals, std::iter::once(run)).unwrap_or("–".into()) }</strong></td>
        </tr>
    }
}

fn in_common(report: &FolderReport) -> Html {
    let causes = report.causes.iter().take(LIST_ROWS).map(|cause| html! {
        <tr><th scope="row">{ &cause.title }</th><td>{ thousands(cause.breaks as i64) }</td><td>{ format!("~{}", brief(cause.lost_tokens)) }</td><td><strong>{ about(cause.lost_usd) }</strong></td></tr>
    });
    let tools = report.tools.iter().take(LIST_ROWS).map(|tool| html! {
        <tr><th scope="row">{ &tool.name }</th><td>{ thousands(tool.runs as i64) }</td><td><strong>{ tokens(tool.carried_tokens, Basis::Estimated) }</strong></td></tr>
    });
    html! {
        <div class="columns">
            <section class="card">
                <h2>{ "Why the cache broke" }</h2>
                { table("causes", if report.causes.is_empty() { "No run has an avoidable break." } else { "Avoidable breaks, over all runs." }, &["Cause", "Calls", "Tokens lost", "Cost"], causes.collect()) }
            </section>
            <section class="card">
                <h2>{ "Costliest tools" }</h2>
                { table("tools", "Definitions, calls and results × the calls that carried them.", &["Tool", "Runs", "Input"], tools.collect()) }
            </section>
        </div>
    }
}

fn compared(runs: [&RunRow; 2], onclose: Callback<Event>) -> Html {
    let rows = side_by_side(runs).into_iter().map(|row| html! {
        <tr><th scope="row">{ row.label }</th>{ for row.texts.map(|text| html! { <td>{ text }</td> }) }<td><strong>{ row.change }</strong></td></tr>
    });
    let [a, b] = runs.map(|run| run.name.rsplit('/').next().unwrap_or_default());
    html! {
        <Dialog title="Side by side" aside={html! { <span class="spacer" /> }} {onclose}>
            <div class="scroll">{ table("compared", "Each run whole, with its sub-agents.", &["Figure", a, b, "Change"], rows.collect()) }</div>
        </Dialog>
    }
}
