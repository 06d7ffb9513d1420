//! The page as a whole.

use ctxscope_ui::figures::plural;
use ctxscope_web::protocol::{Command, Progress, Question};
use yew::prelude::*;

use crate::address::{Address, is_served};
use crate::call::CallPanel;
use crate::chart::{Chart, preview_chart};
use crate::comparison::ComparisonDialog;
use crate::findings::findings;
use crate::folder::FolderView;
use crate::header::header;
use crate::headline::{caveats, headline};
use crate::reader::Reader;
use crate::replay::ReplayView;
use crate::state::{Action, Dispatch, State, on};
use crate::tabs::Tabs;
use crate::welcome::welcome;
use crate::{dropping, engine};

#[component]
pub fn App() -> Html {
    let state = use_reducer(|| State { wanted: Address::of_page(), ..State::default() });
    let dispatch = state.dispatcher();
    let wanted_run = state.wanted.run;
    use_effect_with(dispatch.clone(), move |dispatch| {
        engine::start(dispatch.clone());
        dropping::listen();
        if is_served() {
            engine::send(Command::Served { run: wanted_run });
        }
    });
    use_effect_with(state.address(), Address::show);
    use_effect_with((state.selected_call(), state.generation, state.growths), |(call, ..)| {
        if let Some(call) = call.clone() {
            engine::ask(Question::Detail { call });
        }
    });

    use_effect_with((state.wanted_replay(), state.generation), |(settings, _)| {
        if let Some(settings) = settings.clone() {
            engine::ask(Question::Replay { settings, row: None });
        }
    });

    html! {
        <>
            { header(&state, &dispatch) }
            <main>
                if let Some(error) = &state.error {
                    <div class="alert" role="alert">
                        <p>{ error }</p>
                        <button onclick={on(&dispatch, || Action::DismissError)}>{ "Dismiss" }</button>
                    </div>
                }
                if let Some(opened) = state.opened.as_ref().filter(|opened| !opened.problems.is_empty()) {
                    <details class="finding">
                        <summary>{ format!("{} could not be read", plural(opened.problems.len(), "other file")) }</summary>
                        { for opened.problems.iter().map(|problem| html! { <p>{ problem }</p> }) }
                    </details>
                }
                if let Some(progress) = &state.progress {
                    { loading(progress, &state) }
                } else if state.overview.is_some() && !state.shows_folder {
                    { run(&state, &dispatch) }
                } else if state.folder.is_none() {
                    { welcome(&state.tokenizers) }
                }
                // It stays while a run is open, and so keeps its order and its choices.
                if let Some(folder) = state.folder.clone() {
                    <FolderView {folder} is_shown={state.shows_folder && state.progress.is_none()} />
                }
            </main>
            if let Some((block, text)) = state.text.clone() {
                <Reader {block} {text} onclose={on(&dispatch, || Action::CloseDialog)} />
            }
            if let Some(comparison) = state.comparison.clone() {
                <ComparisonDialog {comparison} onclose={on(&dispatch, || Action::CloseDialog)} />
            }
            if state.dragging {
                <div class="drop-cover"><p>{ "Drop to open" }</p></div>
            }
        </>
    }
}

fn loading(progress: &Progress, state: &State) -> Html {
    html! {
        <section class="card loading">
            <div class="bar-row">
                <p role="status">{ &progress.label }</p>
                <progress aria-label="Progress" value={progress.share.map(|share| share.to_string())} />
                <button onclick={|_| engine::cancel()}>{ "Cancel" }</button>
            </div>
            { state.preview.as_ref().map(|preview| preview_chart(preview)) }
        </section>
    }
}

fn run(state: &State, dispatch: &Dispatch) -> Html {
    let Some(overview) = &state.overview else { return Html::default() };
    let Some((thread, call)) = state.selected else {
        return html! {
            <>
                <section class="card empty"><h2>{ "This log holds no model call" }</h2><p>{ "Either nothing was sent, or every request failed." }</p></section>
                { caveats(&overview.report) }
            </>
        };
    };
    if state.shows_replay {
        return match state.replayed.clone().filter(|_| state.wanted_replay().is_none()) {
            Some(replayed) => html! { <ReplayView {replayed} /> },
            None if state.error.is_some() => Html::default(),
            None => loading(&Progress { label: "Replaying the run".into(), share: None }, state),
        };
    }
    html! {
        <>
            { headline(&overview.report) }
            { findings(&overview.report.findings, dispatch) }
            <Chart overview={overview.clone()} {thread} {call} dispatch={dispatch.clone()} />
            <div class="columns">
                if let Some(detail) = state.detail.clone() {
                    <CallPanel {detail} calls={overview.series[thread].len()} dispatch={dispatch.clone()} />
                } else {
                    <section class="card" />
                }
                <Tabs overview={overview.clone()} search={state.search.clone()} dispatch={dispatch.clone()} />
            </div>
            { caveats(&overview.report) }
        </>
    }
}
