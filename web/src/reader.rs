//! A block's text, in a dialog.

use ctxscope_core::report::BlockText;
use ctxscope_ui::Shared;
use ctxscope_ui::controls::Dialog;
use yew::prelude::*;

use crate::engine::{self, Command};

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
    let more = Command::Text { block: *block, max_chars: text.text.len().max(FIRST_CHARS) * 4 };
    let aside = html! {
        <>
            <span class="muted spacer">{ "Credentials are masked" }</span>
            if text.more {
                <button onclick={move |_| engine::send(&more)}>{ "Show more" }</button>
            }
        </>
    };
    html! {
        <Dialog title={text.label.clone()} {aside} {onclose}>
            <pre tabindex="0">{ &text.text }{ if text.more { "\n…" } else { "" } }</pre>
        </Dialog>
    }
}
