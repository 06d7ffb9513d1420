//! What each block cost over the run: its size times the calls that carried it.

use std::cmp::Reverse;

use ctxscope_core::{BlockId, Bucket, CallId, CallRef, Excerpts, Result, label};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::analysis::Analysis;
use crate::threads::ratio;

const ITEMS: usize = 50;

/// A block, with what it cost over the run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub block: usize,
    pub bucket: Bucket,
    pub label: String,
    /// Its size in the first call that carried it.
    pub tokens: i64,
    pub calls: u64,
    /// Its size summed over those calls.
    pub carried_tokens: i64,
    /// `carriedTokens` as a share of the run's input, from 0 to 1.
    pub share: f64,
    pub first_call: CallRef,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub excerpt: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Carried {
    pub tokens: i64,
    pub calls: u64,
    pub carried_tokens: i64,
    pub first_call: CallId,
}

/// The calls whose context passes through a node.
#[derive(Clone, Copy)]
struct Traffic {
    calls: u64,
    /// Those that reach it without crossing into a later turn.
    calls_in_turn: u64,
    first_call: CallId,
}

impl Analysis<'_> {
    /// By block. One pass from the leaves of the context tree to its root, so linear in nodes.
    pub(super) fn carried(&self) -> Vec<Carried> {
        let transcript = &self.transcript;
        let unused = Carried { tokens: 0, calls: 0, carried_tokens: 0, first_call: CallId::MAX };
        let mut carried = vec![unused; transcript.blocks.len()];
        for (scale_id, scale) in self.counts.scales.iter().enumerate() {
            let none = Traffic { calls: 0, calls_in_turn: 0, first_call: CallId::MAX };
            let mut traffic = vec![none; transcript.nodes.len()];
            for (id, call) in transcript.calls.iter().enumerate() {
                if self.counts.calls[id].scale == scale_id {
                    for part in [call.preamble, call.context] {
                        traffic[part].absorb(Traffic { calls: 1, calls_in_turn: 1, first_call: id });
                    }
                }
            }
            for (id, node) in transcript.nodes.iter().enumerate().skip(1).rev() {
                let through = traffic[id];
                let calls_in_turn = if node.opens_turn { 0 } else { through.calls_in_turn };
                traffic[node.parent].absorb(Traffic { calls_in_turn, ..through });

                let forgotten = !scale.keeps_thinking && transcript.blocks[node.block].is_thinking();
                let calls = if forgotten { through.calls_in_turn } else { through.calls };
                let (tokens, block) = (i64::from(scale.tokens[id]), &mut carried[node.block]);
                block.calls += calls;
                block.carried_tokens += tokens * calls as i64;
                if calls > 0 && through.first_call < block.first_call {
                    (block.tokens, block.first_call) = (tokens, through.first_call);
                }
            }
        }
        carried
    }

    pub(super) fn run_input(&self) -> i64 {
        (0..self.transcript.calls.len()).map(|call| self.window(call).tokens).sum()
    }

    pub(super) fn costliest(
        &self,
        carried: &[Carried],
        mut excerpts: Option<&mut Excerpts>,
    ) -> Result<Vec<Item>> {
        let mut ranked: Vec<BlockId> =
            (0..carried.len()).filter(|&id| carried[id].carried_tokens > 0).collect();
        ranked.sort_by_key(|&id| Reverse(carried[id].carried_tokens));
        let run_input = self.run_input();
        let item = |id: BlockId| {
            let (block, carried) = (&self.transcript.blocks[id], carried[id]);
            Ok(Item {
                block: id,
                bucket: block.bucket(),
                label: label(block),
                tokens: carried.tokens,
                calls: carried.calls,
                carried_tokens: carried.carried_tokens,
                share: ratio(carried.carried_tokens, run_input).unwrap_or_default(),
                first_call: self.call_ref(carried.first_call),
                excerpt: excerpts.as_mut().map(|excerpts| excerpts.line(&self.transcript, id)).transpose()?,
            })
        };
        ranked.into_iter().take(ITEMS).map(item).collect()
    }
}

impl Traffic {
    fn absorb(&mut self, other: Self) {
        self.calls += other.calls;
        self.calls_in_turn += other.calls_in_turn;
        self.first_call = self.first_call.min(other.first_call);
    }
}
