//! A block's text, in a dialog.

use ctxscope_core::report::BlockText;
use web_sys::HtmlDialogElement;
use yew::prelude::*;

use crate::engine::{self, Command};
use crate::state::Shared;

const FIRST_CHARS: usize = 30_000;

pub fn read(block: usize) -> Callback<MouseEvent> {
    Callback::from(move |_| engine::send(&Command::Text { block, max_chars: FIRST_CHARS }))
}

#[derive(PartialEq, Properties)]
pub struct Props {
    pub block: usize,
    pub text: Shared<BlockText>,
    pub onclose: Callback<Event>,
}

#[component]
pub fn Reader(Props { block, text, onclose }: &Props) -> Html {
    let dialog = use_node_ref();
    use_effect_with(dialog.clone(), |dialog| {
        dialog.cast::<HtmlDialogElement>().map(|dialog| dialog.show_modal());
    });
    let close = {
        let dialog = dialog.clone();
        move |_| dialog.cast::<HtmlDialogElement>().iter().for_each(HtmlDialogElement::close)
    };
    let more = Command::Text { block: *block, max_chars: text.text.len().max(FIRST_CHARS) * 4 };
    html! {
        <dialog ref={dialog} aria-labelledby="reader-title" closedby="any" {onclose}>
            <div class="bar-row">
                <h2 id="reader-title">{ &text.label }</h2>
                <span class="muted spacer">{ "Credentials are masked" }</span>
                if text.more {
                    <button onclick={move |_| engine::send(&more)}>{ "Show more" }</button>
                }
                <button onclick={close}>{ "Close" }</button>
            </div>
            <pre tabindex="0">{ &text.text }{ if text.more { "\n…" } else { "" } }</pre>
        </dialog>
    }
}
