//! The bar across the top: what is open, and ways to open something else.

use ctxscope_ui::controls::Menu;
use yew::prelude::*;

use crate::engine::{self, Command, Opened, Tokenizers};
use crate::state::{Action, Dispatch, State, on};

pub fn header(state: &State, dispatch: &Dispatch) -> Html {
    html! {
        <header>
            <h1><img src="icon.svg" alt="" />{ "ctxscope" }</h1>
            if let Some(opened) = &state.opened {
                { run_name(opened) }
                { state.overview.as_ref().map(|overview| html! { <span class="tag">{ &overview.report.format }</span> }) }
                if opened.configured {
                    <span class="tag">{ "with ctxscope.json" }</span>
                }
                if opened.synthetic {
                    <span class="tag warning">{ "Synthetic: made up to show the viewer" }</span>
                }
            }
            <span class="spacer" />
            if state.selected.is_some() {
                <div class="switch">
                    for (label, shows) in [("Run", false), ("Replay policies", true)] {
                        <button aria-pressed={(state.shows_replay == shows).to_string()} onclick={on(dispatch, move || Action::ShowReplay(shows))}>{ label }</button>
                    }
                </div>
            }
            if !state.tokenizers.saved.is_empty() {
                { tokenizer_choice(&state.tokenizers) }
            }
            if state.overview.is_some() {
                <button onclick={|_| engine::pick(false)}>{ "Open files" }</button>
                <button onclick={|_| engine::pick(true)}>{ "Open folder" }</button>
            }
            <a href="lab.html" target="_blank">{ "Recall lab" }</a>
            <button aria-label="Switch between light and dark" title="Light or dark" onclick={|_| engine::toggle_theme()}>
                <span class="theme-icon" />
            </button>
        </header>
    }
}

fn run_name(opened: &Opened) -> Html {
    if let [only] = &opened.runs[..] {
        return html! { <span class="run-name">{ only }</span> };
    }
    let open = |index| engine::send(&Command::Run { index });
    html! { <Menu class="run-name" label="Run" options={opened.runs.clone()} selected={opened.index} onchoose={open} /> }
}

fn tokenizer_choice(Tokenizers { saved, active }: &Tokenizers) -> Html {
    let selected = saved.iter().position(|name| Some(name) == active.as_ref()).map_or(0, |index| index + 1);
    let labels = ["Built-in tokenizers".to_owned()]
        .into_iter()
        .chain(saved.clone())
        .chain(["Forget the saved ones".to_owned()]);
    let saved = saved.clone();
    let choose = move |index: usize| {
        engine::send(&match index.checked_sub(1) {
            Some(index) if index == saved.len() => Command::ForgetTokenizers,
            index => Command::Tokenizer { name: index.map(|index| saved[index].clone()) },
        });
    };
    html! { <label>{ "Count with" }<Menu label="Count with" options={labels.collect::<Vec<_>>()} {selected} onchoose={choose} /></label> }
}
