//! The replay: policies side by side, and one of them in detail.

mod editor;
mod labels;
mod scatter;
mod table;
mod toolbar;
mod windows;

use ctxscope_budget::Policy;
use ctxscope_ui::Shared;
use ctxscope_ui::controls::Menu;
use ctxscope_web::protocol::{Question, ReplaySettings};
use serde_json::json;
use yew::prelude::*;

use crate::replayed::Replayed;
use crate::{engine, lab};
use toolbar::toolbar;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub replayed: Shared<Replayed>,
}

#[component]
pub fn ReplayView(Props { replayed }: &Props) -> Html {
    let replay = &replayed.replay;
    let chosen = use_state(|| replay.policies.iter().position(|row| row.name == "default").unwrap_or(0));
    let row = (*chosen).min(replay.policies.len() - 1);
    let choose = Callback::from(move |row| chosen.set(row));
    let onedit = {
        let replayed = replayed.clone();
        move |policy: Policy| play_row(&replayed, row, &policy)
    };
    let unused: Vec<&Policy> = Policy::presets()
        .iter()
        .filter(|preset| replay.policies.iter().all(|row| Some(&row.name) != preset.name.as_ref()))
        .collect();
    let names = std::iter::once("Add a policy…".to_owned())
        .chain(unused.iter().filter_map(|preset| preset.name.clone()));
    let (options, add) = (names.collect::<Vec<_>>(), {
        let (replayed, choose) = (replayed.clone(), choose.clone());
        move |index: usize| {
            play_row(&replayed, replayed.replay.policies.len(), unused[index.max(1) - 1]);
            choose.emit(replayed.replay.policies.len());
        }
    });
    let measure = {
        let replayed = replayed.clone();
        move |_| lab::open(replayed.again(), replayed.number)
    };
    html! {
        <>
            { toolbar(replayed) }
            <div class="replay-columns">
                <section class="card" aria-label="Policies">
                    <div class="scroll-x">{ table::policies(replayed, row, &choose) }</div>
                    <div class="bar-row add">
                        if options.len() > 1 {
                            <Menu label="Add a policy" {options} selected=0 onchoose={add} />
                        }
                        <span class="spacer muted">{ replayed.recall.as_ref().map(|recall| format!("Recall: {}", recall.provenance)) }</span>
                        <button title="Opens the lab, and hands it this transcript" onclick={measure}>{ "Measure recall in the lab" }</button>
                    </div>
                </section>
                { scatter::cost_against_facts(replay, row, &choose) }
            </div>
            <div class="replay-columns">
                { windows::of_policy(replay, row) }
                <editor::Editor row={replay.policies[row].clone()} settings={replayed.again()} {onedit} />
            </div>
            <footer class="muted">
                <p>{ "~ marks an estimate." }</p>
                { for replay.notes.iter().skip(1).map(|note| html! { <p>{ note }</p> }) }
            </footer>
        </>
    }
}

/// Only this policy is played, and takes that place among the results.
fn play_row(replayed: &Replayed, row: usize, policy: &Policy) {
    let settings = ReplaySettings { policies: Some(vec![json!(policy)]), ..replayed.again() };
    engine::ask(Question::Replay { settings, row: Some(row) });
}
