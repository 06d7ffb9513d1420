//! One call's figures: our count set against the bill.

use ctxscope_cache::CacheUse;
use ctxscope_core::{Basis, Buckets, CallId, CallRef, MeasuredError, Usage};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::analysis::Analysis;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CallReport {
    pub thread: String,
    /// Its place in its thread, from 1.
    pub number: usize,
    /// The user turn that it serves, from 1.
    pub turn: usize,
    pub model: Option<String>,
    pub time: Option<String>,
    pub usage: Option<Usage>,
    /// Our count of the logged input, made without looking at `usage`.
    pub counted: i64,
    /// The basis of `counted` and `buckets`.
    pub basis: Basis,
    pub error: Option<MeasuredError>,
    /// Adds up to the billed input where there is one, else to `counted`.
    pub buckets: Buckets,
    pub cache: Option<CacheUse>,
    /// At API list prices.
    pub cost_usd: Option<f64>,
}

impl Analysis<'_> {
    pub(super) fn call_report(&self, id: CallId) -> CallReport {
        let (call, count) = (&self.transcript.calls[id], &self.counts.calls[id]);
        let CallRef { thread, number } = self.call_ref(id);
        CallReport {
            thread,
            number,
            turn: self.places[id].turn,
            model: call.model.as_deref().map(str::to_owned),
            time: call.time.as_deref().map(str::to_owned),
            usage: call.usage,
            counted: count.buckets.total(),
            basis: count.basis,
            error: count.error,
            buckets: self.buckets(id),
            cache: self.cache.calls[id].clone(),
            cost_usd: self.cost_usd(id),
        }
    }
}
