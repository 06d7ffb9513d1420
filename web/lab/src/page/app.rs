//! The page as a whole.

use ctxscope_lab::protocol::{Command, Question};
use ctxscope_ui::browser::toggle_theme;
use gloo::events::{EventListener, EventListenerOptions};
use gloo::utils::window;
use yew::prelude::*;

use crate::results::Results;
use crate::state::{Action, Dispatch, State, Work, on};
use crate::{engine, form, runs, trials, viewer};

#[component]
pub fn App() -> Html {
    let state = use_reducer(State::default);
    let dispatch = state.dispatcher();
    use_effect_with(dispatch.clone(), |dispatch| {
        let dispatch = dispatch.clone();
        engine::start(move |event| dispatch.dispatch(Action::Engine(event)));
        viewer::ask_for_material(|material| engine::send(Command::UseMaterial(material)));
    });
    use_effect_with(state.work.is_some(), |&is_busy| {
        let warning = is_busy.then(warn_before_leaving);
        move || drop(warning)
    });
    let shown = state.shown.as_deref().and_then(|started| state.run(started));
    html! {
        <>
            <header>
                <h1><img src="icon.svg" alt="" />{ "ctxscope" }</h1>
                <span>{ "Recall lab" }</span>
                <span class="spacer" />
                <a href="./" target="_blank">{ "Viewer" }</a>
                <button aria-label="Switch between light and dark" title="Light or dark" onclick={|_| toggle_theme()}><span class="theme-icon" /></button>
            </header>
            <main class="lab">
                { form::form(&state, &dispatch) }
                <div class="bench">
                    if let Some(error) = &state.error {
                        <div class="alert" role="alert"><p>{ error }</p><button onclick={on(&dispatch, || Action::DismissError)}>{ "Dismiss" }</button></div>
                    }
                    { state.work.as_ref().map(|work| status(work, &dispatch)) }
                    if let Some(run) = shown {
                        <Results run={run.clone()} overlaid={runs::overlaid(&state, run)} dispatch={dispatch.clone()} />
                    } else {
                        { welcome() }
                    }
                    { runs::list(&state, &dispatch) }
                </div>
            </main>
            if let Some((run, condition)) = state.opened.as_ref().and_then(|(started, condition)| Some((state.run(started)?, *condition))) {
                { trials::dialog(run, condition, &dispatch) }
            }
        </>
    }
}

fn warn_before_leaving() -> EventListener {
    let options = EventListenerOptions::enable_prevent_default();
    EventListener::new_with_options(&window(), "beforeunload", options, Event::prevent_default)
}

fn status(work: &Work, dispatch: &Dispatch) -> Html {
    let stop =
        |label: &'static str| html! { <button onclick={|_| engine::send(Command::Stop)}>{ label }</button> };
    html! {
        <section class="card loading bar-row">
            if let Some(Question { text, yes }) = &work.question {
                <p class="spacer" role="status">{ text }</p>
                <button class="primary" onclick={on(dispatch, || Action::Proceed)}>{ yes }</button>
                { stop("Cancel") }
            } else {
                <p role="status">{ work.is_paused.then_some("Paused at ") }{ &work.progress.label }</p>
                <progress aria-label="Progress" value={work.progress.share.map(|share| share.to_string())} />
                if work.is_paused {
                    <button class="primary" onclick={on(dispatch, || Action::Proceed)}>{ "Resume" }</button>
                } else if work.run.is_some() {
                    <button onclick={on(dispatch, || Action::Pause)}>{ "Pause" }</button>
                }
                { stop("Stop") }
            }
        </section>
    }
}

fn welcome() -> Html {
    html! {
        <section class="card empty welcome">
            <h2>{ "Does the model still find it?" }</h2>
            <p class="lead">{ "A fact can be in the window and yet be lost. Plant one at different depths and lengths, ask for it, and see how often the answer is right, and what the model says when it is not." }</p>
            <p class="muted">{ "Choose a model and press Run. A local model runs in this browser: the page contacts the hub to download it, and sends it nothing of yours. Prompts go to an endpoint only after you have seen their number and cost." }</p>
        </section>
    }
}
