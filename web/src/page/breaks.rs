//! What the cache did: for the whole run, and for one call.

use ctxscope_cache::{Advice, Break, BreakGroup};
use ctxscope_core::numbers::thousands;
use ctxscope_core::{Basis, CallRef};
use ctxscope_report::{CallDetail, Report};
use ctxscope_ui::figures::{call_name, cost, dollars, plural, tokens};
use ctxscope_web::protocol::Question;
use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::engine;
use crate::state::{Action, Dispatch};

pub fn loss(lost_usd: Option<f64>, lost_tokens: i64) -> String {
    let price = lost_usd.map(|lost| format!("~{} · ", dollars(lost, false))).unwrap_or_default();
    format!("{price}{} tokens", tokens(lost_tokens, Basis::Estimated))
}

/// Selects a call, and shows it against the call whose prefix it lost.
pub fn explain(dispatch: &Dispatch, call: CallRef) -> Callback<MouseEvent> {
    let dispatch = dispatch.clone();
    Callback::from(move |_| {
        dispatch.dispatch(Action::GoTo(call.clone()));
        engine::ask(Question::Compare { before: None, after: call.clone() });
    })
}

pub fn explanation(broke: &Break) -> Html {
    html! {
        <>
            <p>{ &broke.reason }{ " " }<span class="tag">{ broke.evidence.label() }</span></p>
            <p><strong>{ "Fix: " }</strong>{ &broke.fix }</p>
        </>
    }
}

pub fn run_panel(report: &Report, dispatch: &Dispatch) -> Html {
    let Some(cache) = &report.cache else {
        return html! { <p class="muted">{ "This log has neither usage nor whole requests, so the cache cannot be judged." }</p> };
    };
    let price = |name: &str, figure: Option<String>| {
        figure.map(|figure| html! { <div><dt>{ name }</dt><dd>{ figure }</dd></div> })
    };
    html! {
        <div class="breaks">
            <dl class="prices">
                { price("With no caching", cache.uncached_usd.map(|usd| dollars(usd, report.headline.cost_is_lower_bound))) }
                { price("Paid, at list prices", cost(&report.headline)) }
                { price("With no avoidable break", cache.ideal_usd.map(|usd| format!("~{}", dollars(usd, false)))) }
            </dl>
            if cache.basis != Basis::Billed {
                <p class="muted">{ "Calls without usage are simulated from the provider’s cache rules." }</p>
            }
            if cache.groups.is_empty() {
                <p>{ "No call lost the cache." }</p>
            }
            { for cache.groups.iter().enumerate().map(|(index, each)| group(each, index == 0, dispatch)) }
            if cache.disagreements > 0 {
                <p class="muted">{ format!("On {}, the requests, the bill and the provider disagree. Each says how.", plural(cache.disagreements as usize, "call")) }</p>
            }
            { cache.advice.as_ref().map(advice) }
        </div>
    }
}

fn group(group: &BreakGroup, open: bool, dispatch: &Dispatch) -> Html {
    let worst = &group.breaks[0];
    html! {
        <details {open}>
            <summary class="row">
                <span class="name">{ &worst.title }<span class="muted">{ format!(" ×{}", thousands(group.count as i64)) }</span></span>
                if !worst.avoidable {
                    <span class="tag">{ "not avoidable" }</span>
                }
                <span class="number">{ loss(group.lost_usd, group.lost_tokens) }</span>
            </summary>
            <div class="inside">
                { explanation(worst) }
                for broke in &group.breaks {
                    <button class="row" onclick={explain(dispatch, broke.call.clone())}>
                        <span class="name accent">{ call_name(&broke.call) }</span>
                        <span class="number muted">{ loss(broke.lost_usd, broke.lost_tokens) }</span>
                    </button>
                }
            </div>
        </details>
    }
}

fn advice(advice: &Advice) -> Html {
    html! {
        <div class="changes">
            <h3>{ "Input under other settings " }<span class="muted">{ "simulated" }</span></h3>
            for (index, plan) in advice.plans.iter().enumerate() {
                <div class="row">
                    <span class="name" title={plan.plan.clone()}>{ &plan.plan }</span>
                    if index == advice.best {
                        <span class="tag new">{ if index == 0 { "keep" } else { "cheapest" } }</span>
                    }
                    <span class="number">{ format!("~{}", dollars(plan.input_usd, false)) }</span>
                </div>
            }
        </div>
    }
}

/// The call's verdict, and a way to compare it with any call of its thread.
pub fn call_panel(detail: &CallDetail, calls: usize, dispatch: &Dispatch) -> Html {
    let call = CallRef { thread: detail.call.thread.clone(), number: detail.call.number };
    let compare = {
        let after = call.clone();
        move |event: SubmitEvent| {
            event.prevent_default();
            let field =
                event.target_unchecked_into::<web_sys::Element>().query_selector("input").ok().flatten();
            let number = field.map_or(1.0, |field| {
                wasm_bindgen::JsCast::unchecked_into::<HtmlInputElement>(field).value_as_number()
            });
            let before = Some(CallRef { thread: after.thread.clone(), number: number as usize });
            engine::ask(Question::Compare { before, after: after.clone() });
        }
    };
    let cache = detail.call.cache.as_ref();
    html! {
        <>
            <div class="bar-row verdict">
                if let Some(broke) = cache.and_then(|cache| cache.broke.as_deref()) {
                    <button class={classes!("link", broke.avoidable.then_some("danger"))} onclick={explain(dispatch, call)}>
                        { format!("{}: {}", broke.title, loss(broke.lost_usd, broke.lost_tokens)) }
                    </button>
                } else if let Some(cache) = cache {
                    <span class="muted">{ cache.cause.label() }</span>
                }
                <span class="spacer" />
                if calls > 1 {
                    <form class="bar-row" onsubmit={compare}>
                        <input type="number" min="1" max={calls.to_string()} required=true aria-label="Call to compare with" placeholder="with call" />
                        <button>{ "Compare" }</button>
                    </form>
                }
            </div>
            { cache.and_then(|cache| cache.disagreement.as_ref()).map(|text| html! { <p class="finding">{ text }</p> }) }
        </>
    }
}
