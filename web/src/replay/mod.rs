//! The replay: policies side by side, and one of them in detail.

mod editor;
mod scatter;
mod table;
mod windows;

use ctxscope_core::budget::Policy;
use ctxscope_core::replay::{AS_RECORDED, Replay};
use ctxscope_core::report::{parse_tokens, thousands};
use ctxscope_recall::PolicyRecall;
use ctxscope_ui::Shared;
use ctxscope_ui::controls::Menu;
use ctxscope_ui::figures::{dollars, plural};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::engine::{self, Command};

const COLUMNS: usize = 300;

/// The options of the package's `replay`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<i64>,
    pub facts: Vec<Value>,
    pub repeatable: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policies: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    pub columns: usize,
}

/// The latest results, with the settings that gave them.
#[derive(Clone)]
pub struct Replayed {
    pub settings: Settings,
    pub replay: Replay,
    /// Tells these results from earlier ones.
    pub number: usize,
    pub recall: Option<Recall>,
}

/// What the lab has measured for the results with this `number`.
#[derive(Clone, Deserialize)]
pub struct Recall {
    pub number: usize,
    pub policies: Vec<PolicyRecall>,
    pub provenance: String,
}

impl Settings {
    /// With `row`, only that policy is played, and takes that place among the results.
    pub fn play(&self, row: Option<usize>) {
        engine::send(&Command::Replay { settings: Self { columns: COLUMNS, ..self.clone() }, row });
    }
}

impl Replayed {
    /// The settings that would give the same results, edited policies included.
    fn again(&self) -> Settings {
        let policies = self
            .replay
            .policies
            .iter()
            .map(|row| row.policy.as_ref().map_or(json!(AS_RECORDED), |policy| json!(policy)));
        Settings {
            budget: Some(self.replay.budget),
            policies: Some(policies.collect()),
            ..self.settings.clone()
        }
    }

    fn play_row(&self, row: usize, policy: &Policy) {
        Settings { policies: Some(vec![json!(policy)]), ..self.again() }.play(Some(row));
    }
}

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
        move |policy: Policy| replayed.play_row(row, &policy)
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
            replayed.play_row(replayed.replay.policies.len(), unused[index.max(1) - 1]);
            choose.emit(replayed.replay.policies.len());
        }
    });
    let measure = {
        let replayed = replayed.clone();
        move |_| {
            engine::open_lab(&json!(Settings { columns: 0, ..replayed.again() }).to_string(), replayed.number)
        }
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

fn toolbar(replayed: &Shared<Replayed>) -> Html {
    let (replay, settings) = (&replayed.replay, &replayed.settings);
    let on_change = |change: fn(&mut Settings, &str) -> bool| {
        let replayed = replayed.clone();
        move |event: Event| {
            let (field, mut settings): (HtmlInputElement, _) =
                (event.target_unchecked_into(), replayed.again());
            field.set_custom_validity(if change(&mut settings, &field.value()) {
                ""
            } else {
                "Enter a number of tokens, such as 60k."
            });
            if field.report_validity() {
                settings.play(None);
            }
        }
    };
    let budget = on_change(|settings, text| {
        settings.budget = parse_tokens(text).filter(|&tokens| tokens > 0).map(i64::from);
        settings.budget.is_some() || text.trim().is_empty()
    });
    let facts = on_change(|settings, text| {
        settings.facts = list(text, ';').into_iter().map(Value::from).collect();
        true
    });
    let repeatable = on_change(|settings, text| {
        settings.repeatable = list(text, ',');
        true
    });
    let followed: Vec<&str> =
        settings.facts.iter().filter_map(|fact| fact.as_str().or(fact["text"].as_str())).collect();
    let billed =
        replay.billed_usd.map(|cost| format!(", billed at {}", dollars(cost, false))).unwrap_or_default();
    let unlogged = (replay.not_in_log > 0).then(|| {
        format!(
            " ~{} tokens of each are not in the log, and cannot be trimmed.",
            thousands(replay.not_in_log)
        )
    });
    html! {
        <section class="card replay-settings" aria-label="Replay settings">
            <div class="bar-row">
                <label>{ "Budget" }<input size="8" value={thousands(replay.budget)} onchange={budget} /></label>
                <label class="wide">{ "Facts to follow" }<input value={followed.join("; ")} placeholder="planted for you; or type text to follow, with ; between" onchange={facts} /></label>
                <label class="wide">{ "Tools safe to repeat" }<input value={settings.repeatable.join(", ")} placeholder="known read-only ones, and those you list" onchange={repeatable} /></label>
            </div>
            <p class="muted">
                <strong>{ &replay.notes[0] }</strong>
                { format!(" {}{billed}.", plural(replay.calls, "call")) }{ unlogged }
            </p>
        </section>
    }
}

fn list(text: &str, separator: char) -> Vec<String> {
    text.split(separator).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
