//! Turns what the user chose into a plan of trials.

use std::cell::Cell;
use std::sync::Arc;

use async_trait::async_trait;
use ctxscope_budget::replay::{AS_RECORDED, ChatMessage, Marked, Replay, ReplayOptions};
use ctxscope_budget::{Summarizer, SummaryRequest};
use ctxscope_core::numbers::megabytes;
use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_engine::{File, Files, Helpers, samples, unpacked};
use ctxscope_tokenize::Counting;
use serde_json::{Value, json};

use crate::answerer::{Answerer, Question};
use crate::cases;
use crate::directory::Directory;
use crate::plan::Plan;
use crate::platform::Progress;
use crate::probes::{self, OwnFact};

const MAX_TEXT_BYTES: u64 = 8_000_000;
const MAX_SUMMARY_TOKENS: usize = 400;

pub enum Experiment {
    Directory(Directory),
    /// The text of a file of them.
    Cases(String),
    /// The fact is planted in the file, which is a text or a transcript.
    Own(OwnFact, Arc<dyn File>),
    Policies {
        /// Without any, the bundled example.
        files: Option<Files>,
        /// A replay's options, as a user writes them.
        options: serde_json::Map<String, Value>,
        /// The model under test writes the summaries.
        summarizes: bool,
    },
}

impl Experiment {
    /// What gives the same prompts again.
    pub fn directory(&self) -> Option<Directory> {
        if let Self::Directory(directory) = self { Some(directory.clone()) } else { None }
    }

    pub async fn plan(&self, answerer: &dyn Answerer, progress: Progress<'_>) -> Result<Plan> {
        match self {
            Self::Directory(directory) => directory.plan(&|text| answerer.count(text)),
            Self::Cases(text) => cases::plan(text),
            Self::Own(fact, file) => fact.plan(&messages_in(unpacked(file.clone())?).await?),
            Self::Policies { files, options, summarizes } => {
                let writer = summarizes.then(|| Writer {
                    answerer,
                    progress,
                    written: Cell::new(0),
                    failure: Cell::new(None),
                });
                plan_policies(files.clone(), options, writer).await
            }
        }
    }
}

async fn replayed(files: Files, options: ReplayOptions, helpers: Helpers<'_>) -> Result<Replay> {
    let run = ctxscope_engine::Run::open(files, &Counting::default()).await?;
    run.replay(&ReplayOptions { windows: true, ..options }, helpers).await
}

/// A transcript's last window, or a text as one message.
async fn messages_in(file: Arc<dyn File>) -> Result<Vec<ChatMessage>> {
    let options = ReplayOptions::parse(&json!({"policy": AS_RECORDED, "plant": 0}))?;
    match replayed(Files(vec![file.clone()]), options, Helpers::default()).await {
        Ok(mut replay) => Ok(replay.policies.swap_remove(0).last_window),
        Err(error) if error.code != ErrorCode::UnknownFormat => Err(error),
        Err(_) if file.size() > MAX_TEXT_BYTES => {
            let message = format!(
                "{} is over {}, which no model reads at once.",
                file.name(),
                megabytes(MAX_TEXT_BYTES)
            );
            Err(Error::new(ErrorCode::TooLarge, message))
        }
        Err(_) => Ok(vec![ChatMessage {
            role: "user".into(),
            content: file.text()?.replace("\r\n", "\n").trim().into(),
        }]),
    }
}

async fn plan_policies(
    files: Option<Files>,
    own: &serde_json::Map<String, Value>,
    writer: Option<Writer<'_>>,
) -> Result<Plan> {
    // An endpoint's calls could not be counted before they are made.
    if writer.as_ref().is_some_and(|writer| !writer.answerer.can_prime()) {
        return Err(Error::bad_input("Only a local model can be the summariser."));
    }
    let is_private = files.is_some();
    let mut written = if is_private { json!({}) } else { samples::example_options() };
    for (name, value) in own {
        written[name] = value.clone();
    }
    let mut options = ReplayOptions::parse(&written)?;
    // Facts that are only strings cannot be asked about, so then two are planted.
    options.plant = Some(if options.facts.iter().any(Marked::can_be_asked) { 0 } else { 1 });

    let files = files.unwrap_or_else(|| Files::single(samples::example()));
    let summarizer = writer.as_ref().map(|writer| writer as &dyn Summarizer);
    let replay = replayed(files, options, Helpers { summarizer, trimmers: None }).await?;
    let mut plan = probes::of_policies(&replay, is_private)?;
    if let Some(writer) = writer {
        // A replay goes on with extracts, which must not pass for this model's summaries.
        if let Some(failure) = writer.failure.take() {
            return Err(failure);
        }
        plan.title += ", summarised by the model";
    }
    Ok(plan)
}

/// The model under test, as a summariser.
struct Writer<'a> {
    answerer: &'a dyn Answerer,
    progress: Progress<'a>,
    written: Cell<usize>,
    failure: Cell<Option<Error>>,
}

#[async_trait(?Send)]
impl Summarizer for Writer<'_> {
    async fn summarize(&self, request: SummaryRequest) -> std::result::Result<String, String> {
        self.written.set(self.written.get() + 1);
        (self.progress)(&format!("Writing summary {}", self.written.get()), None);
        let question = Question {
            messages: &[ChatMessage { role: "user".into(), content: request.prompt }],
            prefix: "",
            max_tokens: (request.max_tokens as usize).min(MAX_SUMMARY_TOKENS),
            is_enough: &|_| false,
        };
        match self.answerer.answer(question, 0).await {
            Ok(reply) => reply.text.ok_or("prompt is too long".into()),
            Err(error) => {
                self.failure.set(Some(error.clone()));
                Err(error.message)
            }
        }
    }
}
