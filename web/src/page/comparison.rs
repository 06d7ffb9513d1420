//! Two calls side by side, at the first character in which they differ.

use ctxscope_cache::{Break, Diff, Side};
use ctxscope_core::{Basis, CallRef};
use ctxscope_ui::Shared;
use ctxscope_ui::controls::Dialog;
use ctxscope_ui::figures::{call_name, tokens};
use ctxscope_web::protocol::Comparison;
use yew::prelude::*;

use crate::breaks::{explanation, loss};

#[derive(PartialEq, Properties)]
pub struct Props {
    pub comparison: Shared<Comparison>,
    pub onclose: Callback<Event>,
}

#[component]
pub fn ComparisonDialog(Props { comparison, onclose }: &Props) -> Html {
    let Comparison { before, after, diff } = &**comparison;
    let names =
        [call_name(before), call_name(&CallRef { thread: after.thread.clone(), number: after.number })];
    let cache = after.cache.as_ref();
    let broke: Option<&Break> =
        cache.and_then(|cache| cache.broke.as_deref()).filter(|broke| broke.against == *before);
    let title = broke
        .map_or(if diff.prefix_kept { "Prefix kept" } else { "Prefix changed" }, |broke| &broke.title)
        .to_owned();
    let aside = html! { <span class="muted spacer">{ format!("{} against {}", names[1], names[0]) }{ broke.map(|broke| format!(" · {}", loss(broke.lost_usd, broke.lost_tokens))) }</span> };
    html! {
        <Dialog {title} {aside} {onclose}>
            <div class="comparison">
                if let Some((broke, cache)) = broke.zip(cache) {
                    { explanation(broke) }
                    { prefix_bar(("read", cache.read_tokens as i64, cache.basis), broke.lost_tokens, Basis::Estimated) }
                } else {
                    <p>{ &diff.reason }</p>
                    { diff.fix.as_ref().map(|fix| html! { <p><strong>{ "Fix: " }</strong>{ fix }</p> }) }
                    { prefix_bar(("kept", diff.kept_tokens, diff.basis), diff.lost_tokens, diff.basis) }
                }
                { cache.and_then(|cache| cache.disagreement.as_ref()).map(|text| html! { <p class="finding">{ text }</p> }) }
                { sides(diff, &names, broke.is_some()) }
            </div>
        </Dialog>
    }
}

fn prefix_bar((word, kept, kept_basis): (&str, i64, Basis), lost: i64, lost_basis: Basis) -> Html {
    html! {
        <div>
            <div class="prefix" aria-hidden="true">
                <span class="cache-0" style={format!("flex-grow:{kept}")} />
                <span class="lost" style={format!("flex-grow:{lost}")} />
            </div>
            <div class="bar-row muted">
                <span class="spacer">{ format!("{} tokens {word}", tokens(kept, kept_basis)) }</span>
                <span>{ format!("{} lost", tokens(lost, lost_basis)) }</span>
            </div>
        </div>
    }
}

fn sides(diff: &Diff, names: &[String; 2], is_break: bool) -> Html {
    let Some(sides) = &diff.sides else {
        return html! { if is_break { <p class="muted">{ "In what the log holds, the later call only appends to the earlier one." }</p> } };
    };
    let side = |(Side { label, same, changed, rest }, name): (&Side, &String)| {
        html! {
            <div>
                <h3>{ name }<span class="muted">{ format!(" · {label}") }</span></h3>
                <pre tabindex="0">{ same }<mark class="focus">{ changed }</mark>{ rest }</pre>
            </div>
        }
    };
    html! {
        <>
            <div class="sides">{ for sides.iter().zip(names).map(side) }</div>
            if sides.iter().all(|side| side.changed.is_empty()) {
                <p class="muted">{ "The text shown is the same: the difference is in a field beside it, or in a masked credential." }</p>
            }
        </>
    }
}
