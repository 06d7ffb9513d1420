//! What a worker holds, and what each command does to it.

use std::sync::Arc;

use ctxscope_bridge::JsTokenizer;
use ctxscope_core::{CallRef, Config, Error, ErrorCode, Result};
use ctxscope_engine::{Counting, Depth, samples};
use ctxscope_report::{Overview, Survey};
use ctxscope_web::mailbox::{self, emit, reply};
use ctxscope_web::protocol::{
    Candidate, Command, Event, NamedTokenizer, Offer, Opened, Reply, Setup, Tokenizers,
};
use ctxscope_workers::fetch::GENERATED;
use ctxscope_workers::{Dropped, site_url};
use gloo::timers::callback::Timeout;
use js_sys::Date;

use crate::files::text_of;
use crate::open_run::OpenRun;
use crate::served::{self, Mirror};
use crate::survey::Surveying;
use crate::{candidates, reading, tokenizers};

const CONFIG_FILE: &str = "ctxscope.json";
/// A growing log is looked at again after this, or after four times as long as reading it took.
const FOLLOW_INTERVAL_MS: f64 = 1_000.0;

#[derive(Default)]
pub struct Session {
    setup: Setup,
    /// Made from `setup`.
    counting: Counting,
    offer: Offer,
    open: Option<OpenRun>,
    surveying: Option<Surveying>,
    next_look: Option<Timeout>,
}

impl Session {
    pub async fn handle(&mut self, command: Command) -> Result<()> {
        match command {
            Command::SetUp(Setup { config, tokenizer }) => {
                self.use_config(config)?;
                self.use_tokenizer(tokenizer).await?;
                self.emit_tokenizers().await;
            }
            Command::Resume(offer) => {
                self.offer = offer;
                self.survey();
            }
            Command::Open(files) => self.open_dropped(files).await?,
            Command::Served { run } => {
                self.present(served::offer().await?).await?;
                if let Some(index) =
                    run.filter(|&index| self.offer.is_listed() && index < self.offer.runs.len())
                {
                    self.open_listed(index).await?;
                }
            }
            Command::Sample => self.present(Offer::only(Candidate::Sample)).await?,
            Command::Example => self.present(Offer::only(Candidate::Example)).await?,
            Command::Run { index } => self.open_listed(index).await?,
            Command::Follow => self.follow().await,
            Command::Survey { index, run } => reply(Reply::Surveyed(self.survey_one(index, &run).await)),
            Command::Tokenizer { name } => {
                let tokenizer = match name {
                    Some(name) => Some(tokenizers::saved(name).await?),
                    None => None,
                };
                self.use_tokenizer(tokenizer).await?;
                self.recount().await?;
            }
            Command::ForgetTokenizers => {
                tokenizers::forget_all().await;
                self.use_tokenizer(None).await?;
                self.recount().await?;
            }
            Command::Ask(question) => self.open.as_mut().ok_or_else(not_open)?.answer(question).await?,
        }
        Ok(())
    }

    fn use_config(&mut self, json: Option<String>) -> Result<()> {
        self.counting.config = json.as_deref().map(Config::parse).transpose()?.unwrap_or_default();
        self.setup.config = json;
        reply(Reply::SetUp(self.setup.clone()));
        Ok(())
    }

    async fn use_tokenizer(&mut self, tokenizer: Option<NamedTokenizer>) -> Result<()> {
        self.counting.open = match &tokenizer {
            Some(named) => Some(Arc::new(JsTokenizer::load(&site_url(GENERATED), &named.files).await?)),
            None => None,
        };
        self.setup.tokenizer = tokenizer;
        reply(Reply::SetUp(self.setup.clone()));
        Ok(())
    }

    async fn emit_tokenizers(&self) {
        let active = self.setup.tokenizer.as_ref().map(|tokenizer| tokenizer.name.clone());
        let mut saved = tokenizers::saved_names().await;
        if let Some(unsaved) = active.clone().filter(|name| !saved.contains(name)) {
            saved.push(unsaved);
        }
        emit(Event::Tokenizers(Tokenizers { saved, active }));
    }

    async fn open_dropped(&mut self, mut files: Vec<Dropped>) -> Result<()> {
        reading::announce("Looking at the files", 0.0);
        let config = files.iter().position(|dropped| dropped.file.name() == CONFIG_FILE);
        if let Some(index) = config {
            self.use_config(Some(text_of(&files.remove(index)).await?))?;
        }
        match tokenizers::among(&files).await? {
            Some(tokenizer) => {
                self.use_tokenizer(Some(tokenizer.clone())).await?;
                tokenizers::save(&tokenizer).await;
            }
            None if config.is_none() => return self.present(candidates::among(files)?).await,
            None => {}
        }
        // A model's folder holds other JSON files, which are no logs and no mistake.
        files.retain(|dropped| {
            !["tokenizer", "vocab"].iter().any(|start| dropped.file.name().starts_with(start))
        });
        match candidates::among(files) {
            Ok(offer) => {
                self.emit_tokenizers().await;
                self.present(offer).await
            }
            Err(_) => self.recount().await,
        }
    }

