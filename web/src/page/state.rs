//! What the page shows, and how events change that.

use std::rc::Rc;

use ctxscope_core::{BlockText, CallRef};
use ctxscope_report::{CallDetail, Overview, Preview, Search};
use ctxscope_ui::Shared;
use ctxscope_web::protocol::{Comparison, Event, Folder, Opened, Progress, ReplaySettings, Tokenizers};
use yew::Reducible;

use crate::address::Address;
use crate::replayed::{Recall, Replayed};

#[derive(Clone, Default)]
pub struct State {
    pub progress: Option<Progress>,
    pub preview: Option<Shared<Preview>>,
    pub opened: Option<Shared<Opened>>,
    /// How many runs have been opened, which tells one run's calls from the next one's.
    pub generation: usize,
    pub overview: Option<Shared<Overview>>,
    /// Indices of a thread and of a call in it.
    pub selected: Option<(usize, usize)>,
    pub detail: Option<Shared<CallDetail>>,
    pub text: Option<(usize, Shared<BlockText>)>,
    pub comparison: Option<Shared<Comparison>>,
    pub folder: Option<Shared<Folder>>,
    pub shows_folder: bool,
    /// How often the open run has grown.
    pub growths: usize,
    /// With what was searched for.
    pub search: Option<(String, Shared<Search>)>,
    /// Where the page was told to be, until a run is open.
    pub wanted: Address,
    pub shows_replay: bool,
    /// How many have been played.
    pub replays: usize,
    pub replayed: Option<Shared<Replayed>>,
    pub tokenizers: Tokenizers,
    pub error: Option<String>,
    pub dragging: bool,
}

pub enum Action {
    Engine(Event),
    /// A call of the thread that is shown.
    SelectCall(usize),
    /// A thread, at its last call.
    SelectThread(String),
    GoTo(CallRef),
    ShowReplay(bool),
    ShowFolder,
    CloseDialog,
    DismissError,
    /// Files are being dragged over the page.
    Dragging(bool),
    /// The lab has measured the replay with this number.
    Measured {
        replay: usize,
        recall: Recall,
    },
    Cancelled,
}

impl State {
    pub fn selected_call(&self) -> Option<CallRef> {
        let (thread, call) = self.selected?;
        Some(CallRef { thread: self.overview.as_ref()?.report.threads[thread].id.clone(), number: call + 1 })
    }

    pub fn address(&self) -> Address {
        match self.selected.zip(self.opened.as_ref()) {
            Some(_) if self.shows_folder => Address::default(),
            Some(((thread, call), opened)) => Address {
                run: opened.index,
                thread: (thread > 0).then_some(thread),
                call: Some(call + 1),
                is_replay: self.shows_replay,
            },
            None => self.wanted.clone(),
        }
    }

    /// Those of the replay that is to be shown, if there are no results for it yet.
    pub fn wanted_replay(&self) -> Option<ReplaySettings> {
        let (thread, _) = self.selected.filter(|_| self.shows_replay)?;
        let thread = self.selected_call().filter(|_| thread > 0).map(|call| call.thread);
        let is_played = self.replayed.as_ref().is_some_and(|replayed| replayed.settings.thread == thread);
        (!is_played).then(|| ReplaySettings {
            thread,
            ..self.opened.as_ref().and_then(|opened| opened.replay.clone()).unwrap_or_default()
        })
    }

    fn select(&mut self, thread: Option<&str>, call: usize) {
        let Some(overview) = &self.overview else { return };
        let thread = overview.report.threads.iter().position(|each| thread.is_none_or(|id| each.id == id));
        self.selected =
            thread.and_then(|thread| Some((thread, call.min(overview.series[thread].len().checked_sub(1)?))));
    }

