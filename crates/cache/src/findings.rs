//! What avoidable cache breaks cost, by cause.

use std::collections::BTreeMap;

use ctxscope_core::numbers::plural;
use ctxscope_core::{Clue, Finding, FindingKind};

use crate::cause::{Cause, Evidence};
use crate::explain::Explanation;
use crate::verdict::Break;

/// Those that other breakpoints or another lifetime could prevent.
fn is_of_settings(broke: &Break) -> bool {
    matches!(broke.cause, Cause::Expired | Cause::LookBack | Cause::NoBreakpoint)
}

fn with_breaks(finding: Finding, usd: Option<f64>, breaks: &mut [&Break]) -> Finding {
    breaks.sort_by_key(|broke| -broke.lost_tokens);
    let clue = |broke: &&Break| Clue {
        call: broke.call.clone(),
        block: None,
        label: broke.title.clone(),
        tokens: broke.lost_tokens,
    };
    finding.saving(usd, breaks.iter().map(|broke| broke.lost_tokens).sum()).shown_by(breaks.iter().map(clue))
}

fn avoidable(cache: &Explanation) -> impl Iterator<Item = &Break> {
    cache.calls.iter().flatten().filter_map(|call| call.broke.as_deref()).filter(|broke| broke.avoidable)
}

pub fn of_breaks(cache: &Explanation) -> Vec<Finding> {
    let advice = of_advice(cache);
    let mut by_title: BTreeMap<&str, Vec<&Break>> = BTreeMap::new();
    // An expiry is worth preventing only if the longer lifetime pays, and a miss without a cause names no change.
    let has_own_fix = |broke: &&Break| {
        let is_advised_on = advice.is_some() && is_of_settings(broke);
        !is_advised_on && !matches!(broke.cause, Cause::Expired | Cause::Unexplained | Cause::Routing)
    };
    avoidable(cache)
        .filter(has_own_fix)
        .for_each(|broke| by_title.entry(&broke.title).or_default().push(broke));
    let of_cause = |(title, mut breaks): (&str, Vec<&Break>)| {
        let doubt = if breaks.iter().all(|broke| broke.evidence == Evidence::Inferred) {
            " The cause is inferred."
        } else {
            ""
        };
        let finding = Finding::new(
            FindingKind::CacheBreaks,
            format!("{title}: {} lost the cache.{doubt}", plural(breaks.len(), "call")),
            &breaks[0].fix,
        );
        with_breaks(
            finding,
            breaks.iter().filter_map(|broke| broke.lost_usd).reduce(|sum, usd| sum + usd),
            &mut breaks,
        )
    };
    let mut findings: Vec<Finding> = by_title.into_iter().map(of_cause).collect();
    // Other settings also make the other breaks cheaper, which mending those has already counted.
    let mended: f64 = findings.iter().filter_map(|finding| finding.saving_usd).sum();
    let own: f64 =
        avoidable(cache).filter(|broke| is_of_settings(broke)).filter_map(|broke| broke.lost_usd).sum();
    findings.extend(advice.map(|advice| {
        let (usd, tokens) =
            (advice.saving_usd.map(|usd| (usd - mended).max(usd.min(own))), advice.saving_tokens);
        advice.saving(usd, tokens)
    }));
    findings
}

pub fn of_advice(cache: &Explanation) -> Option<Finding> {
    let advice = cache.advice.as_ref().filter(|advice| advice.best > 0)?;
    let mut breaks: Vec<&Break> = avoidable(cache).filter(|broke| is_of_settings(broke)).collect();
    breaks.retain(|broke| broke.cause != Cause::Expired || advice.plans[advice.best].is_long);
    let pauses = match breaks.iter().filter(|broke| broke.cause == Cause::Expired).count() {
        0 => String::new(),
        count => format!("The cache expired in {}. ", plural(count, "pause")),
    };
    let share = advice.saving_usd / advice.plans[0].input_usd * 100.0;
    let reason =
        format!("{pauses}In simulation, other cache settings cut the cost of input by about {share:.0}%.");
    let finding = Finding::new(
        FindingKind::CheaperCaching,
        reason,
        &format!("Use: {}.", advice.plans[advice.best].plan.to_lowercase()),
    );
    Some(with_breaks(finding, Some(advice.saving_usd), &mut breaks))
}
