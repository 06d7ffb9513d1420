//! A transcript with its counts, which is what every analysis starts from.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::block::{BlockId, Kind, Role};
use crate::buckets::Buckets;
use crate::config::Config;
use crate::counts::{Basis, Counts};
use crate::error::{Error, ErrorCode, Result};
use crate::numbers::tokens;
use crate::transcript::{CallId, Compaction, Coverage, Thread, ThreadKind, Transcript};
use crate::usage::Usage;

/// A number of tokens, and how it was obtained.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct Figure {
    pub tokens: i64,
    pub basis: Basis,
}

/// Names a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CallRef {
    pub thread: String,
    /// From 1.
    pub number: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Place {
    pub number: usize,
    pub turn: usize,
    /// The index of a compaction just before it.
    pub compaction: Option<usize>,
}

/// A block that a call's model saw.
pub struct Shown {
    pub block: BlockId,
    /// Among all the blocks that the call sent.
    pub position: usize,
    pub tokens: i64,
}

pub struct Counted {
    pub transcript: Transcript,
    pub counts: Counts,
    pub config: Config,
    /// By call.
    pub places: Vec<Place>,
}

impl Counted {
    pub fn new(transcript: Transcript, counts: Counts, config: Config) -> Self {
        Self { places: places(&transcript), transcript, counts, config }
    }

    /// What a call would cost with this usage.
    pub fn price(&self, call: CallId, usage: &Usage) -> Option<f64> {
        self.config.price(&self.transcript.calls[call], usage)
    }

    pub fn cost_usd(&self, call: CallId) -> Option<f64> {
        self.config.cost_usd(&self.transcript.calls[call])
    }

    /// The size of a call's input: the bill if there is one, else our count.
    pub fn window(&self, call: CallId) -> Figure {
        let count = &self.counts.calls[call];
        match self.transcript.calls[call].billed() {
            Some(billed) => Figure { tokens: billed as i64, basis: Basis::Billed },
            None => Figure { tokens: count.buckets.total(), basis: count.basis },
        }
    }

    pub fn buckets(&self, call: CallId) -> Buckets {
        let counted = self.counts.calls[call].buckets;
        Buckets { not_in_log: self.window(call).tokens - counted.total(), ..counted }
    }

    /// A log without models can be replayed as the one that it was counted as.
    pub fn model_for_replay(&self, call: CallId) -> Option<&str> {
        self.transcript.calls[call].model.as_deref().or(self.counts.model.as_deref())
    }

    pub fn call_ref(&self, call: CallId) -> CallRef {
        let thread = &self.transcript.threads[self.transcript.calls[call].thread];
        CallRef { thread: thread.id.clone(), number: self.places[call].number }
    }

    pub fn compacted_before(&self, call: CallId) -> Option<&Compaction> {
        self.places[call].compaction.map(|index| &self.transcript.compactions[index])
    }

    /// The call before this one in its thread; for a branch's first, the call that it left from.
    pub fn previous(&self, call: CallId) -> Option<CallId> {
        let thread = &self.transcript.threads[self.transcript.calls[call].thread];
        match self.places[call].number {
            1 => thread.started_by.filter(|_| thread.kind == ThreadKind::Branch),
            number => Some(thread.calls[number - 2]),
        }
    }

    /// In prompt order.
    pub fn visible(&self, call: CallId) -> Vec<Shown> {
        let scale = &self.counts.scales[self.counts.calls[call].scale];
        let nodes: Vec<_> = self.transcript.prompt(&self.transcript.calls[call]).collect();
        let mut shown = Vec::with_capacity(nodes.len());
        let mut in_turn = true;
        for (position, id) in (0..nodes.len()).rev().zip(nodes) {
            let node = self.transcript.nodes[id];
            if in_turn || scale.keeps_thinking || !self.transcript.blocks[node.block].is_thinking() {
                shown.push(Shown { block: node.block, position, tokens: i64::from(scale.tokens[id]) });
            }
            in_turn &= !node.opens_turn;
        }
        shown.reverse();
        shown
    }

    /// The part of `notInLog` that a thread carries from its start. In a log that starts midway, the first
    /// compaction clears the missing history and so reveals it.
    pub fn fixed_gap(&self, thread: &Thread) -> i64 {
        let gap = |call: CallId| self.buckets(call).not_in_log;
        let first = thread.calls.iter().copied().find(|&call| self.transcript.calls[call].billed().is_some());
        let after_compaction = || {
            let full = self.transcript.compactions.iter().filter(|compaction| !compaction.micro);
            full.filter_map(|compaction| compaction.before_call)
                .find(|call| thread.calls.binary_search(call).is_ok())
        };
        match first {
            Some(first) if self.transcript.calls[first].coverage == Coverage::Whole => 0,
            Some(first) if thread.starts_midway => {
                gap(first).min(after_compaction().map_or(i64::MAX, gap)).max(0)
            }
            Some(first) => gap(first).max(0),
            None => 0,
        }
    }

    pub fn find_call(&self, wanted: &CallRef) -> Result<CallId> {
        let missing = |message| Error::new(ErrorCode::BadInput, message);
        let thread = (self.transcript.threads.iter().find(|thread| thread.id == wanted.thread))
            .ok_or_else(|| missing(format!("There is no thread named {:?}.", wanted.thread)))?;
        thread.calls.get(wanted.number.wrapping_sub(1)).copied().ok_or_else(|| {
            missing(format!(
                "There is no call {}: {} has calls 1 to {}.",
                wanted.number,
                thread.id,
                thread.calls.len()
            ))
        })
    }
}

impl std::fmt::Display for Figure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&tokens(self.tokens, self.basis))
    }
}

impl CallRef {
    pub const MAIN_THREAD: &str = "main";

    pub fn of_main(number: usize) -> Self {
        Self { thread: Self::MAIN_THREAD.into(), number }
    }
}

/// `12`, or `12 of agent-a7`.
impl std::fmt::Display for CallRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.number)?;
        if self.thread != Self::MAIN_THREAD {
            write!(f, " of {}", self.thread)?;
        }
        Ok(())
    }
}

fn places(transcript: &Transcript) -> Vec<Place> {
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
        if let Some(call) = compaction.before_call {
            places[call].compaction = Some(index);
        }
    }
    places
}
