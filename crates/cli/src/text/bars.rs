//! Buckets as bars.

use std::cmp::Reverse;

use ctxscope_core::numbers::tokens;
use ctxscope_core::{Basis, Bucket, Buckets};

use crate::terminal::Column::{Left, Right};
use crate::terminal::{row, table};

const BAR_WIDTH: usize = 30;

/// A colour from the 256 of a terminal, and a glyph for when there is none.
fn look(bucket: Bucket) -> (u8, &'static str) {
    match bucket {
        Bucket::NotInLog => (245, "░"),
        Bucket::System => (61, "S"),
        Bucket::Tools => (74, "T"),
        Bucket::Summary => (30, "Σ"),
        Bucket::Injected => (143, "▒"),
        Bucket::Conversation => (32, "▓"),
        Bucket::Thinking => (175, "~"),
        Bucket::Media => (36, "M"),
        Bucket::ToolResults => (214, "█"),
    }
}

fn stroke(bucket: Bucket, cells: usize) -> String {
    let (colour, glyph) = look(bucket);
    let is_solid = console::colors_enabled() && bucket != Bucket::NotInLog;
    console::style(if is_solid { "█" } else { glyph }.repeat(cells)).color256(colour).to_string()
}

/// Of `width` cells, which stand for `full` tokens.
fn cells(tokens: i64, full: i64, width: usize) -> usize {
    ((tokens as f64 / full as f64 * width as f64).round() as usize).min(width)
}

pub fn bar(bucket: Bucket, tokens: i64, full: i64) -> String {
    if tokens > 0 { stroke(bucket, cells(tokens, full, BAR_WIDTH).max(1)) } else { String::new() }
}

/// Every bucket in one bar.
pub fn stack(buckets: &Buckets, full: i64, width: usize) -> String {
    let (mut bar, mut sum, mut drawn) = (String::new(), 0, 0);
    for bucket in Bucket::ALL {
        sum += buckets[bucket].max(0);
        let end = cells(sum, full, width);
        bar += &stroke(bucket, end - drawn);
        drawn = end;
    }
    bar
}

/// The label, size and bar of each bucket that holds anything, largest first.
pub fn bucket_table(buckets: &Buckets, total: i64, basis: Basis) -> Vec<String> {
    let mut held: Vec<Bucket> = Bucket::ALL.into_iter().filter(|&bucket| buckets[bucket] != 0).collect();
    held.sort_by_key(|&bucket| Reverse(buckets[bucket]));
    let row = |bucket: Bucket| {
        row![bucket.label(), tokens(buckets[bucket], basis), bar(bucket, buckets[bucket], total)]
    };
    table(held.into_iter().map(row).collect(), &[Left, Right, Left])
}
