//! Verdicts on calls whose request is only partly in the log. A cause is named only where something supports it.

use std::collections::BTreeSet;

use ctxscope_core::cache_rules::{Entries, Rules, Tier};
use ctxscope_core::numbers::thousands;
use ctxscope_core::{Availability, CallId, Coverage, Kind, ThreadId, Usage};
use rustc_hash::FxHashMap;

use crate::cause::{Cause, Evidence};
use crate::change::outline;
use crate::change_kind::ChangeKind;
use crate::inspector::Inspector;
use crate::judgement::Judgement;
use crate::prompt::Prompt;
use crate::verdict::CacheUse;

/// A smaller change in the unlogged part of a prompt could be our own counting error.
const COUNTING_ERROR: i64 = 64;
/// How far short of a change a token-prefix cache's read may stop and still be put down to that change.
const NEAR_TOKENS: i64 = 4096;

pub struct Inference<'i, 'a> {
    inspector: &'i Inspector<'a>,
    threads: FxHashMap<ThreadId, Past>,
}

/// What a thread's earlier calls tell.
#[derive(Default)]
struct Past {
    /// Every size at which an entry is known to have ended.
    entry_ends: BTreeSet<i64>,
    /// Whether its latest write had the long lifetime.
    long: bool,
}

/// How much of its prompt a call left in the cache.
pub fn left_cached(usage: &Usage, rules: &Rules) -> i64 {
    let marked = usage.cache_read_tokens + usage.cache_write_tokens;
    let tokens = if rules.needs_markers() { marked } else { usage.input_tokens } as i64;
    if tokens < rules.minimum { 0 } else { tokens }
}

impl<'i, 'a> Inference<'i, 'a> {
    pub fn new(inspector: &'i Inspector<'a>) -> Self {
        Self { inspector, threads: FxHashMap::default() }
    }

    /// Calls must come in log order.
    pub fn judge(&mut self, id: CallId) -> Option<CacheUse> {
        let (inspector, call) = (self.inspector, self.inspector.call(id));
        let (usage, rules) = (call.bill()?, inspector.rules(id));
        // A call that was aborted may have no bill, and then tells nothing.
        let earlier = std::iter::successors(Some(id), |&call| inspector.run.previous(call));
        let previous = earlier
            .skip(1)
            .find(|&call| inspector.call(call).billed().is_some())
            .filter(|_| call.coverage == Coverage::History && !call.stands_alone);
        let judgement = match previous.and_then(|before| Some((before, inspector.call(before).usage?))) {
            None if (call.coverage != Coverage::History || call.stands_alone)
                && usage.cache_read_tokens > 0 =>
            {
                Judgement::of(Cause::Hit, Evidence::Recorded)
            }
            None => Judgement::of(Cause::Start, Evidence::Recorded),
            Some((before, earlier)) => {
                let cached = left_cached(&earlier, &inspector.rules(before));
                // Text that has gone from the prompt since cannot be read.
                let lost_tokens = cached.min(left_cached(&usage, &rules)) - usage.cache_read_tokens as i64;
                match inspector.run.compacted_before(id) {
                    None if lost_tokens <= rules.slack() && cached == 0 && usage.cache_read_tokens == 0 => {
                        Judgement::of(
                            if earlier.input_tokens as i64 >= rules.minimum {
                                Cause::NoBreakpoint
                            } else {
                                Cause::UnderMinimum
                            },
                            Evidence::Inferred,
                        )
                    }
                    None if lost_tokens <= rules.slack() => Judgement::of(Cause::Hit, Evidence::Recorded),
                    None => {
                        Judgement { against: Some(before), lost_tokens, ..self.cause(before, id, &usage) }
                    }
                    Some(_) => Judgement {
                        against: Some(before),
                        lost_tokens: lost_tokens.max(0),
                        ..Judgement::of(Cause::Compaction, Evidence::Recorded)
                    },
                }
            }
        };
        let past = self.threads.entry(call.thread).or_default();
        past.entry_ends.extend([usage.cache_read_tokens as i64, left_cached(&usage, &rules)]);
        if usage.cache_write_tokens > 0 {
            past.long = usage.long_cache_write_tokens * 2 > usage.cache_write_tokens;
        }
        Some(inspector.verdict(id, judgement, None))
    }

