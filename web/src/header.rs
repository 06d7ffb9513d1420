//! The bar across the top: what is open, and ways to open something else.

use web_sys::HtmlSelectElement;
use yew::prelude::*;

use crate::engine::{self, Command, Opened, Tokenizers};
use crate::state::State;

pub fn header(state: &State) -> Html {
    html! {
        <header>
            <h1><img src="icon.svg" alt="" />{ "ctxscope" }</h1>
            if let (Some(opened), Some(overview)) = (&state.opened, &state.overview) {
                { run_name(opened) }
                <span class="tag">{ &overview.report.format }</span>
                if opened.synthetic {
                    <span class="tag warning">{ "Synthetic: made up to show the viewer" }</span>
                }
            }
            <span class="spacer" />
            if !state.tokenizers.saved.is_empty() {
                { tokenizer_choice(&state.tokenizers) }
            }
            if state.overview.is_some() {
                <button onclick={|_| engine::pick(false)}>{ "Open files" }</button>
                <button onclick={|_| engine::pick(true)}>{ "Open folder" }</button>
            }
            <button aria-label="Switch between light and dark" title="Light or dark" onclick={|_| engine::toggle_theme()}>
                <span class="theme-icon" />
            </button>
        </header>
    }
}

/// The index of the option that a `change` event chose.
pub fn chosen(event: &Event) -> usize {
    event.target_unchecked_into::<HtmlSelectElement>().selected_index() as usize
}

pub fn options(labels: impl Iterator<Item = String>, selected: usize) -> Html {
    // Once a user has chosen, a browser ignores `selected` on the old options, so the keys replace them.
    let option = |(index, label)| html! { <option key={format!("{selected}/{index}")} selected={index == selected}>{ label }</option> };
    labels.enumerate().map(option).collect()
}

fn run_name(opened: &Opened) -> Html {
    if let [only] = &opened.runs[..] {
        return html! { <span class="run-name">{ only }</span> };
    }
    html! {
        <select class="run-name" aria-label="Run" onchange={|event| engine::send(&Command::Run { index: chosen(&event) })}>
            { options(opened.runs.iter().cloned(), opened.index) }
        </select>
    }
}

fn tokenizer_choice(Tokenizers { saved, active }: &Tokenizers) -> Html {
    let selected = saved.iter().position(|name| Some(name) == active.as_ref()).map_or(0, |index| index + 1);
    let labels = ["Built-in tokenizers".to_owned()]
        .into_iter()
        .chain(saved.clone())
        .chain(["Forget the saved ones".to_owned()]);
    let saved = saved.clone();
    let choose = move |event: Event| {
        engine::send(&match chosen(&event) {
            index if index > saved.len() => Command::ForgetTokenizers,
            index => Command::Tokenizer { name: index.checked_sub(1).map(|index| saved[index].clone()) },
        });
    };
    html! { <label>{ "Count with" }<select onchange={choose}>{ options(labels, selected) }</select></label> }
}
