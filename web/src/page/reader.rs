//! A block's text, in a dialog.

use ctxscope_core::BlockText;
use ctxscope_ui::Shared;
use ctxscope_ui::controls::Dialog;
use ctxscope_web::protocol::Question;
use yew::prelude::*;

use crate::engine;

const FIRST_CHARS: usize = 30_000;

pub fn read(block: usize) -> Callback<MouseEvent> {
    Callback::from(move |_| engine::ask(Question::Text { block, max_chars: FIRST_CHARS }))
}

#[derive(PartialEq, Properties)]
pub struct Props {
    pub block: usize,
    pub text: Shared<BlockText>,
    pub onclose: Callback<Event>,
}

#[component]
pub fn Reader(Props { block, text, onclose }: &Props) -> Html {
    let more = Question::Text { block: *block, max_chars: text.text.len().max(FIRST_CHARS) * 4 };
    let aside = html! {
        <>
            <span class="muted spacer">{ "Credentials are masked" }</span>
            if text.more {
                <button onclick={move |_| engine::ask(more.clone())}>{ "Show more" }</button>
            }
        </>
    };
    html! {
        <Dialog title={text.label.clone()} {aside} {onclose}>
            <pre tabindex="0">{ &text.text }{ if text.more { "\n…" } else { "" } }</pre>
        </Dialog>
    }
}