    fn cause(&self, before: CallId, id: CallId, usage: &Usage) -> Judgement {
        let inspector = self.inspector;
        let (old, new) = (inspector.prompt(before), inspector.prompt(id));
        let (rules, read) = (&new.rules, usage.cache_read_tokens as i64);
        let past = self.threads.get(&old.call.thread);
        let gap = |call| inspector.run.buckets(call).not_in_log;
        let gap_growth = gap(id) - gap(before);
        let inferred = |cause, grounds: String| Judgement {
            grounds: Some(grounds),
            ..Judgement::of(cause, Evidence::Inferred)
        };
        let changed = |tier, kind, grounds: &str| Judgement {
            tier,
            kind,
            ..inferred(Cause::ChangedPrefix, grounds.to_owned())
        };

        let idle_seconds = new.call.sent.zip(old.call.sent).map(|(now, then)| now - then);
        let lifetime = rules.lifetime(past.is_some_and(|past| past.long));
        let shared = old.shared_parts(&new);
        let change = outline(&old, &new);
        // Where the logged change is in the real prompt, whose unlogged part comes first.
        let explains_read = rules.entries == Entries::Breakpoints
            || old.tokens_before(shared) + gap(before) - read <= NEAR_TOKENS;
        let loads_tool =
            new.parts[shared..].iter().any(|part| part.block.kind == Kind::Tool(Availability::Unlogged));

        match change {
            Some(change) if change.tier == Tier::Model => Judgement::changed(change, Evidence::Recorded),
            _ if idle_seconds.zip(lifetime).is_some_and(|(idle, lifetime)| idle > lifetime) => {
                Judgement { idle_seconds, ..Judgement::of(Cause::Expired, Evidence::Inferred) }
            }
            Some(change) if explains_read => Judgement::changed(change, Evidence::Inferred),
            _ if loads_tool && gap_growth > COUNTING_ERROR => changed(
                Some(Tier::Tools),
                Some(ChangeKind::ToolAdded),
                "a deferred tool was loaded just before",
            ),
            _ if old.call.agent_version != new.call.agent_version => {
                changed(None, None, "the agent was updated just before")
            }
            // Appending can only add to what is unlogged.
            _ if gap_growth < -COUNTING_ERROR => changed(
                None,
                None,
                &format!("about {} tokens that are not in the log went away", thousands(-gap_growth)),
            ),
            _ if exceeds_look_back(&new, shared) => {
                inferred(Cause::LookBack, "the log shows that many blocks since the call before".into())
            }
            _ if rules.best_effort
                && ends_an_entry(past, read, rules)
                && gap_growth < COUNTING_ERROR.max(rules.slack()) =>
            {
                let left = if read == 0 {
                    "nothing was read".into()
                } else {
                    format!("the {} tokens read are what an older call left", thousands(read))
                };
                inferred(Cause::Routing, format!("the log shows nothing changed that early, and {left}"))
            }
            _ => Judgement { idle_seconds, ..Judgement::of(Cause::Unexplained, Evidence::None) },
        }
    }
}

fn exceeds_look_back(prompt: &Prompt, shared: usize) -> bool {
    prompt.rules.entries == Entries::Breakpoints
        && (shared..prompt.parts.len()).filter(|&part| prompt.ends_position(part)).count()
            >= prompt.rules.look_back
}

fn ends_an_entry(past: Option<&Past>, read: i64, rules: &Rules) -> bool {
    read == 0 || past.is_some_and(|past| past.entry_ends.range(read..=read + rules.slack()).next().is_some())
}
