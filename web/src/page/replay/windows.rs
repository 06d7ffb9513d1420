//! The chosen policy's window call by call, and which facts each call has.

use std::rc::Rc;

use ctxscope_budget::replay::{Fact, FactOrigin, PolicyReplay, Replay};
use ctxscope_core::numbers::thousands;
use ctxscope_report::Point;
use ctxscope_ui::figures::brief;
use yew::prelude::*;

use crate::chart::{Stacks, legend};

pub fn points(row: &PolicyReplay) -> Rc<[Point]> {
    row.stacks.iter().map(Point::replayed).collect()
}

pub fn top<'a>(rows: impl Iterator<Item = &'a PolicyReplay>, budget: i64) -> i64 {
    rows.flat_map(|row| &row.stacks).map(|stack| stack.total()).fold(budget, i64::max) * 11 / 10
}

pub fn of_policy(replay: &Replay, chosen: usize) -> Html {
    let row = &replay.policies[chosen];
    let (top, points) = (top([row].into_iter(), replay.budget), points(row));
    let (first, last) = replay.call_range;
    let span = |from: usize, to: usize| {
        let share = |calls: usize| calls as f64 / (last + 1 - first) as f64 * 100.0;
        format!("left:{:.2}%;width:{:.2}%", share(from - first), share(to + 1 - from))
    };
    let lane = |(fact, calls): (&Fact, &Vec<(usize, usize)>)| {
        let ranges: Vec<String> = calls.iter().map(|(from, to)| format!("{from}–{to}")).collect();
        let class = classes!(
            "fact",
            fact.is_planted.then_some("planted"),
            if fact.origin == Some(FactOrigin::ToolResult) { "bucket-8" } else { "bucket-5" }
        );
        let told =
            if ranges.is_empty() { "in no call".into() } else { format!("in calls {}", ranges.join(", ")) };
        html! {
            <>
                if !fact.is_planted {
                    <p class="name"><code>{ &fact.text }</code>{ " " }<span class="muted">{ &told }</span></p>
                }
                <div {class} title={format!("{}: {told}", fact.text)}>
                    { fact.first_call.map(|from| html! { <span class="gone" style={span(from, last)} /> }) }
                    { for calls.iter().map(|&(from, to)| html! { <span style={span(from, to)} /> }) }
                </div>
            </>
        }
    };
    html! {
        <section class="card replayed" aria-label="The chosen policy's window">
            <h2>{ format!("The window under {}", row.name) }</h2>
            <div class="frame">
                <div class="plot" role="img" aria-label="Tokens by bucket, call by call">
                    <Stacks points={points.clone()} {top} />
                    <div class="limit" style={format!("bottom:{:.2}%", replay.budget as f64 / top as f64 * 100.0)}><span>{ format!("{} budget", brief(replay.budget)) }</span></div>
                </div>
                <div class="bar-row muted"><span class="spacer">{ format!("call {}", thousands(first as i64)) }</span>{ format!("call {}", thousands(last as i64)) }</div>
                <div class="under">{ legend(&points) }</div>
                if !replay.facts.is_empty() {
                    <h3>{ format!("Facts in the window: {} of {} at the last call", row.facts_kept, replay.facts.len()) }</h3>
                    if replay.facts.iter().any(|fact| fact.is_planted) {
                        <p class="muted">{ "A line for each planted fact: blue from a user message, orange from a tool result, grey once lost." }</p>
                    }
                    { for replay.facts.iter().zip(&row.fact_calls).map(lane) }
                }
            </div>
        </section>
    }
}
