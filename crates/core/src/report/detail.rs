//! One call's window, from buckets down to blocks, set against the call before.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::threads::ratio;
use super::{Analysis, CallRef, CallReport, CompactionReport, Excerpts, Figure, Gap, labels};
use crate::{BlockId, Bucket, CallId, Error, ErrorCode, Result, ThreadKind};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CallDetail {
    pub call: CallReport,
    pub window: Figure,
    /// The call before it in its conversation.
    pub previous: Option<CallRef>,
    /// The log records less output for this call than it shows.
    pub cost_is_lower_bound: bool,
    /// The change in `window` since the call before.
    pub growth: Option<i64>,
    /// Largest first.
    pub buckets: Vec<BucketDetail>,
    /// Blocks that the call before had and this one lacks.
    pub removed_blocks: u64,
    pub removed_tokens: i64,
    /// The same by kind, largest first. After a compaction, they are what went into it, and the new blocks what came out.
    pub removed: Vec<BlockGroup>,
    /// One just before this call.
    pub compaction: Option<CompactionReport>,
    pub not_in_log: Option<Gap>,
    /// The sub-agent threads that this call started.
    pub started: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct BucketDetail {
    pub bucket: Bucket,
    pub tokens: i64,
    /// Of the window, from 0 to 1.
    pub share: f64,
    /// The change since the call before.
    pub growth: Option<i64>,
    /// The part of `tokens` that belongs to no block: the provider's or the template's own wording.
    pub scaffolding: i64,
    /// Blocks of one kind, such as the results of one tool. Largest first.
    pub groups: Vec<BlockGroup>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct BlockGroup {
    pub label: String,
    pub tokens: i64,
    pub new_tokens: i64,
    /// Largest first.
    pub blocks: Vec<BlockRow>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct BlockRow {
    pub block: usize,
    /// Its place in the prompt, from 0.
    pub position: usize,
    pub tokens: i64,
    /// The call before did not have it.
    pub is_new: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub excerpt: Option<String>,
}

/// A block that a call's model saw.
pub(crate) struct Shown {
    pub block: BlockId,
    /// Among all the blocks that the call sent.
    pub position: usize,
    pub tokens: i64,
}

impl Analysis {
    /// In prompt order.
    pub(crate) fn visible(&self, call: CallId) -> Vec<Shown> {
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

    pub fn detail(&self, wanted: &CallRef, mut excerpts: Option<&mut Excerpts>) -> Result<CallDetail> {
        let id = self.find_call(wanted)?;
        let previous = self.previous(id);
        // A block can occur more than once in a window, so each occurrence is matched separately.
        let mut unmatched: FxHashMap<BlockId, Vec<Shown>> = FxHashMap::default();
        for shown in previous.map(|call| self.visible(call)).unwrap_or_default() {
            unmatched.entry(shown.block).or_default().push(shown);
        }
        let mut rows: FxHashMap<(Bucket, String), Vec<BlockRow>> = FxHashMap::default();
        for Shown { block, position, tokens } in self.visible(id) {
            let is_new = unmatched.get_mut(&block).and_then(Vec::pop).is_none();
            let excerpt =
                excerpts.as_mut().map(|excerpts| excerpts.line(&self.transcript, block)).transpose()?;
            let stored = &self.transcript.blocks[block];
            let row = BlockRow { block, position, tokens, is_new, excerpt };
            rows.entry((stored.bucket(), labels::label(stored))).or_default().push(row);
        }
        let mut groups: FxHashMap<Bucket, Vec<BlockGroup>> = FxHashMap::default();
        for ((bucket, label), blocks) in rows {
            groups.entry(bucket).or_default().push(BlockGroup::new(label, blocks));
        }

        let mut gone: FxHashMap<String, Vec<BlockRow>> = FxHashMap::default();
        for Shown { block, position, tokens } in unmatched.into_values().flatten() {
            let excerpt =
                excerpts.as_mut().map(|excerpts| excerpts.line(&self.transcript, block)).transpose()?;
            gone.entry(labels::label(&self.transcript.blocks[block])).or_default().push(BlockRow {
                block,
                position,
                tokens,
                is_new: false,
                excerpt,
            });
        }
        let mut removed: Vec<BlockGroup> =
            gone.into_iter().map(|(label, blocks)| BlockGroup::new(label, blocks)).collect();
        removed.sort_by(BlockGroup::largest_first);

        let (sizes, window) = (self.buckets(id), self.window(id));
        let bucket_detail = |bucket: Bucket| {
            let mut groups = groups.remove(&bucket).unwrap_or_default();
            groups.sort_by(BlockGroup::largest_first);
            BucketDetail {
                bucket,
                tokens: sizes[bucket],
                share: ratio(sizes[bucket], window.tokens).unwrap_or_default(),
                growth: previous.map(|call| sizes[bucket] - self.buckets(call)[bucket]),
                scaffolding: self.counts.calls[id].scaffolding[bucket],
                groups,
            }
        };
        let mut buckets: Vec<BucketDetail> = Bucket::ALL.into_iter().map(bucket_detail).collect();
        buckets.retain(|bucket| bucket.tokens != 0 || !bucket.groups.is_empty());
        buckets.sort_by_key(|bucket| Reverse(bucket.tokens));
        let subagents = self.transcript.threads.iter().filter(|thread| thread.kind == ThreadKind::Subagent);
        Ok(CallDetail {
            call: self.call_report(id),
            window,
            previous: previous.map(|call| self.call_ref(call)),
            cost_is_lower_bound: self.headline(&[id], &[], 0).cost_is_lower_bound,
            growth: previous.map(|call| window.tokens - self.window(call).tokens),
            buckets,
            removed_blocks: removed.iter().map(|group| group.blocks.len() as u64).sum(),
            removed_tokens: removed.iter().map(|group| group.tokens).sum(),
            removed,
            compaction: self.compacted_before(id).map(|compaction| self.compaction(compaction, id)),
            not_in_log: self.gap(id),
            started: subagents
                .filter(|thread| thread.started_by == Some(id))
                .map(|thread| thread.id.clone())
                .collect(),
        })
    }
}

impl BlockGroup {
    fn largest_first(a: &Self, b: &Self) -> std::cmp::Ordering {
        b.tokens.cmp(&a.tokens).then_with(|| a.label.cmp(&b.label))
    }

    fn new(label: String, mut blocks: Vec<BlockRow>) -> Self {
        blocks.sort_by_key(|row| (Reverse(row.tokens), row.position));
        Self {
            label,
            tokens: blocks.iter().map(|row| row.tokens).sum(),
            new_tokens: blocks.iter().filter(|row| row.is_new).map(|row| row.tokens).sum(),
            blocks,
        }
    }
}
