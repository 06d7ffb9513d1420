//! One call's window, from buckets down to blocks, set against the call before.

use std::cmp::Reverse;

use ctxscope_core::{BlockId, Bucket, CallRef, Excerpts, Figure, Result, Shown, ThreadKind, label};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::analysis::Analysis;
use crate::calls::CallReport;
use crate::threads::{CompactionReport, Gap, ratio};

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
    pub block_count: usize,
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

impl Analysis<'_> {
    /// Each group lists its `most_rows` largest blocks, and as many of the new ones among the rest.
    pub fn detail(
        &self,
        wanted: &CallRef,
        most_rows: usize,
        mut excerpts: Option<&mut Excerpts>,
    ) -> Result<CallDetail> {
        let id = self.find_call(wanted)?;
        let previous = self.previous(id);
        let before = previous.map(|call| self.visible(call)).unwrap_or_default();
        // A block can occur more than once in a window, so each occurrence is matched separately.
        let mut unmatched = vec![0_u32; self.transcript.blocks.len()];
        before.iter().for_each(|shown| unmatched[shown.block] += 1);
        let mut take =
            |block: BlockId| unmatched[block].checked_sub(1).map(|left| unmatched[block] = left).is_some();
        let rows = self.visible(id).into_iter().map(|shown| BlockRow::new(&shown, !take(shown.block)));
        let mut groups = self.grouped(rows, most_rows, &mut excerpts)?;
        let gone = before.iter().filter(|shown| take(shown.block)).map(|shown| BlockRow::new(shown, false));
        let removed: Vec<BlockGroup> =
            self.grouped(gone, most_rows, &mut excerpts)?.into_iter().map(|(_, group)| group).collect();

        let (sizes, window) = (self.buckets(id), self.window(id));
        let bucket_detail = |bucket: Bucket| {
            let groups = groups.extract_if(.., |(own, _)| *own == bucket).map(|(_, group)| group).collect();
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
            removed_blocks: removed.iter().map(|group| group.block_count as u64).sum(),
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

    /// Largest first.
    fn grouped(
        &self,
        rows: impl Iterator<Item = BlockRow>,
        most_rows: usize,
        excerpts: &mut Option<&mut Excerpts>,
    ) -> Result<Vec<(Bucket, BlockGroup)>> {
        let blocks = &self.transcript.blocks;
        // A label is made once for each kind of block, and several kinds may share one.
        let mut by_kind: FxHashMap<_, Vec<BlockRow>> = FxHashMap::default();
        for row in rows {
            let block = &blocks[row.block];
            by_kind.entry((block.kind, block.role, block.name.as_deref())).or_default().push(row);
        }
        let mut by_label: FxHashMap<(Bucket, String), Vec<BlockRow>> = FxHashMap::default();
        for rows in by_kind.into_values() {
            let block = &blocks[rows[0].block];
            by_label.entry((block.bucket(), label(block))).or_default().extend(rows);
        }
        let mut groups: Vec<_> = by_label
            .into_iter()
            .map(|((bucket, label), rows)| (bucket, BlockGroup::new(label, rows, most_rows)))
            .collect();
        groups.sort_by(|(_, a), (_, b)| b.tokens.cmp(&a.tokens).then_with(|| a.label.cmp(&b.label)));
        if let Some(excerpts) = excerpts {
            for row in groups.iter_mut().flat_map(|(_, group)| &mut group.blocks) {
                row.excerpt = Some(excerpts.line(&self.transcript, row.block)?);
            }
        }
        Ok(groups)
    }
}

impl BlockRow {
    fn new(&Shown { block, position, tokens }: &Shown, is_new: bool) -> Self {
        Self { block, position, tokens, is_new, excerpt: None }
    }
}

impl BlockGroup {
    fn new(label: String, mut blocks: Vec<BlockRow>, most_rows: usize) -> Self {
        let block_count = blocks.len();
        let tokens = blocks.iter().map(|row| row.tokens).sum();
        let new_tokens = blocks.iter().filter(|row| row.is_new).map(|row| row.tokens).sum();
        let order = |row: &BlockRow| (Reverse(row.tokens), row.position);
        if block_count > most_rows {
            blocks.select_nth_unstable_by_key(most_rows, order);
            let mut rest = blocks.split_off(most_rows);
            rest.retain(|row| row.is_new);
            rest.sort_unstable_by_key(order);
            blocks.extend(rest.into_iter().take(most_rows));
        }
        blocks.sort_unstable_by_key(order);
        Self { label, tokens, new_tokens, block_count, blocks }
    }
}
