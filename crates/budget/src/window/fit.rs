//! A window: one conversation's settings and state, and all that can be asked of them.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use ctxscope_core::source::InMemory;
use ctxscope_core::{Error, RequestCount, Result};
use ctxscope_import::editing::{Patch, billed_input};
use serde::Deserialize;
use serde_json::Value;

use crate::branch::Branch;
use crate::calibration::Observation;
use crate::planner_state::PlannerState;
use crate::policy::{Action, Policy};
use crate::refusal::Refusal;
use crate::window::attempt::{Attempt, FitReport, Plan};
use crate::window::digest::{Digests, changed};
use crate::window::memory::{self, Scope};
use crate::window::request::{Mark, Request};
use crate::window::settings::WindowSettings;
use crate::window::state::WindowState;

/// How often a fit is repeated when a chat template turns out to add more than was estimated.
const TEMPLATE_RETRIES: usize = 3;

/// While a fit waits for a summary, its window can take notes, observe, and start sub-agents. So no method holds a
/// borrow across a wait. Fits themselves must take turns.
pub struct Window {
    settings: WindowSettings,
    state: RefCell<WindowState>,
    /// Read from the store when first needed.
    durable_notes: RefCell<Option<Vec<String>>>,
    /// Of the last request. Only a cache: a fit that fails leaves none, and the next reads the request afresh.
    digests: Cell<Option<Box<Digests>>>,
}

#[derive(Default)]
pub struct FitOptions {
    /// For this call alone.
    pub policy: Option<Policy>,
    /// Beside what the window's own options mark.
    pub pinned: Vec<Mark>,
    pub retrieved: Vec<Mark>,
    /// In seconds since 1970.
    pub now: f64,
}

pub enum Fit<T> {
    /// The patch is for the request's body.
    Done(Patch, T),
    /// The window is as it was.
    Refused(Refusal),
}

/// What a [`FitReport`] says of the request that was sent.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sent {
    pub counted: i64,
    pub model: Option<String>,
    #[serde(default)]
    pub unsized_blocks: u32,
}

impl From<&FitReport> for Sent {
    fn from(report: &FitReport) -> Self {
        Self {
            counted: report.counted,
            model: report.model.clone(),
            unsized_blocks: report.unsized_blocks as u32,
        }
    }
}

impl Window {
    pub fn new(settings: WindowSettings, state: WindowState) -> Result<Self> {
        let points_at_store = state.planner.offloaded.len() > state.stored.len();
        if points_at_store && settings.lasting_store().is_none() {
            return Err(Error::bad_input(
                "The state points at texts in a store. Give the window that same store.",
            ));
        }
        Ok(Self {
            settings,
            state: state.into(),
            durable_notes: RefCell::default(),
            digests: Cell::default(),
        })
    }

    /// For a window that stands in for an earlier one, and so must not see what others have noted since.
    pub fn with_durable_notes(self, notes: Option<Vec<String>>) -> Self {
        Self { durable_notes: notes.into(), ..self }
    }

    pub fn state(&self) -> WindowState {
        self.state.borrow().clone()
    }

    /// About what the window takes in memory.
    pub fn bytes(&self) -> usize {
        let digests = self.digests.take();
        let bytes = digests.as_ref().map_or(0, |digests| digests.bytes());
        self.digests.set(digests);
        bytes + self.state.borrow().bytes()
    }

    pub async fn fit(&self, request: &dyn Request, options: &FitOptions) -> Result<Fit<FitReport>> {
        let digests = Digests::read(&self.settings, request, self.digests.take()).await?;
        let mut planner = PlannerState::clone(&self.state.borrow().planner);
        let plan = self.plan(request, &digests, options, None, &mut planner).await?;
        self.digests.set(Some(digests));
        let Plan { patch, report, offloads } = match plan {
            Ok(plan) => plan,
            Err(refusal) => return Ok(Fit::Refused(refusal)),
        };
        // First, so that a store that fails leaves no stub without its text.
        let unstored = memory::offload(self.settings.lasting_store(), offloads).await?;

        let mut state = self.state.borrow_mut();
        if *state.planner != planner {
            state.planner = planner.into();
        }
        if !unstored.is_empty() {
            Arc::make_mut(&mut state.stored).extend(unstored);
        }
        if report.edits.iter().any(|edit| edit.is_new && edit.action == Action::Handoff) {
            Arc::make_mut(&mut state.notes).window.clear();
        }
        Ok(Fit::Done(patch, report))
    }

    /// A sub-agent's first request, and the state for a window of its own.
    pub async fn subagent(
        &self,
        request: &dyn Request,
        branch: &Branch,
        options: &FitOptions,
    ) -> Result<Fit<WindowState>> {
        if branch.task.trim().is_empty() {
            return Err(Error::bad_input("A sub-agent needs a task."));
        }
        let mut state = self.state.borrow().for_subagent(branch.turns.is_none())?;
        let digests = Digests::read(&self.settings, request, None).await?;
        let mut planner = PlannerState::clone(&state.planner);
        match self.plan(request, &digests, options, Some(branch), &mut planner).await? {
            Ok(plan) => {
                state.planner = planner.inherited().into();
                Ok(Fit::Done(plan.patch, state))
            }
            Err(refusal) => Ok(Fit::Refused(refusal)),
        }
    }

