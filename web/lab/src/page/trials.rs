//! One condition's prompts and answers.

use ctxscope_recall::{Answered, Run};
use ctxscope_ui::controls::Dialog;
use ctxscope_ui::figures::{plural, swatch};
use yew::prelude::*;

use crate::results::outcome_class;
use crate::state::{Action, Dispatch, on};

pub fn dialog(run: &Run, index: usize, dispatch: &Dispatch) -> Html {
    let condition = &run.conditions[index];
    let aside = html! { <span class="spacer muted">{ &condition.series }</span> };
    html! {
        <Dialog title={condition.label.clone()} {aside} onclose={on(dispatch, || Action::Open(None))}>
            <div class="trials">
                <p class="muted">{ run.provenance() }</p>
                { for run.results.iter().filter(|result| result.condition == index).map(trial) }
            </div>
        </Dialog>
    }
}

fn trial(result: &Answered) -> Html {
    let distance =
        result.neighbour.as_ref().and_then(|neighbour| neighbour.distance).map(|lines| match lines {
            0 => ", from the same line".into(),
            _ => format!(
                ", from {} {}",
                plural(lines.unsigned_abs() as usize, "line"),
                if lines < 0 { "before" } else { "after" }
            ),
        });
    html! {
        <details>
            <summary class="row">
                { swatch(outcome_class(result.outcome)) }
                <span class="label">{ result.outcome.label() }{ distance }</span>
                <span class="name excerpt">{ &result.answer_prefix }<strong>{ &result.answer }</strong></span>
                if !result.expected.is_empty() {
                    <span class="muted">{ format!("expected {}", result.expected) }</span>
                }
            </summary>
            <div class="inside">
                if result.messages.is_empty() {
                    <p class="muted">{ "This prompt held your own text, so it was not saved." }</p>
                } else if let Some(neighbour) = &result.neighbour {
                    <p>{ "The value is from: " }<code>{ &neighbour.line }</code></p>
                }
                for message in &result.messages {
                    <p class="muted">{ &message.role }</p>
                    <pre>{ &message.content }</pre>
                }
            </div>
        </details>
    }
}
