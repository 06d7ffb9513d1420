//! One row for each policy.

use ctxscope_budget::replay::{ExtraCalls, PolicyReplay};
use ctxscope_core::numbers::thousands;
use ctxscope_recall::{Outcome, PolicyRecall};
use ctxscope_ui::figures::{brief, percent, plural, tokens};
use yew::prelude::*;

use super::labels::{cost, dot};
use super::windows::{points, top};
use crate::chart::Stacks;
use crate::replayed::Replayed;

const COLUMNS: [(&str, &str); 9] = [
    ("Policy", ""),
    ("Window", "Each call's input, on one scale"),
    ("Cost", "Input, output, summaries and re-fetches, with the cache simulated"),
    ("Input", "Tokens, over all the run's calls"),
    ("Peak", "The largest call"),
    ("Breaks", "Calls that changed what the call before had sent"),
    ("Summaries", "Calls to a summariser"),
    ("Re-fetches", "Results that the agent would likely have asked for again"),
    (
        "Facts kept",
        "The share of later calls that still had a fact from a user's message, and from a tool result",
    ),
];

const RECALL: (&str, &str) =
    ("Recall", "Questions that a model answered from the last window, with the 95% interval");

fn extra(extra: ExtraCalls) -> Html {
    html! {
        <td>
            if extra.calls > 0 {
                { thousands(extra.calls as i64) }
                <span class="below muted">{ extra.cost_usd.map(|usd| cost(Some(usd))) }</span>
            }
        </td>
    }
}

pub fn policies(Replayed { replay, recall, .. }: &Replayed, chosen: usize, choose: &Callback<usize>) -> Html {
    let top = top(replay.policies.iter(), replay.budget);
    let row = |(index, row): (usize, &PolicyReplay)| {
        let shares = [(row.fact_shares.user, "user"), (row.fact_shares.tool_results, "results")];
        html! {
            <tr class={classes!((index == chosen).then_some("chosen"))} onclick={choose.reform(move |_| index)}>
                <th scope="row"><span class={dot(row, index == chosen)} aria-hidden="true">{ index + 1 }</span><button class="link" aria-pressed={(index == chosen).to_string()}>{ &row.name }</button></th>
                <td><div class="frame thumb"><div class="plot"><Stacks points={points(row)} {top} /></div></div></td>
                <td><strong>{ cost(row.cost_usd) }</strong></td>
                <td title={tokens(row.input_tokens as i64, row.basis)}>{ row.basis.mark() }{ brief(row.input_tokens as i64) }</td>
                <td>
                    { tokens(row.peak_tokens, row.basis) }
                    if row.over_budget_calls > 0 {
                        <span class="below over">{ format!("{} over", plural(row.over_budget_calls as usize, "call")) }</span>
                    }
                </td>
                <td>{ thousands(row.breaks as i64) }</td>
                { extra(row.summarizer) }
                { extra(row.refetches) }
                <td>
                    for (share, origin) in shares.into_iter().filter_map(|(share, origin)| Some((share?, origin))) {
                        <span class="below"><span class="muted">{ origin }{ " " }</span><span class="kept">{ percent(share) }</span></span>
                    }
                </td>
                if let Some(recall) = recall {
                    <td>
                        for PolicyRecall { tally, .. } in recall.policies.iter().filter(|measured| measured.name == row.name) {
                            if tally.trials > 0 {
                                { format!("{}/{}", tally.outcomes[0], tally.trials) }
                                <span class="below muted">{ tally.interval() }</span>
                            } else if tally.outcomes[Outcome::NotRun as usize] > 0 {
                                <span class="muted" title="The window is longer than this model takes">{ "too long" }</span>
                            }
                        }
                    </td>
                }
            </tr>
        }
    };
    html! {
        <table class="policies">
            <thead><tr>{ for COLUMNS.iter().chain(recall.as_ref().map(|_| &RECALL)).map(|&(name, title)| html! { <th scope="col" {title}>{ name }</th> }) }</tr></thead>
            <tbody>{ for replay.policies.iter().enumerate().map(row) }</tbody>
        </table>
    }
}