    /// The run that is open stays so unless the new one can be shown.
    async fn present(&mut self, offer: Offer) -> Result<()> {
        if offer.is_listed() {
            self.open = None;
            emit(Event::Listing(offer.runs.len()));
            self.adopt(offer);
            return Ok(());
        }
        let (open, overview) = self.load(&offer.runs[0], 0).await?;
        self.adopt(offer);
        self.show(open, overview)
    }

    fn adopt(&mut self, offer: Offer) {
        reply(Reply::Offered(offer.clone()));
        self.offer = offer;
        self.survey();
    }

    /// It ends any earlier survey.
    fn survey(&mut self) {
        self.surveying =
            self.offer.is_listed().then(|| Surveying::start(self.offer.clone(), self.setup.clone()));
    }

    async fn survey_one(&self, index: usize, run: &Candidate) -> Result<Box<Survey>> {
        let (files, name) = (candidates::load(run).await?, candidates::label(run));
        Ok(ctxscope_engine::survey(files, index, &name, Depth::Whole, &self.counting).await?.into())
    }

    async fn open_listed(&mut self, index: usize) -> Result<()> {
        let (open, overview) = self.load(self.offer.runs.get(index).ok_or_else(not_open)?, index).await?;
        self.show(open, overview)
    }

    async fn load(&self, candidate: &Candidate, index: usize) -> Result<(OpenRun, Overview)> {
        reading::announce_reading();
        let (files, mirror) = match *candidate {
            Candidate::Served { run, .. } => {
                let mut mirror = Mirror::empty(run);
                mirror.refresh().await?;
                (mirror.files(), Some(mirror))
            }
            _ => (candidates::load(candidate).await?, None),
        };
        let (run, overview) = reading::read(&files, &self.counting).await?;
        let is_example = matches!(candidate, Candidate::Example);
        Ok((OpenRun { index, files, run, limit: None, mirror, is_example }, overview))
    }

    /// After a change of tokenizer or of prices.
    async fn recount(&mut self) -> Result<()> {
        self.emit_tokenizers().await;
        self.survey();
        let Some(files) = self.open.as_ref().map(|open| open.files.clone()) else {
            emit(Event::Idle(None));
            return Ok(());
        };
        reading::announce_reading();
        let (run, overview) = reading::read(&files, &self.counting).await?;
        let earlier = self.open.take().ok_or_else(not_open)?;
        self.show(OpenRun { run, limit: None, ..earlier }, overview)
    }

    fn show(&mut self, open: OpenRun, overview: Overview) -> Result<()> {
        let (candidate, is_listed) = (&self.offer.runs[open.index], self.offer.is_listed());
        let example_settings =
            || serde_json::from_value(samples::example_options()).expect("they are a replay's");
        emit(Event::Opened(Opened {
            label: candidates::label(candidate),
            index: is_listed.then_some(open.index),
            followed: open.mirror.is_some(),
            synthetic: matches!(candidate, Candidate::Sample | Candidate::Example),
            configured: self.setup.config.is_some(),
            problems: if is_listed { Vec::new() } else { self.offer.problems.clone() },
            replay: open.is_example.then(example_settings),
        }));
        emit(Event::Overview(overview.into()));
        self.next_look = open.mirror.is_some().then(|| follow_in(FOLLOW_INTERVAL_MS));
        let open = self.open.insert(open);
        if matches!(candidate, Candidate::Pair(_)) {
            open.compare(Some(CallRef::of_main(1)), CallRef::of_main(2))?;
        }
        Ok(())
    }

    async fn follow(&mut self) {
        let Some(open) = self.open.as_mut().filter(|open| open.mirror.is_some()) else { return };
        let start = Date::now();
        // The server may have stopped, or a file be half written. What is shown then stays.
        let _ = open.catch_up(&self.counting).await;
        self.next_look = Some(follow_in(FOLLOW_INTERVAL_MS.max(4.0 * (Date::now() - start))));
    }
}

fn follow_in(milliseconds: f64) -> Timeout {
    Timeout::new(milliseconds as u32, || mailbox::post(Command::Follow))
}

fn not_open() -> Error {
    Error::new(ErrorCode::Internal, "The engine has been started afresh since this was read. Open it again.")
}