    fn receive(&mut self, event: Event) {
        match event {
            Event::Progress(progress) => (self.progress, self.error) = (Some(progress), None),
            Event::Preview(preview) => self.preview = Some(Shared::new(preview)),
            Event::Opened(opened) => {
                (self.shows_replay, self.replayed) = (opened.replay.is_some(), None);
                self.folder = self.folder.take().filter(|_| opened.index.is_some());
                self.wanted = Some(std::mem::take(&mut self.wanted))
                    .filter(|wanted| wanted.run == opened.index)
                    .unwrap_or_default();
                (self.shows_folder, self.search) = (false, None);
                self.opened = Some(Shared::new(opened));
                self.generation += 1;
                self.comparison = None;
                (self.overview, self.selected, self.detail, self.text) = (None, None, None, None);
            }
            Event::Overview(overview) => {
                self.overview = Some(Shared::new(*overview));
                (self.progress, self.preview) = (None, None);
                if self.selected.is_none() {
                    let wanted = std::mem::take(&mut self.wanted);
                    let thread = self
                        .overview
                        .as_ref()
                        .and_then(|overview| Some(overview.report.threads.get(wanted.thread?)?.id.clone()));
                    self.select(
                        thread.as_deref(),
                        wanted.call.map_or(usize::MAX, |number| number.saturating_sub(1)),
                    );
                    self.shows_replay |= wanted.is_replay;
                }
            }
            Event::Grown(overview) => {
                // Whoever was at the last call stays at the last.
                let is_last = self
                    .selected
                    .zip(self.overview.as_ref())
                    .is_none_or(|((thread, call), old)| call + 1 == old.series[thread].len());
                let selected = self.selected_call();
                (self.overview, self.growths) = (Some(Shared::new(*overview)), self.growths + 1);
                self.select(
                    selected.as_ref().map(|call| &*call.thread),
                    selected.as_ref().filter(|_| !is_last).map_or(usize::MAX, |call| call.number - 1),
                );
                if self.selected.is_none() {
                    self.select(None, usize::MAX);
                }
            }
            Event::Listing(found) => {
                let (tokenizers, wanted) =
                    (std::mem::take(&mut self.tokenizers), std::mem::take(&mut self.wanted));
                let folder = Some(Shared::new(Folder { report: None, done: 0, found }));
                *self = Self {
                    folder,
                    shows_folder: true,
                    tokenizers,
                    wanted,
                    generation: self.generation + 1,
                    replays: self.replays,
                    ..Self::default()
                }
            }
            Event::Folder(folder) => self.folder = self.folder.as_ref().map(|_| Shared::new(*folder)),
            Event::Search(text, search) => self.search = Some((text, Shared::new(*search))),
            Event::Detail(detail) => self.detail = Some(Shared::new(*detail)),
            Event::Text(block, text) => self.text = Some((block, Shared::new(text))),
            Event::Comparison(comparison) => self.comparison = Some(Shared::new(*comparison)),
            Event::Replay { settings, row, replay } => {
                let mut replay = *replay;
                if let Some((row, earlier)) = row.zip(self.replayed.as_ref()) {
                    let mut rows = earlier.replay.policies.clone();
                    rows.splice(row.min(rows.len())..(row + 1).min(rows.len()), replay.policies);
                    replay.policies = rows;
                }
                self.replays += 1;
                self.replayed =
                    Some(Shared::new(Replayed { settings, replay, number: self.replays, recall: None }));
            }
            Event::Tokenizers(tokenizers) => self.tokenizers = tokenizers,
            Event::Idle(error) => (self.progress, self.preview, self.error) = (None, None, error),
        }
    }
}

impl Reducible for State {
    type Action = Action;

    fn reduce(self: Rc<Self>, action: Action) -> Rc<Self> {
        let mut state = (*self).clone();
        match action {
            Action::Engine(event) => state.receive(event),
            Action::SelectCall(call) => state.selected = state.selected.map(|(thread, _)| (thread, call)),
            Action::SelectThread(thread) => state.select(Some(&thread), usize::MAX),
            Action::GoTo(call) => state.select(Some(&call.thread), call.number - 1),
            Action::ShowReplay(shows) => state.shows_replay = shows,
            Action::ShowFolder => state.shows_folder = true,
            Action::CloseDialog => (state.text, state.comparison) = (None, None),
            Action::DismissError => state.error = None,
            Action::Dragging(dragging) => state.dragging = dragging,
            Action::Measured { replay, recall } => {
                if let Some(replayed) = state.replayed.as_mut().filter(|replayed| replayed.number == replay) {
                    *replayed = Shared::new(Replayed { recall: Some(recall), ..(**replayed).clone() });
                }
            }
            Action::Cancelled => {
                state = Self { generation: state.generation, replays: state.replays, ..Self::default() }
            }
        }
        Rc::new(state)
    }
}

pub type Dispatch = yew::UseReducerDispatcher<State>;

/// A handler for any event that dispatches an action.
pub fn on<E: 'static>(dispatch: &Dispatch, action: impl Fn() -> Action + 'static) -> yew::Callback<E> {
    let dispatch = dispatch.clone();
    yew::Callback::from(move |_| dispatch.dispatch(action()))
}
