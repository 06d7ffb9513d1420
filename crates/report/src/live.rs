//! What is said of an agent's calls as they happen.

use ctxscope_cache::Cause;
use ctxscope_core::numbers::{percent, thousands};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::analysis::Analysis;
use crate::calls::CallReport;

/// How many calls make the present, and at most the past.
const RECENT: usize = 10;
const EARLIER: usize = 40;
const LEAST_FALL: f64 = 0.2;

/// Shares of the input that were read from the cache, from 0 to 1.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct HitRateFall {
    pub before: f64,
    pub now: f64,
    pub message: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct HitRateWatch {
    /// Each call's read and whole input.
    calls: Vec<(u64, u64)>,
}

impl HitRateWatch {
    /// After a fall it starts afresh, so each is told once.
    fn add(&mut self, read: u64, input: u64) -> Option<HitRateFall> {
        self.calls.push((read, input));
        self.calls.drain(..self.calls.len().saturating_sub(EARLIER + RECENT));
        let rate = |calls: &[(u64, u64)]| {
            let (read, input) = calls.iter().fold((0, 0), |sum, call| (sum.0 + call.0, sum.1 + call.1));
            read as f64 / input.max(1) as f64
        };
        let split = self.calls.len().checked_sub(RECENT).filter(|&earlier| earlier >= RECENT)?;
        let (before, now) = (rate(&self.calls[..split]), rate(&self.calls[split..]));
        (before - now >= LEAST_FALL).then(|| {
            self.calls.clear();
            let (from, to) = (percent(before), percent(now));
            let message =
                format!("The cache hit rate fell from {from} to {to} over the last {RECENT} calls.");
            HitRateFall { before, now, message }
        })
    }
}

/// A call as it ends, with what to tell of it.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Judged {
    pub call: CallReport,
    /// Set if the call had an avoidable break.
    pub break_message: Option<String>,
    pub fall: Option<HitRateFall>,
}

impl Analysis<'_> {
    /// Of the last call. A window's own edits break the cache on purpose, so a call that `is_edited` raises no alarm.
    pub fn judge_last_call(&self, watch: &mut HitRateWatch, is_edited: bool) -> Option<Judged> {
        let call = self.call_report(self.transcript.calls.len().checked_sub(1)?);
        if is_edited {
            return Some(Judged { call, break_message: None, fall: None });
        }
        let cache = call.cache.as_ref();
        let broke = cache.and_then(|cache| cache.broke.as_deref()).filter(|broke| broke.avoidable);
        let break_message = broke.map(|broke| {
            format!(
                "The cache broke, losing about {} tokens. {} {}",
                thousands(broke.lost_tokens),
                broke.reason,
                broke.fix
            )
        });
        let could_not_hit = cache.is_some_and(|cache| {
            matches!(cache.cause, Cause::Start | Cause::Compaction | Cause::UnderMinimum)
        });
        let usage = call.usage.filter(|_| !could_not_hit);
        let fall = usage.and_then(|usage| watch.add(usage.cache_read_tokens, usage.input_tokens));
        Some(Judged { call, break_message, fall })
    }
}