    /// With an open model, each plan is checked against its chat template, and made again if it is over.
    async fn plan(
        &self,
        request: &dyn Request,
        digests: &Digests,
        options: &FitOptions,
        branch: Option<&Branch>,
        planner: &mut PlannerState,
    ) -> Result<std::result::Result<Plan, Refusal>> {
        let notes = self.notes().await?;
        let calibration = self.state.borrow().calibration.clone();
        let mut attempt = Attempt {
            settings: &self.settings,
            policy: options.policy.as_ref().unwrap_or(&self.settings.policy),
            request,
            digests,
            pinned: &options.pinned,
            retrieved: &options.retrieved,
            notes: &notes,
            calibration: &calibration,
            now: options.now,
            unseen: 0,
            branch,
        };
        if self.settings.counting.open.is_none() || branch.is_some() {
            return attempt.plan(planner).await;
        }
        let body = request.body()?;
        let (mut edits, mut offloads) = (Vec::new(), Vec::new());
        let mut retries = 0;
        loop {
            let Plan { patch, report, offloads: more } = match attempt.plan(planner).await? {
                Ok(plan) => plan,
                refusal => return Ok(refusal),
            };
            // What an earlier attempt made is still new to the caller.
            edits.extend(report.edits.iter().skip(edits.len()).cloned());
            offloads.extend(more);
            let fitted = patch.apply(&body).map_err(|_| changed())?;
            let after = self.count(&fitted).await?;
            if after.total <= report.budget {
                let before = self.count(&body).await?.total;
                let report = FitReport { edits, before, after: after.total, basis: after.basis, ..report };
                return Ok(Ok(Plan { patch, report, offloads }));
            }
            retries += 1;
            // With no retry left, the whole budget is taken up, which makes the planner refuse.
            attempt.unseen +=
                if retries <= TEMPLATE_RETRIES { after.total - report.after } else { report.budget };
        }
    }

    async fn count(&self, body: &str) -> Result<RequestCount> {
        let file = InMemory(vec![("The request", body.as_bytes())]);
        let transcript = ctxscope_import::read_requests(&file)?;
        let counts = self.settings.counting.counter(&transcript, &file).count_requests().await?;
        counts.into_iter().next().ok_or_else(changed)
    }

    /// Corrects later estimates by the usage of one call, in any provider's shape.
    pub fn observe(&self, sent: &Sent, usage: &Value) -> Observation {
        let model = sent.model.as_deref().unwrap_or_default();
        let calibration = &mut self.state.borrow_mut().calibration;
        calibration.observe(model, (sent.counted, sent.unsized_blocks), billed_input(usage))
    }

    /// If `error` says that the request was too long for the provider, lowers the budget and returns true.
    pub fn recover(&self, sent: &Sent, error: &str) -> bool {
        let model = sent.model.as_deref().unwrap_or_default();
        self.state.borrow_mut().calibration.refused(model, sent.counted, error)
    }

    /// As they were when this window first read them, or last added one.
    pub async fn durable_notes(&self) -> Result<Vec<String>> {
        if let Some(known) = &*self.durable_notes.borrow() {
            return Ok(known.clone());
        }
        let read = memory::durable_notes(self.settings.store.as_deref()).await?;
        Ok(self.durable_notes.borrow_mut().get_or_insert(read).clone())
    }

    /// The durable ones, then the run's, then the window's.
    pub async fn notes(&self) -> Result<Vec<String>> {
        let durable = self.durable_notes().await?;
        let notes = &self.state.borrow().notes;
        Ok([&durable[..], &notes.run, &notes.window].concat())
    }

    /// Durable notes must take turns, since each reads what the one before it wrote.
    pub async fn note(&self, text: &str, scope: Scope) -> Result<()> {
        if scope == Scope::Durable {
            let notes = memory::add_durable_note(self.settings.store.as_deref(), text).await?;
            self.durable_notes.replace(Some(notes));
            return Ok(());
        }
        let mut state = self.state.borrow_mut();
        let notes = Arc::make_mut(&mut state.notes);
        memory::add_once(if scope == Scope::Run { &mut notes.run } else { &mut notes.window }, text);
        Ok(())
    }

    /// The text that a stub points at. A store may serve many conversations, so only this window's own can be fetched.
    pub async fn fetch(&self, id: &str) -> Result<Option<String>> {
        let state = self.state();
        if !state.planner.offloaded.iter().any(|own| own == id) {
            return Ok(None);
        }
        match (state.stored.get(id), &self.settings.store) {
            (Some(text), _) => Ok(Some(text.to_string())),
            (None, Some(store)) => store.get(&memory::text_key(id)).await,
            (None, None) => Ok(None),
        }
    }

    pub fn has_offloaded(&self) -> bool {
        !self.state.borrow().planner.offloaded.is_empty()
    }

    /// Whether extracts stand in for the summariser.
    pub fn is_breaker_open(&self) -> bool {
        self.settings.summarizer.is_some() && self.state.borrow().planner.is_breaker_open()
    }

    pub fn reset_breaker(&self) {
        Arc::make_mut(&mut self.state.borrow_mut().planner).strikes = 0;
    }
}
