//! Judges every call of a run.

use ctxscope_core::{Call, CallId, Coverage, Result};

use crate::advice::Advice;
use crate::inspector::Inspector;
use crate::verdict::CacheUse;
use crate::{inferred, observed};

/// What the cache did in a run.
#[derive(Default)]
pub struct Explanation {
    /// By call; None where there is neither a bill nor a request to go by.
    pub calls: Vec<Option<CacheUse>>,
    pub advice: Option<Advice>,
}

impl Inspector<'_> {
    pub fn explain(&self) -> Result<Explanation> {
        let mut observer = observed::Observer::new(self);
        let mut witness = inferred::Inference::new(self);
        let judge = |(id, call): (CallId, &Call)| match call.coverage {
            Coverage::Whole if call.request.is_some() => observer.judge(id).map(Some),
            _ => Ok(witness.judge(id)),
        };
        let calls = self.run.transcript.calls.iter().enumerate().map(judge).collect::<Result<Vec<_>>>()?;
        let advice = observer.trials.advice().or_else(|| self.lifetime_advice(&calls));
        Ok(Explanation { calls, advice })
    }
}
