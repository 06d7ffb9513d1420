//! What to change, with the way to each case.

use ctxscope_core::{Clue, Finding, FindingKind};
use ctxscope_ui::figures::{brief, call_name};
use yew::prelude::*;

use crate::state::{Action, Dispatch, on};
use crate::{breaks, reader};

const CLUES_SHOWN: usize = 3;

pub fn findings(findings: &[Finding], dispatch: &Dispatch) -> Html {
    let row = |finding: &Finding| {
        html! {
            <li>
                <strong title="What the change would have saved, at an estimate">{ if finding.worth.is_empty() { "Recall" } else { &finding.worth } }</strong>
                <div>
                    <p>{ &finding.reason }</p>
                    <p class="muted">
                        { &finding.fix }{ " " }
                        { for finding.evidence.iter().take(CLUES_SHOWN).map(|clue| link(clue, dispatch)) }
                        if finding.kind == FindingKind::CheaperPolicy {
                            <button class="link" onclick={on(dispatch, || Action::ShowReplay(true))}>{ "See the replay" }</button>
                        }
                    </p>
                </div>
            </li>
        }
    };
    html! {
        if !findings.is_empty() {
            <section class="card findings"><h2>{ "What to change" }</h2><ol>{ for findings.iter().map(row) }</ol></section>
        }
    }
}

fn link(clue: &Clue, dispatch: &Dispatch) -> Html {
    let (call, label) = (clue.call.clone(), format!("{} (~{})", call_name(&clue.call), brief(clue.tokens)));
    let (text, onclick) = match clue.block {
        Some(block) => {
            let (go, read) = (on(dispatch, move || Action::GoTo(call.clone())), reader::read(block));
            (
                label,
                Callback::from(move |event| {
                    go.emit(());
                    read.emit(event);
                }),
            )
        }
        None => (label, breaks::explain(dispatch, call)),
    };
    html! { <button class="link" title={clue.label.clone()} {onclick}>{ text }</button> }
}
