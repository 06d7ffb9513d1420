//! One call's figures: our count set against the bill.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::Analysis;
use crate::cache::CacheUse;
use crate::{Basis, Buckets, CallId, Kind, MeasuredError, Role, Transcript, Usage};

/// A number of tokens, and how it was obtained.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct Figure {
    pub tokens: i64,
    pub basis: Basis,
}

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

/// Names a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CallRef {
    pub thread: String,
    /// From 1.
    pub number: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub number: usize,
    pub turn: usize,
    /// The index of a compaction just before it.
    pub compaction: Option<usize>,
}

pub(super) fn places(transcript: &Transcript) -> Vec<Place> {
    let mut places = vec![Place::default(); transcript.calls.len()];
    for thread in &transcript.threads {
        let mut turn = 0;
        for (index, &call) in thread.calls.iter().enumerate() {
            let answers_prompt = transcript
                .ancestry(transcript.calls[call].context)
                .filter_map(|context| transcript.last_block(context))
                .take_while(|block| {
                    block.role != Role::Assistant && !matches!(block.kind, Kind::Summary { .. })
                })
                .any(|block| block.is_prompt());
            turn += usize::from(index == 0 || answers_prompt);
            places[call] = Place { number: index + 1, turn, compaction: None };
        }
    }
    for (index, compaction) in transcript.compactions.iter().enumerate() {
        compaction.before_call.into_iter().for_each(|call| places[call].compaction = Some(index));
    }
    places
}

impl Analysis {
    /// The size of a call's input: the bill if there is one, else our count.
    pub(crate) fn window(&self, call: CallId) -> Figure {
        let count = &self.counts.calls[call];
        match self.transcript.calls[call].billed() {
            Some(billed) => Figure { tokens: billed as i64, basis: Basis::Billed },
            None => Figure { tokens: count.buckets.total(), basis: count.basis },
        }
    }

    pub(crate) fn buckets(&self, call: CallId) -> Buckets {
        let counted = self.counts.calls[call].buckets;
        Buckets { not_in_log: self.window(call).tokens - counted.total(), ..counted }
    }

    /// A log without models can be replayed as the one that it was counted as.
    pub(crate) fn model_for_replay(&self, call: CallId) -> Option<&str> {
        self.transcript.calls[call].model.as_deref().or(self.counts.model.as_deref())
    }

    pub(crate) fn call_ref(&self, call: CallId) -> CallRef {
        let thread = &self.transcript.threads[self.transcript.calls[call].thread];
        CallRef { thread: thread.id.clone(), number: self.places[call].number }
    }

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
