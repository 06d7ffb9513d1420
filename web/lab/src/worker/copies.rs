//! Copies of a model, each in a worker of its own.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;

use async_trait::async_trait;
use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_lab::Remote;
use ctxscope_model::{Order, Report, SCRIPT, Weights};
use ctxscope_recall::Lanes;
use ctxscope_workers::Running;
use futures_channel::mpsc::{self, UnboundedReceiver};
use futures_util::StreamExt;
use futures_util::future::try_join_all;

use crate::page::Page;

const NO_ENGINE: &str = "The engine could not be loaded. This copy may have been built without the engine for local models, as an install from git is. Run `cargo xtask build` in a clone, or use an endpoint.";

pub struct ModelWorker {
    worker: Running<Remote<Order, Report>>,
    reports: RefCell<UnboundedReceiver<Report>>,
    is_loaded: Cell<bool>,
}

impl ModelWorker {
    /// This is what fetches Burn.
    pub async fn start() -> Result<Self> {
        let (sender, reports) = mpsc::unbounded();
        let on_report = move |report| drop(sender.unbounded_send(report));
        let on_crash = {
            let on_report = on_report.clone();
            move |cause: String| on_report(Report::Failed(explain_crash(&cause)))
        };
        let worker = ctxscope_workers::spawn(SCRIPT, on_report, on_crash);
        let started = Self { worker, reports: reports.into(), is_loaded: Cell::new(false) };
        started.ask(Order::Greet, |_| {}).await.map_err(|_| Error::new(ErrorCode::Model, NO_ENGINE))?;
        Ok(started)
    }

    async fn ask(&self, order: Order, progress: impl Fn(f64)) -> Result<Report> {
        self.worker.send(order);
        loop {
            let report = poll_fn(|context| self.reports.borrow_mut().poll_next_unpin(context)).await;
            match report.expect("the worker holds the sender") {
                Report::Progress(share) => progress(share),
                Report::Failed(message) => return Err(Error::new(ErrorCode::Model, message)),
                answer => return Ok(answer),
            }
        }
    }
}

/// A panic is reported by the worker itself, so a bare trap is an allocation that failed.
fn explain_crash(cause: &str) -> String {
    if cause.contains("RuntimeError") {
        "The model ran out of memory.".into()
    } else {
        format!("The model's engine stopped: {cause}")
    }
}

pub struct Copies<'a> {
    workers: RefCell<Vec<Rc<ModelWorker>>>,
    config: String,
    weights: Vec<Weights>,
    on_gpu: bool,
    page: &'a Page,
}

impl<'a> Copies<'a> {
    pub fn new(
        first: ModelWorker,
        config: String,
        weights: Vec<Weights>,
        on_gpu: bool,
        page: &'a Page,
    ) -> Self {
        Self { workers: RefCell::new(vec![Rc::new(first)]), config, weights, on_gpu, page }
    }

    async fn load(&self, worker: &ModelWorker) -> Result<()> {
        if !worker.is_loaded.replace(true) {
            let order = Order::Load {
                config: self.config.clone(),
                weights: self.weights.clone(),
                on_gpu: self.on_gpu,
            };
            worker.ask(order, |share| self.page.progress("Loading the weights", Some(share))).await?;
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl Lanes for Copies<'_> {
    fn share_weights(&self) -> bool {
        false
    }

    async fn grow_to(&self, lanes: usize) -> Result<()> {
        let lacking = self.workers.borrow().len()..lanes;
        let added = try_join_all(lacking.map(|_| ModelWorker::start())).await?;
        self.workers.borrow_mut().extend(added.into_iter().map(Rc::new));
        let workers = self.workers.borrow().clone();
        try_join_all(workers.iter().map(|worker| self.load(worker))).await?;
        Ok(())
    }

    async fn next(&self, lane: usize, tokens: Vec<u32>) -> Result<u32> {
        let worker = self.workers.borrow()[lane].clone();
        match worker.ask(Order::Next(tokens), |_| {}).await? {
            Report::Token(token) => Ok(token),
            _ => unreachable!("a worker takes one order at a time"),
        }
    }
}
