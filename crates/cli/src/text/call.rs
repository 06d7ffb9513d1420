//! One call's window.

use std::cmp::Reverse;

use ctxscope_core::Basis;
use ctxscope_core::numbers::{change, percent, tokens};
use ctxscope_report::{BlockRow, BucketDetail, CallDetail};

use crate::terminal::Column::{Excerpt, Left, Right};
use crate::terminal::{bold, clip, dim, dimmed, more, row, section, table, wrap};
use crate::text::bars::bar;
use crate::text::cache;

const GROUPS_SHOWN: usize = 8;
const BLOCKS_SHOWN: usize = 12;

pub fn lines(detail: &CallDetail) -> Vec<String> {
    let CallDetail { call, window, .. } = detail;
    let size = |number| tokens(number, call.basis);
    let facts: Vec<String> = [Some(format!("turn {}", call.turn)), call.model.clone(), call.time.clone()]
        .into_iter()
        .flatten()
        .collect();
    let growth = match change(detail.growth, window.basis) {
        none if none.is_empty() => none,
        growth => format!(", {growth} since the call before"),
    };
    let buckets = detail.buckets.iter().flat_map(|bucket| bucket_rows(bucket, window.tokens, call.basis));
    let removed =
        detail.removed.iter().take(BLOCKS_SHOWN).map(|group| {
            row![size(group.tokens), format!("{} ×{}", clip(&group.label, 40), group.block_count)]
        });
    let (new_title, gone_title) = match detail.compaction {
        Some(_) => ("What came out of the compaction, and was added since", "What went into the compaction"),
        None => ("New since the call before", "Gone since the call before"),
    };
    let gap = detail.not_in_log.iter().flat_map(|gap| {
        wrap(&format!(
            "{} fixed, and {} unexplained since. {}",
            size(gap.fixed),
            size(gap.growth),
            gap.advice
        ))
    });
    [
        vec![
            format!(
                "{}  {}",
                bold(format!("Call {} of {}", call.number, call.thread)),
                dim(facts.join(" · "))
            ),
            format!("{} input tokens{growth}", bold(window)),
            String::new(),
        ],
        table(buckets.collect(), &[Left, Right, Right, Right, Left]),
        section("Cache", "", call.cache.iter().flat_map(cache::verdict).collect()),
        section(new_title, "", largest(detail, |block| block.is_new && detail.growth.is_some())),
        section(
            gone_title,
            &format!("{} tokens", size(detail.removed_tokens)),
            table(removed.collect(), &[Right, Left]),
        ),
        section("Largest blocks", "", largest(detail, |_| true)),
        section(
            "Sub-agents started",
            "",
            detail.started.iter().map(|thread| format!("  {thread}")).collect(),
        ),
        section("Not in log", "", gap.collect()),
    ]
    .concat()
}

fn largest(detail: &CallDetail, is_wanted: impl Fn(&BlockRow) -> bool) -> Vec<String> {
    let groups = detail.buckets.iter().flat_map(|bucket| &bucket.groups);
    let mut blocks: Vec<(&str, &BlockRow)> =
        groups.flat_map(|group| group.blocks.iter().map(|block| (&*group.label, block))).collect();
    blocks.retain(|(_, block)| is_wanted(block));
    blocks.sort_by_key(|(_, block)| Reverse(block.tokens));
    let row = |(label, block): (&str, &BlockRow)| {
        row![
            tokens(block.tokens, detail.call.basis),
            clip(label, 30),
            block.excerpt.as_deref().unwrap_or_default()
        ]
    };
    table(blocks.into_iter().take(BLOCKS_SHOWN).map(row).collect(), &[Right, Left, Excerpt])
}

fn bucket_rows(detail: &BucketDetail, window: i64, basis: Basis) -> Vec<Vec<String>> {
    let part = |label: &str, size: i64| dimmed(row![format!("  {}", clip(label, 34)), tokens(size, basis)]);
    let mut rows = vec![row![
        detail.bucket.label(),
        tokens(detail.tokens, basis),
        percent(detail.share),
        change(detail.growth, basis),
        bar(detail.bucket, detail.tokens, window),
    ]];
    for group in detail.groups.iter().take(GROUPS_SHOWN) {
        rows.push(part(&format!("{} ×{}", group.label, group.block_count), group.tokens));
    }
    if detail.groups.len() > GROUPS_SHOWN {
        rows.push(more(detail.groups.len(), GROUPS_SHOWN, ""));
    }
    if detail.scaffolding != 0 {
        rows.push(part("Framing", detail.scaffolding));
    }
    rows
}
