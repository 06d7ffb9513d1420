//! What the page shows, and how events change that.

use std::rc::Rc;

use ctxscope_lab::protocol::{Choice, Command, Event, Machine, Progress, Question};
use ctxscope_recall::{Answered, Run};
use yew::{Callback, Reducible, UseReducerDispatcher};

use crate::setup::{Experiment, Setup};
use crate::{engine, viewer};

#[derive(Clone, Default)]
pub struct State {
    pub setup: Setup,
    pub machine: Machine,
    /// The latest first. A run is named by when it started.
    pub runs: Vec<Rc<Run>>,
    pub shown: Option<String>,
    pub overlaid: Vec<String>,
    /// A run and the condition of it whose trials are open.
    pub opened: Option<(String, usize)>,
    pub work: Option<Work>,
    pub error: Option<String>,
}

#[derive(Clone, Default)]
pub struct Work {
    pub progress: Progress,
    pub question: Option<Question>,
    /// Once its trials have begun.
    pub run: Option<String>,
    pub is_paused: bool,
    /// It measures the policies that the viewer handed over.
    is_for_viewer: bool,
}

pub enum Action {
    Engine(Event),
    Set(Box<dyn FnOnce(&mut Setup)>),
    /// With a run, goes on with that one.
    Run(Option<Rc<Run>>),
    Pause,
    Proceed,
    Show(String),
    Overlay(String),
    Delete(String),
    Open(Option<(String, usize)>),
    DismissError,
}

pub type Dispatch = UseReducerDispatcher<State>;

pub fn on<E: 'static>(dispatch: &Dispatch, action: impl Fn() -> Action + 'static) -> Callback<E> {
    let dispatch = dispatch.clone();
    Callback::from(move |_| dispatch.dispatch(action()))
}

impl State {
    pub fn run(&self, started: &str) -> Option<&Rc<Run>> {
        self.runs.iter().find(|run| run.started == started)
    }

    fn add(&mut self, run: Run) {
        self.runs.retain(|other| other.started != run.started);
        self.shown = Some(run.started.clone());
        self.runs.push(Rc::new(run));
        self.runs.sort_by(|a, b| b.started.cmp(&a.started));
    }

    fn add_result(&mut self, result: Answered, revision: Option<String>) {
        let Some(Work { run: Some(started), is_for_viewer, .. }) = &self.work else { return };
        let Some(run) = self.runs.iter_mut().find(|run| run.started == *started) else { return };
        let run = Rc::make_mut(run);
        run.model.revision = revision;
        run.results.push(result);
        if *is_for_viewer {
            viewer::tell(run);
        }
    }

    fn start(&mut self, resume: Option<&Run>) {
        match self.setup.order(resume) {
            Ok(order) => {
                let is_for_viewer =
                    self.machine.is_from_viewer && matches!(order.choice, Choice::Policies { .. });
                engine::send(Command::Run(Box::new(order)));
                self.work = Some(Work { is_for_viewer, ..Work::default() });
                self.error = None;
            }
            Err(error) => self.error = Some(error),
        }
    }

    fn receive(&mut self, event: Event) {
        match (event, &mut self.work) {
            (Event::Machine(machine), _) => {
                if machine.is_from_viewer && !self.machine.is_from_viewer {
                    self.setup.experiment = Experiment::Policies;
                }
                self.machine = machine;
            }
            (Event::Saved(saved), _) => {
                for run in saved {
                    self.add(run);
                }
                self.shown = self.runs.first().map(|run| run.started.clone());
            }
            (Event::Imported(run), _) => self.add(*run),
            (Event::Progress(progress), Some(work)) => work.progress = progress,
            (Event::Ask(question), Some(work)) => work.question = Some(question),
            (Event::Started(run), Some(work)) => {
                work.run = Some(run.started.clone());
                self.add(*run);
            }
            (Event::Result(result, revision), _) => self.add_result(*result, revision),
            (Event::Unsaved, _) => {
                self.error = Some("The browser has no room to save these results. They are still here: export them before you leave.".into());
            }
            (Event::Failed(error), _) => self.error = Some(error),
            (Event::Idle(error), _) => (self.work, self.error) = (None, error.or(self.error.take())),
            _ => {}
        }
    }
}

impl Reducible for State {
    type Action = Action;

    fn reduce(self: Rc<Self>, action: Action) -> Rc<Self> {
        let mut state = (*self).clone();
        match action {
            Action::Engine(event) => state.receive(event),
            Action::Set(change) => change(&mut state.setup),
            Action::Run(resume) => state.start(resume.as_deref()),
            Action::Pause | Action::Proceed => {
                let is_paused = matches!(action, Action::Pause);
                engine::send(if is_paused { Command::Pause } else { Command::Proceed });
                state.work = state.work.map(|work| Work { is_paused, question: None, ..work });
            }
            Action::Show(started) => state.shown = Some(started),
            Action::Overlay(started) => match state.overlaid.iter().position(|other| *other == started) {
                Some(index) => _ = state.overlaid.remove(index),
                None => state.overlaid.push(started),
            },
            Action::Delete(started) => {
                engine::send(Command::Delete(started.clone()));
                state.runs.retain(|run| run.started != started);
                state.shown = state
                    .shown
                    .filter(|shown| *shown != started)
                    .or(state.runs.first().map(|run| run.started.clone()));
            }
            Action::Open(opened) => state.opened = opened,
            Action::DismissError => state.error = None,
        }
        Rc::new(state)
    }
}
