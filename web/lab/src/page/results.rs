//! One run: its chart, its outcomes, and its exports.

use std::rc::Rc;

use ctxscope_core::numbers::thousands;
use ctxscope_recall::{Axis, Outcome, Point, Run, Tally};
use ctxscope_ui::browser::download;
use ctxscope_ui::figures::{dollars, swatch};
use gloo::utils::document;
use web_sys::XmlSerializer;
use yew::prelude::*;

use crate::chart;
use crate::state::{Action, Dispatch, on};

#[derive(PartialEq, Properties)]
pub struct Props {
    pub run: Rc<Run>,
    pub overlaid: Vec<Rc<Run>>,
    pub dispatch: Dispatch,
}

pub fn outcome_class(outcome: Outcome) -> String {
    format!("outcome-{}", outcome as usize)
}

#[component]
pub fn Results(Props { run, overlaid, dispatch }: &Props) -> Html {
    let with_text = use_state(|| false);
    let export = |label: &'static str, extension: &'static str, write: fn(&Run) -> String| {
        let (run, with_text) = (run.clone(), *with_text);
        let onclick = move |_| {
            let name = format!("recall-{}.{extension}", run.started.replace([':', '.'], "-"));
            download(&name, &if with_text { write(&run) } else { write(&run.shareable()) });
        };
        html! { <button {onclick}>{ label }</button> }
    };
    let has_text = run.is_private && run.results.iter().any(|result| !result.messages.is_empty());
    let toggle = {
        let with_text = with_text.clone();
        move |_| with_text.set(!*with_text)
    };
    let points = run.points();
    let is_seen = |outcome: &Outcome| {
        (*outcome as usize) < 4 || points.iter().any(|point| point.tally.outcomes[*outcome as usize] > 0)
    };
    html! {
        <>
            <section class="card" aria-label="Results">
                <div class="bar-row">
                    <h2 class="spacer">{ format!("{} of {} trials", thousands(run.results.len() as i64), thousands(run.planned as i64)) }</h2>
                    if has_text {
                        <label class="check"><input type="checkbox" checked={*with_text} onchange={toggle} />{ "With your own text" }</label>
                    }
                    <span class="muted">{ "Export" }</span>
                    { export("JSON", "json", |run| serde_json::to_string(run).unwrap_or_default()) }
                    { export("CSV", "csv", Run::csv) }
                    { export("Image", "svg", |_| chart_image()) }
                </div>
                <div class="figure">{ chart::figure(run, overlaid, dispatch) }</div>
            </section>
            <section class="card" aria-label="Outcomes">
                <div class="bar-row">
                    <h2 class="spacer">{ "What it answered" }</h2>
                    <ul class="legend">{ for Outcome::ALL.into_iter().filter(is_seen).map(|outcome| html! { <li>{ swatch(outcome_class(outcome)) }{ outcome.label() }</li> }) }</ul>
                </div>
                <div class="scroll">{ table(run, &points, dispatch) }</div>
                <p class="muted">{ "With the fact alone, the hits are the most that this model can do. With the fact absent, only an abstention is right." }</p>
            </section>
        </>
    }
}

fn chart_image() -> String {
    let chart = document().query_selector(".figure svg").ok().flatten().expect("the chart is shown");
    XmlSerializer::new()
        .and_then(|writer| writer.serialize_to_string(&chart))
        .expect("an SVG can be written out")
}

fn table(run: &Run, points: &[Point], dispatch: &Dispatch) -> Html {
    let is_of_policies = run.axis == Axis::Policy;
    let row = |&Point { condition: index, ref tally }: &Point| {
        let (condition, started) = (&run.conditions[index], run.started.clone());
        let Tally { outcomes, trials, rate, prompt_tokens } = *tally;
        let counts = || Outcome::ALL.into_iter().zip(outcomes).filter(|&(_, count)| count > 0);
        let told: Vec<String> =
            counts().map(|(outcome, count)| format!("{count} {}", outcome.label())).collect();
        html! {
            <tr>
                <th scope="row">
                    <button class="link" onclick={on(dispatch, move || Action::Open(Some((started.clone(), index))))}>{ &condition.label }</button>
                    <span class="muted">{ format!(" · {}", condition.series) }</span>
                </th>
                if is_of_policies {
                    <td>{ condition.cost_usd.map(|usd| format!("~{}", dollars(usd, false))) }</td>
                    <td>{ condition.is_in_window.map(|is_in| if is_in { "yes" } else { "no" }) }</td>
                }
                <td>{ prompt_tokens.map(|tokens| thousands(tokens as i64)) }</td>
                <td><strong>{ rate.map(|_| format!("{}/{trials}", outcomes[0])) }</strong></td>
                <td class="muted">{ tally.interval() }</td>
                <td>
                    <span class="outcomes" role="img" aria-label={told.join(", ")} title={told.join(", ")}>
                        { for counts().map(|(outcome, count)| html! { <span class={outcome_class(outcome)} style={format!("flex:{count}")}>{ count }</span> }) }
                    </span>
                </td>
            </tr>
        }
    };
    let columns = ["Condition", "Run's cost", "In the window", "Tokens", "Hits", "95% interval", "Outcomes"]
        .into_iter()
        .enumerate();
    html! {
        <table>
            <thead><tr>{ for columns.filter(|(index, _)| is_of_policies || !(1..3).contains(index)).map(|(_, name)| html! { <th scope="col">{ name }</th> }) }</tr></thead>
            <tbody>{ for points.iter().map(row) }</tbody>
        </table>
    }
}
