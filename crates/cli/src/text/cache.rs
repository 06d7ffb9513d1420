//! What the cache did.

use ctxscope_cache::{Break, BreakGroup, CacheReport, CacheUse};
use ctxscope_core::Basis;
use ctxscope_core::numbers::{about_dollars, plural, tokens};

use crate::terminal::Column::{Left, Right};
use crate::terminal::{bold, dim, dimmed, more, row, section, table, whole, wrap, wrap_at};

const GROUPS_SHOWN: usize = 6;
const CALLS_NAMED: usize = 4;

fn loss(lost_usd: Option<f64>, lost_tokens: i64) -> String {
    let cost = lost_usd.map(|usd| format!("{}, ", about_dollars(usd))).unwrap_or_default();
    format!("{cost}{} tokens", tokens(lost_tokens, Basis::Estimated))
}

fn explanation(broke: &Break) -> Vec<String> {
    let reason = wrap_at(&format!("{} ({})", broke.reason, broke.evidence.label()), "    ");
    [reason, dimmed(wrap_at(&format!("Fix: {}", broke.fix), "    "))].concat()
}

fn group_lines(group: &BreakGroup) -> Vec<String> {
    let worst = &group.breaks[0];
    let named: Vec<String> =
        group.breaks.iter().take(CALLS_NAMED).map(|each| each.call.to_string()).collect();
    let mut calls = format!("{} {}", if group.count == 1 { "call" } else { "calls" }, named.join(", "));
    if group.count as usize > named.len() {
        calls += &format!(" and {} more", whole(group.count as usize - named.len()));
    }
    let excuse = if worst.avoidable { "" } else { ", not avoidable" };
    let mut lines = vec![format!(
        "  {}  {}{excuse}  {}",
        bold(&worst.title),
        loss(group.lost_usd, group.lost_tokens),
        dim(calls)
    )];
    if worst.avoidable {
        lines.extend(explanation(worst));
    }
    lines
}

pub fn sections(cache: &CacheReport) -> Vec<String> {
    let mut breaks: Vec<String> = cache.groups.iter().take(GROUPS_SHOWN).flat_map(group_lines).collect();
    breaks.extend(more(cache.groups.len(), GROUPS_SHOWN, ""));
    if cache.disagreements > 0 {
        let calls = plural(cache.disagreements as usize, "call");
        breaks.extend(wrap(&format!("On {calls}, the requests, the bill and the provider disagree; see cache.disagreement in the JSON.")));
    }
    let mut plans = Vec::new();
    if let Some(advice) = cache.advice.as_ref().filter(|advice| advice.best > 0) {
        for (index, plan) in advice.plans.iter().enumerate() {
            let mark = if index == advice.best { bold(" ← cheapest") } else { String::new() };
            plans.push(row![about_dollars(plan.input_usd), format!("{}{mark}", plan.plan)]);
        }
    }
    let aside = if cache.basis == Basis::Billed {
        "costliest first"
    } else {
        "simulated, since the log has no usage"
    };
    [
        section("Cache breaks", aside, breaks),
        section("Input under other cache settings", "simulated", table(plans, &[Right, Left])),
    ]
    .concat()
}

pub fn verdict(cache: &CacheUse) -> Vec<String> {
    let [read, written, uncached] = [cache.read_tokens, cache.write_tokens, cache.uncached_tokens]
        .map(|size| tokens(size as i64, cache.basis));
    let mut lines = vec![format!("  {read} read, {written} written, {uncached} uncached")];
    match &cache.broke {
        Some(broke) => {
            lines.push(format!(
                "  {}  {} of call {}",
                bold(&broke.title),
                loss(broke.lost_usd, broke.lost_tokens),
                broke.against
            ));
            lines.extend(explanation(broke));
        }
        None => lines.push(format!("  {}", cache.cause.label())),
    }
    lines.extend(wrap(cache.disagreement.as_deref().unwrap_or_default()));
    lines
}
