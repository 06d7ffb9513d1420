//! What is said of an agent's calls as they happen.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Analysis, CallReport, percent};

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
    pub fn add(&mut self, read: u64, input: u64) -> Option<HitRateFall> {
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

impl Analysis {
    pub fn last_call(&self) -> Option<CallReport> {
        self.transcript.calls.len().checked_sub(1).map(|call| self.call_report(call))
    }
}
