//! Puts a plan's trials to a model.

use std::cell::RefCell;
use std::collections::VecDeque;

use async_trait::async_trait;
use ctxscope_core::Result;
use futures_util::future::try_join_all;

use crate::answerer::{Answerer, Question};
use crate::forecast::Forecast;
use crate::plan::{Plan, Trial};
use crate::platform::{Platform, Progress};
use crate::run::{Answered, Run};
use crate::score::{Outcome, Verdict, is_decided, judge};

/// Enough for an answer that is begun, and for one that first restates the question.
const PRIMED_TOKENS: usize = 12;
const UNPRIMED_TOKENS: usize = 40;

#[async_trait(?Send)]
pub trait Observer {
    /// Each trial waits for this, which is how a run is paused.
    async fn before_trial(&self) {}

    /// The run has a new last result.
    async fn answered(&self, run: &RefCell<Run>);
}

pub struct Trials<'a> {
    pub plan: &'a Plan,
    /// It gains each result as it comes, so those stay if a later trial fails or the work is dropped.
    pub run: &'a RefCell<Run>,
    pub answerer: &'a dyn Answerer,
    pub platform: &'a dyn Platform,
    /// Decodes every answer to its end, and not only until its outcome is known.
    pub to_end: bool,
}

impl Trials<'_> {
    pub async fn prepare(&self, progress: Progress<'_>) -> Result<Forecast> {
        let (done, is_primed) = (self.run.borrow().done(), self.run.borrow().is_primed);
        self.answerer.prepare(&self.plan.remaining(&done), is_primed, progress).await
    }

    /// Answers the trials that the run lacks. A group goes to one lane, in order, since its prompts start alike.
    pub async fn run(&self, forecast: &Forecast, observer: &dyn Observer) -> Result<()> {
        let groups = RefCell::new(VecDeque::from(self.plan.remaining(&self.run.borrow().done())));
        let next_group = || groups.borrow_mut().pop_front();
        let work = async |lane: usize| -> Result<()> {
            while let Some(group) = next_group() {
                for (number, trial) in group {
                    observer.before_trial().await;
                    let result = self.ask(number, trial, lane).await?;
                    self.add(result);
                    observer.answered(self.run).await;
                }
            }
            Ok(())
        };
        try_join_all((0..forecast.lanes()).map(work)).await?;
        Ok(())
    }

    fn add(&self, result: Answered) {
        let mut run = self.run.borrow_mut();
        // An endpoint tells its model's revision only in its replies.
        run.model.revision = self.answerer.info().revision;
        run.results.push(result);
    }

    async fn ask(&self, number: usize, trial: &Trial, lane: usize) -> Result<Answered> {
        let prefix = if self.run.borrow().is_primed { &trial.answer_prefix } else { "" };
        let question = Question {
            messages: &trial.messages,
            prefix,
            max_tokens: if prefix.is_empty() && !self.to_end { UNPRIMED_TOKENS } else { PRIMED_TOKENS },
            is_enough: &|text| !self.to_end && is_decided(text, &trial.expected),
        };
        let start = self.platform.now();
        let reply = self.answerer.answer(question, lane).await?;
        let Verdict { outcome, neighbour } = match &reply.text {
            Some(text) => judge(trial, text, reply.is_cut_off),
            None => Verdict { outcome: Outcome::NotRun, neighbour: None },
        };
        Ok(Answered {
            trial: number,
            condition: trial.condition,
            prompt_tokens: reply.prompt_tokens,
            tokens: reply.tokens,
            answer: reply.text.unwrap_or_default(),
            expected: trial.expected.clone(),
            outcome,
            neighbour,
            seconds: ((self.platform.now() - start) * 1e3).round() / 1e3,
            messages: trial.messages.clone(),
            answer_prefix: prefix.into(),
        })
    }
}
