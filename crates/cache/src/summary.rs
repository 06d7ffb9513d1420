//! A run's cache breaks, summed, grouped and ranked.

use ctxscope_core::Basis;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::advice::Advice;
use crate::cause::{Cause, Evidence};
use crate::explain::Explanation;
use crate::verdict::Break;

const BREAKS_LISTED: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CacheReport {
    /// `billed`, or `estimated` if any call's reads are simulated.
    pub basis: Basis,
    /// The share of input that was read, from 0 to 1, leaving out starts and compactions.
    pub hit_rate: Option<f64>,
    pub avoidable_breaks: u64,
    /// What avoidable breaks cost.
    pub lost_usd: Option<f64>,
    /// The run's price with no caching, and with no avoidable break. Like `costUsd`, they include output.
    pub uncached_usd: Option<f64>,
    pub ideal_usd: Option<f64>,
    /// In all breaks, by how their cause is known.
    pub lost_tokens: LostTokens,
    /// Calls on which the witnesses disagree.
    pub disagreements: u64,
    /// Breaks with one cause, costliest first.
    pub groups: Vec<BreakGroup>,
    /// Null if the provider offers no choice, or the model has no price.
    pub advice: Option<Advice>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct LostTokens {
    pub recorded: i64,
    pub observed: i64,
    pub inferred: i64,
    pub unexplained: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct BreakGroup {
    pub count: u64,
    pub lost_tokens: i64,
    pub lost_usd: Option<f64>,
    /// The 20 costliest, costliest first. Every break is also in its call's `cache`.
    pub breaks: Vec<Break>,
}

fn sum(costs: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    costs.flatten().reduce(|total, cost| total + cost)
}

fn costlier(a: (Option<f64>, i64), b: (Option<f64>, i64)) -> std::cmp::Ordering {
    b.0.unwrap_or(0.0).total_cmp(&a.0.unwrap_or(0.0)).then(b.1.cmp(&a.1))
}

impl Explanation {
    /// None if no call has a bill or a request to go by.
    pub fn report(&self) -> Option<CacheReport> {
        let calls = || self.calls.iter().flatten();
        let breaks = || calls().filter_map(|call| call.broke.as_deref());
        let mut lost_tokens = LostTokens::default();
        let mut places = FxHashMap::default();
        let mut grouped: Vec<Vec<&Break>> = Vec::new();
        for broke in breaks() {
            *match broke.evidence {
                Evidence::Recorded => &mut lost_tokens.recorded,
                Evidence::Observed => &mut lost_tokens.observed,
                Evidence::Inferred => &mut lost_tokens.inferred,
                Evidence::None => &mut lost_tokens.unexplained,
            } += broke.lost_tokens;
            // The same fault moves along a growing history, so indices do not tell groups apart.
            let place = broke.path.as_ref().map(|path| path.replace(|c: char| c.is_ascii_digit(), ""));
            let index =
                *places.entry((&broke.title, broke.tier, place, broke.avoidable)).or_insert(grouped.len());
            grouped.resize_with(grouped.len().max(index + 1), Vec::new);
            grouped[index].push(broke);
        }
        let mut groups: Vec<BreakGroup> = grouped.into_iter().map(BreakGroup::new).collect();
        groups.sort_by(|a, b| costlier((a.lost_usd, a.lost_tokens), (b.lost_usd, b.lost_tokens)));

        let counted = || {
            calls().filter(|call| {
                !matches!(call.cause, Cause::Start | Cause::Compaction)
                    && call.broke.as_ref().is_none_or(|broke| broke.avoidable)
            })
        };
        let input: u64 =
            counted().map(|call| call.read_tokens + call.write_tokens + call.uncached_tokens).sum();
        let ideal_usd = sum(calls().map(|call| call.ideal_usd));
        Some(CacheReport {
            basis: calls().map(|call| call.basis).max()?,
            hit_rate: (input > 0)
                .then(|| counted().map(|call| call.read_tokens).sum::<u64>() as f64 / input as f64),
            avoidable_breaks: breaks().filter(|broke| broke.avoidable).count() as u64,
            lost_usd: sum(breaks().filter(|broke| broke.avoidable).map(|broke| broke.lost_usd))
                .or(ideal_usd.map(|_| 0.0)),
            uncached_usd: sum(calls().map(|call| call.uncached_usd)),
            ideal_usd,
            lost_tokens,
            disagreements: calls().filter(|call| call.disagreement.is_some()).count() as u64,
            groups,
            advice: self.advice.clone(),
        })
    }
}

impl BreakGroup {
    fn new(mut breaks: Vec<&Break>) -> Self {
        breaks.sort_by(|a, b| costlier((a.lost_usd, a.lost_tokens), (b.lost_usd, b.lost_tokens)));
        Self {
            count: breaks.len() as u64,
            lost_tokens: breaks.iter().map(|broke| broke.lost_tokens).sum(),
            lost_usd: sum(breaks.iter().map(|broke| broke.lost_usd)),
            breaks: breaks.into_iter().take(BREAKS_LISTED).cloned().collect(),
        }
    }
}
