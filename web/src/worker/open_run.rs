//! The run that the page shows, and the answers to its questions.

use ctxscope_budget::replay::ReplayOptions;
use ctxscope_core::{CallRef, Result};
use ctxscope_engine::{Counting, Files, Helpers, Run};
use ctxscope_web::mailbox::{emit, reply};
use ctxscope_web::protocol::{Comparison, Event, Question, Reply};
use serde_json::json;

use crate::files::for_browser;
use crate::served::Mirror;

/// Of one kind of block in a call. More than this would slow the page.
const MOST_ROWS: usize = 500;
/// Of a replayed policy's chart.
const REPLAY_COLUMNS: usize = 300;

pub struct OpenRun {
    /// Its place in the offer.
    pub index: usize,
    pub files: Files,
    pub run: Run,
    /// The context window that the user typed.
    pub limit: Option<u64>,
    /// For a run that may grow.
    pub mirror: Option<Mirror>,
    /// The lab has the example itself.
    pub is_example: bool,
}

impl OpenRun {
    pub async fn answer(&mut self, question: Question) -> Result<()> {
        let run = &self.run;
        match question {
            Question::Replay { settings, row } => {
                let options =
                    ReplayOptions { columns: REPLAY_COLUMNS, ..ReplayOptions::parse(&json!(settings))? };
                let replay = run.replay(&options, Helpers::default()).await?.into();
                emit(Event::Replay { settings, row, replay });
            }
            Question::Detail { call } => emit(Event::Detail(run.detail(&call, MOST_ROWS, true)?.into())),
            Question::Search { text } => {
                let search = run.search(&text, true)?;
                emit(Event::Search(text, search.into()));
            }
            Question::Html { with_text } => {
                reply(Reply::Download { name: "ctxscope-report.html".into(), text: run.html(with_text)? });
            }
            Question::Image { thread } => {
                reply(Reply::Download { name: "ctxscope-chart.svg".into(), text: run.chart(thread)? });
            }
            Question::Compare { before, after } => self.compare(before, after)?,
            Question::Text { block, max_chars } => {
                emit(Event::Text(block, run.block_text(block, max_chars)?))
            }
            Question::Limit { tokens } => {
                self.limit = tokens.map(u64::from);
                emit(Event::Overview(run.overview(self.limit)?.into()));
            }
            Question::Files => {
                let own = if self.is_example { &[][..] } else { &self.files.0 };
                reply(Reply::Files(own.iter().map(|file| for_browser(&**file)).collect::<Result<_>>()?));
            }
        }
        Ok(())
    }

    pub fn compare(&self, before: Option<CallRef>, after: CallRef) -> Result<()> {
        let detail = self.run.detail(&after, 0, false)?;
        let broke = detail.call.cache.as_ref().and_then(|cache| cache.broke.as_ref());
        let lost = broke.map(|broke| broke.against.clone());
        let before = before.or(lost).or(detail.previous).unwrap_or(after.clone());
        let diff = self.run.diff(&before, &after, true)?;
        emit(Event::Comparison(Comparison { before, after: detail.call, diff }.into()));
        Ok(())
    }

    /// Reads it again if its files have changed. If that fails, it stays as it was.
    pub async fn catch_up(&mut self, counting: &Counting) -> Result<()> {
        let Some(mirror) = &mut self.mirror else { return Ok(()) };
        if mirror.refresh().await? {
            let files = mirror.files();
            let run = Run::open(files.clone(), counting).await?;
            emit(Event::Grown(run.overview(self.limit)?.into()));
            (self.files, self.run) = (files, run);
        }
        Ok(())
    }
}
