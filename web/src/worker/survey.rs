//! Spreads the runs of a folder over more workers, and sends the page the table so far.

use std::cell::{Cell, RefCell};

use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_report::{RunOrder, Survey};
use ctxscope_web::mailbox::{Mailbox, SCRIPT, emit};
use ctxscope_web::protocol::{Candidate, Command, Event, Folder, Offer, Reply, Setup};
use ctxscope_workers::Running;
use ctxscope_workers::fetch::scope;
use futures_channel::mpsc::{self, UnboundedReceiver};
use futures_util::StreamExt;
use futures_util::future::{AbortHandle, abortable, join_all};
use js_sys::Date;

use crate::candidates;

/// Each keeps the memory of the largest run that it has read.
const MOST_WORKERS: usize = 16;
/// Less than this does not pay for starting one.
const BYTES_A_WORKER: u64 = 4_000_000;
/// The table is sent again after this, or after ten times as long as sending it took.
const TABLE_INTERVAL_MS: f64 = 300.0;

/// It goes on beside later commands, until it is done or dropped.
pub struct Surveying(AbortHandle);

impl Surveying {
    pub fn start(offer: Offer, setup: Setup) -> Self {
        let (work, handle) = abortable(async move { read_all(&offer, &setup).await });
        wasm_bindgen_futures::spawn_local(async move {
            let _ = work.await;
        });
        Self(handle)
    }
}

impl Drop for Surveying {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn read_all(Offer { runs, problems }: &Offer, setup: &Setup) {
    let folder = ctxscope_engine::Folder::new(problems.clone());
    let table = RefCell::new(Table { folder, done: 0, found: runs.len(), due: 0.0 });
    let next = Cell::new(0);
    let take_turns = async || {
        let mut idle = None;
        while let Some(run) = runs.get(next.get()) {
            let index = next.replace(next.get() + 1);
            let mut surveyor = idle.take().unwrap_or_else(|| Surveyor::start(setup));
            let survey = match surveyor.read(index, run).await {
                Outcome::Read(survey) => {
                    idle = Some(surveyor);
                    survey.map(|survey| *survey)
                }
                Outcome::Stopped(cause) => {
                    Err(Error::new(ErrorCode::Internal, format!("The engine stopped: {cause}")))
                }
            };
            table.borrow_mut().add(&candidates::label(run), survey);
        }
    };
    join_all((0..worker_count(runs)).map(|_| take_turns())).await;
}

fn worker_count(runs: &[Candidate]) -> usize {
    let cores = scope().navigator().hardware_concurrency() as usize;
    let worthwhile = 1 + runs.iter().map(candidates::size).sum::<u64>() / BYTES_A_WORKER;
    cores.clamp(1, MOST_WORKERS).min(runs.len()).min(worthwhile as usize)
}

struct Table {
    folder: ctxscope_engine::Folder,
    done: usize,
    found: usize,
    /// When it may be sent again.
    due: f64,
}

impl Table {
    fn add(&mut self, name: &str, survey: Result<Survey>) {
        self.folder.add(name, survey);
        self.done += 1;
        let start = Date::now();
        if start < self.due && self.done < self.found {
            return;
        }
        let report = Some(self.folder.report(RunOrder::Cost));
        emit(Event::Folder(Folder { report, done: self.done, found: self.found }.into()));
        let end = Date::now();
        self.due = end + TABLE_INTERVAL_MS.max(10.0 * (end - start));
    }
}

/// A worker that reads one run at a time. If it crashes, that costs only the run.
struct Surveyor {
    worker: Running<Mailbox>,
    outcomes: UnboundedReceiver<Outcome>,
}

enum Outcome {
    Read(Result<Box<Survey>>),
    /// The worker is of no more use.
    Stopped(String),
}

impl Surveyor {
    fn start(setup: &Setup) -> Self {
        let (replies, outcomes) = mpsc::unbounded();
        let failures = replies.clone();
        let on_reply = move |reply| {
            let outcome = match reply {
                Reply::Surveyed(survey) => Outcome::Read(survey),
                Reply::Event(Event::Idle(Some(cause))) => Outcome::Stopped(cause),
                _ => return,
            };
            let _ = replies.unbounded_send(outcome);
        };
        let on_failure = move |cause| {
            let _ = failures.unbounded_send(Outcome::Stopped(cause));
        };
        let worker = ctxscope_workers::spawn(SCRIPT, on_reply, on_failure);
        worker.send(Command::SetUp(setup.clone()));
        Self { worker, outcomes }
    }

    async fn read(&mut self, index: usize, run: &Candidate) -> Outcome {
        self.worker.send(Command::Survey { index, run: run.clone() });
        self.outcomes.next().await.expect("the worker's listeners are kept with it")
    }
}
