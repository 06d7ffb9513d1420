//! How much of an earlier request a request repeats, and so could have read if nothing had been in the way.

use ctxscope_core::cache_rules::Tier;
use rustc_hash::FxHashSet;

use crate::baseline::Relation;
use crate::change::Change;
use crate::prompt::{Link, Prompt};

/// Leaving less than this uncached is a design, not a fault.
pub const WORTH_A_BREAKPOINT: i64 = 1024;

pub struct Repeats {
    pub tokens: i64,
    /// Only the end of a long text varies. Nothing is out of place then: it lacks a breakpoint there.
    pub varies_last: bool,
}

pub fn measure(
    before: &Prompt,
    prompt: &Prompt,
    relation: Relation,
    change: Option<&Change>,
    kept_tokens: i64,
) -> Repeats {
    let plainly = |tokens: i64| Repeats { tokens: tokens.min(prompt.total), varies_last: false };
    let Some(change) = change else { return plainly(kept_tokens) };
    match relation {
        Relation::Continues(parts) => plainly(prompt.tokens_before(parts)),
        Relation::SameOpening if change.kind.is_accidental() || change.tier != Tier::Messages => {
            plainly(before.total)
        }
        Relation::Unrelated if change.tier != Tier::Model => {
            of_template(before, prompt, change).unwrap_or(plainly(kept_tokens))
        }
        _ => plainly(kept_tokens),
    }
}

/// Two conversations come from one template if they differ by accident, or if both are lone questions that share a
/// long text. Otherwise they are different agents, and neither owes the other anything.
fn of_template(before: &Prompt, prompt: &Prompt, change: &Change) -> Option<Repeats> {
    let [same_start, same_rest] =
        [change.share_before, change.share_after].map(|share| before.tokens_in(change.parts, share));
    let earlier: FxHashSet<u64> = before.parts.iter().take(before.preamble).map(Link::fingerprint).collect();
    let recurs = |&part: &usize| earlier.contains(&prompt.parts[part].fingerprint());
    let recurring = || (change.parts..prompt.preamble).filter(recurs);
    let size = |part| prompt.tokens_in(part, 1.0);
    let system: i64 = recurring().filter(|&part| prompt.parts[part].tier == Tier::System).map(size).sum();

    let is_before_messages = change.tier != Tier::Messages;
    let is_accident = change.kind.is_accidental();
    let shares_long_text =
        before.is_first() && prompt.is_first() && same_start + same_rest + system >= WORTH_A_BREAKPOINT;
    let histories = before.history().iter().zip(prompt.history());
    let shared =
        prompt.preamble + histories.take_while(|(old, new)| old.fingerprint() == new.fingerprint()).count();
    let history = if is_before_messages {
        prompt.tokens_before(shared) - prompt.tokens_before(prompt.preamble)
    } else {
        0
    };
    if is_accident && is_before_messages {
        return Some(Repeats { tokens: prompt.tokens_before(shared), varies_last: false });
    }
    let after_change = same_rest + recurring().map(size).sum::<i64>() + history;
    shares_long_text.then(|| Repeats {
        tokens: (before.tokens_before(change.parts) + same_start + after_change).min(prompt.total),
        varies_last: after_change < WORTH_A_BREAKPOINT && !is_accident,
    })
}
