//! Why the prompt cache did or did not serve each call.
//!
//! Where a log holds whole requests there are three witnesses: [`change`] diffs a request against an earlier one,
//! [`simulate`] predicts what the provider would read, and the log has the bill and sometimes the provider's own
//! reason. [`observed`] weighs them. An agent's own log lacks part of each prompt, so there causes are [`inferred`].

mod advice;
mod baseline;
mod change;
mod compare;
mod inferred;
mod lint;
mod observed;
mod prompt;
mod repeats;
mod replayed;
mod rules;
mod simulate;
mod spot;
mod summary;
mod verdict;
mod volatile;
mod wording;

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use advice::{Advice, PlanCost};
pub use change::{ChangeKind, Tier};
pub use compare::{Diff, Side};
pub(crate) use replayed::Replayed;
pub(crate) use rules::Rules;
pub use spot::{Level, child_path};
pub use summary::{BreakGroup, CacheReport, LostTokens};
pub use verdict::{Break, CacheUse, Cause, Evidence};
pub(crate) use volatile::is_volatile;

use crate::report::Analysis;
use crate::source::Sources;
use crate::{Call, CallId, Coverage, Result, Transcript};

/// Finds a block in the request that a call sent, given its position in the prompt. The result is the JSON value that
/// holds it and the values around that, innermost first; empty if the request is not in the log.
pub type Locate = fn(&dyn Sources, &Transcript, &Call, usize) -> Result<Vec<Level>>;

/// How many tokens two calls' prompts start with alike, where a chat template can render them.
pub type SharedTokens<'a> = &'a dyn Fn(CallId, CallId) -> Result<i64>;

/// A counted transcript, with the means to look at its requests again.
pub struct Inspector<'a> {
    analysis: &'a Analysis,
    sources: &'a dyn Sources,
    locate: Locate,
    shared_tokens: Option<SharedTokens<'a>>,
    rules: RefCell<FxHashMap<Option<&'a str>, Rc<Rules>>>,
    /// When every call breaks, each request is looked into twice in a row.
    last_located: RefCell<Option<Located>>,
}

/// A block by its call and position, and what holds it.
type Located = ((CallId, usize), Vec<Level>);

/// What the cache did in a run.
#[derive(Default)]
pub struct Explanation {
    /// By call; None where there is neither a bill nor a request to go by.
    pub calls: Vec<Option<CacheUse>>,
    pub advice: Option<Advice>,
}

impl<'a> Inspector<'a> {
    pub fn new(
        analysis: &'a Analysis,
        sources: &'a dyn Sources,
        locate: Locate,
        shared_tokens: Option<SharedTokens<'a>>,
    ) -> Self {
        Self {
            analysis,
            sources,
            locate,
            shared_tokens,
            rules: RefCell::default(),
            last_located: RefCell::default(),
        }
    }

    pub fn explain(&self) -> Result<Explanation> {
        let mut observer = observed::Observer::new(self);
        let mut witness = inferred::Inference::new(self);
        let judge = |(id, call): (CallId, &Call)| match call.coverage {
            Coverage::Whole if call.request.is_some() => observer.judge(id).map(Some),
            _ => Ok(witness.judge(id)),
        };
        let calls =
            self.analysis.transcript.calls.iter().enumerate().map(judge).collect::<Result<Vec<_>>>()?;
        let advice = observer.trials.advice().or_else(|| self.lifetime_advice(&calls));
        Ok(Explanation { calls, advice })
    }

    fn call(&self, id: CallId) -> &'a Call {
        &self.analysis.transcript.calls[id]
    }

    fn model(&self, id: CallId) -> Option<&'a str> {
        self.analysis.counts.model.as_deref().or(self.call(id).model.as_deref())
    }

    fn rules(&self, id: CallId) -> Rc<Rules> {
        // Without a model, a request in Anthropic's or Google's own shape still says whose cache it meets.
        let model = self.model(id).or(self.call(id).settings.api.usual_model());
        self.rules
            .borrow_mut()
            .entry(model)
            .or_insert_with(|| Rc::new(self.analysis.config.rules(model)))
            .clone()
    }
}
