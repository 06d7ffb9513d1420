//! The bar across the top: what is open, and ways to open something else.

use ctxscope_ui::browser::toggle_theme;
use ctxscope_ui::controls::Menu;
use ctxscope_web::protocol::{Command, Question, Tokenizers};
use yew::prelude::*;

use crate::dropping;
use crate::engine;
use crate::state::{Action, Dispatch, State, on};

pub fn header(state: &State, dispatch: &Dispatch) -> Html {
    html! {
        <header>
            <h1><img src="icon.svg" alt="" />{ "ctxscope" }</h1>
            if let Some(opened) = state.opened.as_ref().filter(|_| !state.shows_folder) {
                if opened.index.is_some() {
                    <button class="link" onclick={on(dispatch, || Action::ShowFolder)}>{ "← All runs" }</button>
                }
                <span class="run-name" title={opened.label.clone()}>{ opened.label.rsplit('/').next() }</span>
                { state.overview.as_ref().map(|overview| html! { <span class="tag">{ &overview.report.format }</span> }) }
                if opened.followed {
                    <span class="tag" title="The page follows the file as it grows">{ "live" }</span>
                }
                if opened.configured {
                    <span class="tag">{ "with ctxscope.json" }</span>
                }
                if opened.synthetic {
                    <span class="tag warning">{ "Synthetic: made up to show the viewer" }</span>
                }
            }
            <span class="spacer" />
            if let Some((thread, _)) = state.selected.filter(|_| !state.shows_folder) {
                <div class="switch">
                    for (label, shows) in [("Run", false), ("Replay policies", true)] {
                        <button aria-pressed={(state.shows_replay == shows).to_string()} onclick={on(dispatch, move || Action::ShowReplay(shows))}>{ label }</button>
                    }
                </div>
                { share_menu(thread) }
            }
            if !state.tokenizers.saved.is_empty() {
                { tokenizer_choice(&state.tokenizers) }
            }
            if state.overview.is_some() || state.folder.is_some() {
                <button onclick={|_| dropping::pick(false)}>{ "Open files" }</button>
                <button onclick={|_| dropping::pick(true)}>{ "Open folder" }</button>
            }
            <a href="lab.html" target="_blank">{ "Recall lab" }</a>
            <button aria-label="Switch between light and dark" title="Light or dark" onclick={|_| toggle_theme()}>
                <span class="theme-icon" />
            </button>
        </header>
    }
}

fn share_menu(thread: usize) -> Html {
    let options = [
        "Share…",
        "Report, without any of its text",
        "Report, with excerpts and its name",
        "Chart, as an image",
    ]
    .map(String::from)
    .to_vec();
    let choose = move |index: usize| {
        engine::ask(if index == 3 {
            Question::Image { thread }
        } else {
            Question::Html { with_text: index == 2 }
        })
    };
    html! { <Menu class="share-menu" label="Share" {options} selected=0 onchoose={choose} /> }
}

fn tokenizer_choice(Tokenizers { saved, active }: &Tokenizers) -> Html {
    let selected = saved.iter().position(|name| Some(name) == active.as_ref()).map_or(0, |index| index + 1);
    let labels = ["Built-in tokenizers".to_owned()]
        .into_iter()
        .chain(saved.clone())
        .chain(["Forget the saved ones".to_owned()]);
    let saved = saved.clone();
    let choose = move |index: usize| {
        engine::send(match index.checked_sub(1) {
            Some(index) if index == saved.len() => Command::ForgetTokenizers,
            index => Command::Tokenizer { name: index.map(|index| saved[index].clone()) },
        });
    };
    html! { <label>{ "Count with" }<Menu label="Count with" options={labels.collect::<Vec<_>>()} {selected} onchoose={choose} /></label> }
}
