//! The runs that this browser has kept.

use std::rc::Rc;

use ctxscope_lab::protocol::Command;
use ctxscope_recall::{Axis, Run};
use yew::prelude::*;

use crate::engine;
use crate::state::{Action, Dispatch, State, on};

fn can_overlay(shown: &Run, other: &Run) -> bool {
    shown.started != other.started && shown.axis == other.axis && shown.axis != Axis::Grid
}

pub fn overlaid(state: &State, shown: &Run) -> Vec<Rc<Run>> {
    state
        .overlaid
        .iter()
        .filter_map(|started| state.run(started))
        .filter(|other| can_overlay(shown, other))
        .cloned()
        .collect()
}

pub fn list(state: &State, dispatch: &Dispatch) -> Html {
    let shown = state.shown.as_deref().and_then(|started| state.run(started));
    let row = |run: &Rc<Run>| {
        let act = |action: fn(String) -> Action| {
            let started = run.started.clone();
            move || action(started.clone())
        };
        let is_running = state.work.as_ref().is_some_and(|work| work.run.as_ref() == Some(&run.started));
        let resume = {
            let run = run.clone();
            move || Action::Run(Some(run.clone()))
        };
        html! {
            <li class={classes!("bar-row", (shown == Some(run)).then_some("chosen"))}>
                <p class="spacer">
                    <button class="link" onclick={on(dispatch, act(Action::Show))}>{ format!("{}, {} UTC", run.title, run.started.get(..16).unwrap_or_default().replace('T', " ")) }</button>
                    { format!(" · {} of {} trials", run.results.len(), run.planned) }
                    <span class="below muted">{ run.provenance() }</span>
                </p>
                if shown.is_some_and(|shown| can_overlay(shown, run)) {
                    <label class="check"><input type="checkbox" checked={state.overlaid.contains(&run.started)} onchange={on(dispatch, act(Action::Overlay))} />{ "Overlay" }</label>
                }
                if run.directory.is_some() && run.results.len() < run.planned && state.work.is_none() {
                    <button onclick={on(dispatch, resume)}>{ "Go on" }</button>
                }
                <button disabled={is_running} onclick={on(dispatch, act(Action::Delete))}>{ "Delete" }</button>
            </li>
        }
    };
    html! {
        <section class="card runs" aria-label="Saved runs">
            <div class="bar-row">
                <h2 class="spacer">{ if state.runs.is_empty() { "No saved runs yet" } else { "Saved runs" } }</h2>
                <button onclick={|_| engine::send_chosen(false, Command::Import)}>{ "Open an exported run" }</button>
            </div>
            <ul>{ for state.runs.iter().map(row) }</ul>
        </section>
    }
}
