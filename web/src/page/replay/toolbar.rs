//! The settings that all of a replay's policies share.

use ctxscope_core::numbers::{parse_tokens, thousands};
use ctxscope_ui::Shared;
use ctxscope_ui::figures::{dollars, plural};
use ctxscope_web::protocol::{Question, ReplaySettings};
use serde_json::Value;
use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::engine;
use crate::replayed::Replayed;

pub fn toolbar(replayed: &Shared<Replayed>) -> Html {
    let (replay, settings) = (&replayed.replay, &replayed.settings);
    let on_change = |change: fn(&mut ReplaySettings, &str) -> bool| {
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
                engine::ask(Question::Replay { settings, row: None });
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

/// The items of a list as it is typed.
pub fn list(text: &str, separator: char) -> Vec<String> {
    text.split(separator).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
