//! Many results that differ only in their values, among which a model is apt to pick the wrong one.

use ctxscope_core::numbers::percent;
use ctxscope_core::source::{BodyReader, Sources};
use ctxscope_core::{Clue, Finding, FindingKind, Kind, Result, Shown, hash, label};
use rustc_hash::FxHashSet;

use crate::analysis::Analysis;

/// Small models start to confuse records at about eight.
const FEWEST: usize = 10;
const SIZES: std::ops::Range<i64> = 30..2_000;
const LEAST_TOKENS: i64 = 2_000;
const LEAST_SHARE: f64 = 0.15;
/// Of their pairs of words, with the digits left out.
const SHARED: f64 = 0.6;
const MOST_READ: usize = 500;
const MOST_KINDS: usize = 24;

fn shape(text: &str) -> FxHashSet<u64> {
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).take(300).collect();
    words.windows(2).map(hash).collect()
}

/// In the main thread's largest window.
pub fn finding(analysis: &Analysis, sources: &dyn Sources) -> Result<Option<Finding>> {
    let (transcript, mut reader) = (&analysis.transcript, BodyReader::new(sources));
    let Some(&peak) = transcript
        .threads
        .iter()
        .take(1)
        .flat_map(|main| &main.calls)
        .max_by_key(|&&call| analysis.window(call).tokens)
    else {
        return Ok(None);
    };
    let mut seen = FxHashSet::default();
    let mut results = analysis.visible(peak);
    results.retain(|shown| {
        let block = &transcript.blocks[shown.block];
        matches!(block.kind, Kind::ToolResult { .. })
            && SIZES.contains(&shown.tokens)
            && seen.insert(block.text_hash)
    });
    let mut kinds: Vec<(FxHashSet<u64>, Vec<&Shown>)> = Vec::new();
    for shown in results.iter().take(if results.len() < FEWEST { 0 } else { MOST_READ }) {
        let block = &transcript.blocks[shown.block];
        let own = shape(&reader.text(&block.body)?);
        let is_alike = |(first, members): &(FxHashSet<u64>, Vec<&Shown>)| {
            transcript.blocks[members[0].block].name == block.name
                && first.intersection(&own).count() as f64 > SHARED * first.len().max(own.len()) as f64
        };
        match kinds.iter().position(is_alike) {
            Some(kind) => kinds[kind].1.push(shown),
            None => {
                // A kind with one member makes way.
                let lone = kinds
                    .iter()
                    .position(|(_, members)| members.len() == 1)
                    .filter(|_| kinds.len() >= MOST_KINDS);
                lone.map(|kind| kinds.remove(kind));
                kinds.push((own, vec![shown]));
            }
        }
    }
    let size = |members: &[&Shown]| members.iter().map(|shown| shown.tokens).sum::<i64>();
    let share = |members: &[&Shown]| size(members) as f64 / analysis.window(peak).tokens as f64;
    let crowd = kinds
        .into_iter()
        .map(|(_, members)| members)
        .filter(|members| members.len() >= FEWEST)
        .max_by_key(|members| size(members));
    Ok(crowd.filter(|members| size(members) >= LEAST_TOKENS && share(members) >= LEAST_SHARE).map(|members| {
        let name = label(&transcript.blocks[members[0].block]);
        let reason = format!("{} blocks of the kind “{name}” look alike, and are about {} of the largest window. A model can answer from the wrong one.", members.len(), percent(share(&members)));
        let clue = |shown: &&Shown| Clue { call: analysis.call_ref(peak), block: Some(shown.block), label: name.clone(), tokens: shown.tokens };
        let fix = "Clear those that are done with, or return only the fields asked for. The lab's interference test measures the effect.";
        Finding::new(FindingKind::LookAlikes, reason, fix).shown_by(members.iter().map(clue))
    }))
}
