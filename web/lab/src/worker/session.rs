//! One run, from its model to its last trial.

use std::cell::RefCell;
use std::sync::Arc;

use async_trait::async_trait;
use ctxscope_core::{Error, Result};
use ctxscope_engine::{File, Files, MemoryFile};
use ctxscope_lab::protocol::{Choice, Event, Material, Order, Source};
use ctxscope_recall::{Answerer, Endpoint, Experiment, Forecast, Observer, Platform, Run, Trials};
use ctxscope_workers::Dropped;

use crate::browser::{Browser, bytes_of};
use crate::gate::Gate;
use crate::local::{Folder, Loader};
use crate::page::Page;
use crate::{gpu, storage};

/// A longer run waits for a yes.
const LONG_SECONDS: f64 = 120.0;

pub struct Session<'a> {
    pub page: &'a Page,
    pub gate: &'a Gate,
    pub folder: Option<Folder>,
    pub material: Material,
}

impl Session<'_> {
    pub async fn run(self, order: Order) -> Result<()> {
        self.page.progress("Looking for the model", None);
        let browser = Browser::new();
        let loader = async || -> Result<Loader> {
            Ok(Loader { browser: &browser, page: self.page, gpu: gpu::chosen(order.device).await? })
        };
        let parts = match &order.source {
            Source::Endpoint(options) => {
                return self.ask(&Endpoint::open(options.clone(), &browser).await?, &order, &browser).await;
            }
            Source::Hub { id, url } => loader().await?.hub(id, url, self.gate).await?,
            Source::Folder => {
                let unchosen = || Error::bad_input("Choose the model's folder first.");
                loader().await?.folder(self.folder.as_ref().ok_or_else(unchosen)?).await?
            }
        };
        self.ask(&parts.load(&browser).await?, &order, &browser).await
    }

    async fn ask(&self, answerer: &dyn Answerer, order: &Order, platform: &dyn Platform) -> Result<()> {
        let model = answerer.info();
        if let Some(earlier) = &order.resume {
            earlier.check_can_go_on_with(&model)?;
        }
        let progress = |label: &str, share| self.page.progress(label, share);
        progress("Preparing the prompts", None);
        let experiment = self.experiment(&order.choice).await?;
        let plan = experiment.plan(answerer, &progress).await?;
        let may_prime = order.is_primed && answerer.can_prime();
        let new = || Run::new(&plan, model.clone(), may_prime, experiment.directory(), platform.now());
        let run = RefCell::new(order.resume.clone().unwrap_or_else(new));
        let trials = Trials { plan: &plan, run: &run, answerer, platform, to_end: false };

        let forecast = trials.prepare(&progress).await?;
        match forecast {
            Forecast::Local { seconds, .. } if seconds <= LONG_SECONDS => {}
            Forecast::Local { .. } => {
                self.gate.confirm(self.page, forecast.text(&model.device), "Start").await
            }
            Forecast::Endpoint { .. } => {
                self.gate.confirm(self.page, forecast.text(&model.device), "Send").await
            }
        }
        self.page.tell(Event::Started(Box::new(run.borrow().clone())));
        let watcher = Watcher { session: self, forecast: &forecast, earlier: run.borrow().results.len() };
        watcher.show_progress(&run.borrow());
        trials.run(&forecast, &watcher).await
    }

    async fn experiment(&self, choice: &Choice) -> Result<Experiment> {
        Ok(match choice {
            Choice::Directory(directory) => Experiment::Directory(directory.clone()),
            Choice::Own { fact, text } => {
                let file = match self.material.files.first() {
                    Some(first) => read(first).await?,
                    None => Arc::new(MemoryFile::new("The text", text.as_str())),
                };
                Experiment::Own(fact.clone(), file)
            }
            &Choice::Policies { summarizes } => {
                let mut files = Vec::new();
                for dropped in &self.material.files {
                    files.push(read(dropped).await?);
                }
                let files = if files.is_empty() { None } else { Some(Files(files)) };
                Experiment::Policies {
                    files,
                    options: self.material.settings.clone().unwrap_or_default(),
                    summarizes,
                }
            }
        })
    }
}

async fn read(Dropped { path, file }: &Dropped) -> Result<Arc<dyn File>> {
    Ok(Arc::new(MemoryFile::new(file.name(), bytes_of(path, file).await?)))
}

/// Passes each result to the page, and saves it.
struct Watcher<'a> {
    session: &'a Session<'a>,
    forecast: &'a Forecast,
    /// The number of results from before the run was last stopped.
    earlier: usize,
}

impl Watcher<'_> {
    fn show_progress(&self, run: &Run) {
        let share = run.results.len() as f64 / run.planned as f64;
        self.session.page.progress(&self.forecast.status(run, self.earlier), Some(share));
    }
}

#[async_trait(?Send)]
impl Observer for Watcher<'_> {
    async fn before_trial(&self) {
        self.session.gate.pass().await;
    }

    async fn answered(&self, run: &RefCell<Run>) {
        let page = self.session.page;
        let saving = {
            let run = run.borrow();
            let result = run.results.last().expect("one was just added");
            page.tell(Event::Result(Box::new(result.clone()), run.model.revision.clone()));
            self.show_progress(&run);
            storage::save_run(&run)
        };
        if saving.await.is_err() {
            page.tell(Event::Unsaved);
        }
    }
}
