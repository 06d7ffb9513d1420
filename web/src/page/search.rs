//! Where a text was in the window, and what removed it.

use std::fmt::Write;

use ctxscope_core::CallRef;
use ctxscope_core::numbers::thousands;
use ctxscope_report::{Found, Overview, Search, Stay};
use ctxscope_ui::Shared;
use ctxscope_ui::figures::{percent, plural};
use ctxscope_web::protocol::Question;
use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::engine;
use crate::reader::read;
use crate::state::Dispatch;
use crate::table::{link_to, table};

const STAYS_SHOWN: usize = 50;
const POINTS: usize = 400;

pub fn panel(overview: &Overview, search: Option<&(String, Shared<Search>)>, dispatch: &Dispatch) -> Html {
    html! {
        <div class="search">
            <Field text={search.map(|(text, _)| text.clone()).unwrap_or_default()} />
            { match search.map(|(_, search)| &**search) {
                None => html! { <p class="muted">{ "Was an instruction still in the window at a call? Search for a few of its words, in any case." }</p> },
                Some(Search { block_count: 0, .. }) => html! { <p role="status">{ "That text is not in the log." }</p> },
                Some(search) => results(overview, search, dispatch),
            } }
        </div>
    }
}

#[derive(PartialEq, Properties)]
struct FieldProps {
    text: String,
}

#[component]
fn Field(FieldProps { text }: &FieldProps) -> Html {
    let input = use_node_ref();
    // Not as `value`, which would undo what is being typed whenever the page changes.
    use_effect_with(input.clone(), {
        let text = text.clone();
        move |input| {
            input.cast::<HtmlInputElement>().inspect(|input| {
                input.set_value(&text);
                _ = input.focus();
            });
        }
    });
    let onsubmit = {
        let input = input.clone();
        move |event: SubmitEvent| {
            event.prevent_default();
            let text = input
                .cast::<HtmlInputElement>()
                .map(|input| input.value())
                .filter(|text| !text.trim().is_empty());
            text.into_iter().for_each(|text| engine::ask(Question::Search { text }));
        }
    };
    html! { <form class="bar-row" role="search" {onsubmit}><input ref={input} type="search" aria-label="Text to search for" autocomplete="off" /><button class="primary">{ "Find" }</button></form> }
}

fn results(overview: &Overview, search: &Search, dispatch: &Dispatch) -> Html {
    let stay = |Stay { first_call, depths, removed_by }: &Stay| {
        let at = |later: usize| CallRef { number: first_call.number + later, ..first_call.clone() };
        let ends = depths
            .first()
            .zip(depths.last())
            .map(|(&first, &last)| format!("~{} → ~{}", percent(first), percent(last)));
        html! {
            <tr>
                <th scope="row">
                    { link_to(first_call, dispatch) }
                    if depths.len() > 1 { { " to " }{ link_to(&at(depths.len() - 1), dispatch) } }
                    if first_call.thread != "main" { <span class="muted below">{ &first_call.thread }</span> }
                </th>
                <td>{ ends }</td>
                <td>
                    if let Some(removal) = removed_by { { removal.label() }<span class="below">{ "before " }{ link_to(&at(depths.len()), dispatch) }</span> } else { <span class="muted">{ "still there at the end" }</span> }
                </td>
            </tr>
        }
    };
    let block = |Found { block, label, excerpt }: &Found| {
        let [before, found, after] = excerpt.clone().unwrap_or_default();
        html! { <button class="item" onclick={read(*block)}><span>{ label }</span><span class="excerpt">{ before }<mark>{ found }</mark>{ after }</span></button> }
    };
    html! {
        <>
            <p role="status"><strong>{ format!("In the window of {} of {}", thousands(search.calls as i64), plural(overview.report.headline.totals.calls as usize, "call")) }</strong></p>
            if !search.stays.is_empty() {
                { depths(overview, &search.stays) }
                { table("stays", "Its depth by call: 0% is the start of the window, at the bottom, and 100% its end.", &["Calls", "Depth", "Removed by"], search.stays.iter().take(STAYS_SHOWN).map(stay).collect()) }
            }
            <h3>{ format!("In {}", plural(search.block_count, "block")) }</h3>
            { for search.blocks.iter().map(block) }
        </>
    }
}

/// In the first thread that has it.
fn depths(overview: &Overview, stays: &[Stay]) -> Html {
    let thread = &stays[0].first_call.thread;
    let calls = overview
        .report
        .threads
        .iter()
        .find(|each| each.id == *thread)
        .map_or(1, |thread| thread.headline.totals.calls as usize);
    let mut d = String::new();
    for stay in stays.iter().take_while(|stay| stay.first_call.thread == *thread) {
        for (later, depth) in stay.depths.iter().enumerate().step_by(calls.div_ceil(POINTS)) {
            let _ = write!(
                d,
                "{}{} {:.0}h0",
                if later == 0 { 'M' } else { 'L' },
                stay.first_call.number + later,
                -depth * 100.0
            );
        }
    }
    html! { <svg viewBox={format!("0 -108 {} 116", calls + 1)} preserveAspectRatio="none" aria-hidden="true"><path {d} /></svg> }
}
