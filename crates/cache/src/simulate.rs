//! A provider's cache, replayed call by call. Any call may hit what any earlier one wrote.

use ctxscope_core::cache_rules::Entries;
use ctxscope_core::{Role, Usage};
use rustc_hash::FxHashMap;

use crate::cause::Cause;
use crate::prompt::{Breakpoint, Prompt};

/// How long a response takes to begin, where the log does not say.
const ASSUMED_LATENCY_SECONDS: f64 = 1.0;

#[derive(Clone, Copy)]
struct Entry {
    /// When the request that last wrote or read it began, and how long it lives from then.
    used: Option<f64>,
    lifetime: Option<f64>,
    /// When its writer's response began.
    ready: Option<f64>,
}

#[derive(Default)]
pub struct Simulator {
    /// By prefix hash.
    entries: FxHashMap<u64, Entry>,
}

pub struct Prediction {
    pub usage: Usage,
    /// What stood between the request and a longer entry than it read, and how long that entry had been idle.
    pub obstacle: Option<(Cause, Option<f64>)>,
}

/// What a request has in common with the earlier one that is most like it.
#[derive(Clone, Copy, Default)]
pub struct Overlap {
    pub parts: usize,
    /// Including the start of the first part that differs.
    pub tokens: i64,
    /// When that earlier request began.
    pub sent: Option<f64>,
    pub is_latest: bool,
}

impl Simulator {
    pub fn run(&mut self, prompt: &Prompt, breakpoints: &[Breakpoint], overlap: Overlap) -> Prediction {
        let rules = &prompt.rules;
        let long_enough: Vec<Breakpoint> =
            breakpoints.iter().copied().filter(|at| prompt.parts[at.part].end >= rules.minimum).collect();
        let (hit, mut obstacle) = self.look_up(prompt, &long_enough);
        let mut usage = Usage { input_tokens: prompt.total.max(0) as u64, ..Usage::default() };
        let mut read = prompt.tokens_before(hit);

        if rules.entries == Entries::Breakpoints {
            let reach = |long_only: bool| {
                let last = long_enough.iter().filter(|at| at.long || !long_only).map(|at| at.part + 1).max();
                (prompt.tokens_before(last.unwrap_or(0)) - read).max(0) as u64
            };
            (usage.cache_write_tokens, usage.long_cache_write_tokens) = (reach(false), reach(true));
            long_enough.iter().for_each(|at| self.write(prompt, at.part + 1, at.long));
        } else {
            if rules.entries == Entries::Prefixes {
                let idle = prompt.call.sent.zip(overlap.sent).map(|(now, then)| now - then);
                match idle.zip(prompt.lifetime(false)) {
                    Some((idle, ttl)) if idle > ttl => {
                        obstacle = obstacle.or(Some((Cause::Expired, Some(idle))))
                    }
                    _ if obstacle.is_some() || (rules.last_only && !overlap.is_latest) => {}
                    _ => read = read.max(overlap.tokens),
                }
                // A server evaluates at least one token.
                read = read.min(prompt.total - 1) / rules.step * rules.step;
            }
            if rules.last_only {
                self.entries.clear();
            }
            let preamble = if rules.entries == Entries::Prefixes { prompt.preamble } else { 0 };
            [preamble, overlap.parts, prompt.parts.len()]
                .into_iter()
                .for_each(|parts| self.write(prompt, parts, false));
        }
        if let Some(entry) =
            hit.checked_sub(1).and_then(|last| self.entries.get_mut(&prompt.parts[last].prefix))
        {
            entry.used = prompt.call.sent;
        }
        usage.cache_read_tokens = if read < rules.minimum { 0 } else { read.max(0) as u64 };
        Prediction { usage, obstacle }
    }

    /// The number of parts in the longest entry that can be read.
    fn look_up(&self, prompt: &Prompt, breakpoints: &[Breakpoint]) -> (usize, Option<(Cause, Option<f64>)>) {
        if self.entries.is_empty() {
            return (0, None);
        }
        let mut obstacle = None;
        // How many more positions the nearest later breakpoint will check.
        let mut reach = 0;
        let mut has_reply_after = false;
        for (index, part) in prompt.parts.iter().enumerate().rev() {
            let here = || breakpoints.iter().filter(|at| at.part == index);
            if here().any(|at| at.looks_back) {
                reach = prompt.rules.look_back;
            }
            let is_position = prompt.ends_position(index) || here().next().is_some();
            let is_checked =
                prompt.rules.entries != Entries::Breakpoints || here().next().is_some() || reach > 0;
            reach = reach.saturating_sub(usize::from(is_position));
            if let Some(entry) = self.entries.get(&part.prefix) {
                let idle = prompt.call.sent.zip(entry.used).map(|(now, then)| now - then);
                // A request that holds a reply to the writer cannot have raced it.
                let is_early = !has_reply_after
                    && prompt.call.sent.zip(entry.ready).is_some_and(|(now, ready)| now < ready);
                let cause = match idle.zip(entry.lifetime) {
                    Some((idle, lifetime)) if idle > lifetime => Cause::Expired,
                    _ if is_early => Cause::Concurrent,
                    _ if is_checked => return (index + 1, obstacle),
                    _ if breakpoints.iter().any(|at| at.part > index) => Cause::LookBack,
                    _ => Cause::NoBreakpoint,
                };
                obstacle = obstacle.or(Some((cause, idle)));
            }
            has_reply_after |= part.block.role == Role::Assistant;
        }
        (0, obstacle)
    }

    fn write(&mut self, prompt: &Prompt, parts: usize, long: bool) {
        let Some(last) = parts
            .checked_sub(1)
            .map(|last| &prompt.parts[last])
            .filter(|last| last.end >= prompt.rules.minimum)
        else {
            return;
        };
        let (used, lifetime) = (prompt.call.sent, prompt.lifetime(long));
        let ready = prompt.call.answered.or(used.map(|sent| sent + ASSUMED_LATENCY_SECONDS));
        let is_alive = |entry: &&Entry| {
            used.zip(entry.used)
                .zip(entry.lifetime)
                .is_none_or(|((now, then), lifetime)| now - then <= lifetime)
        };
        let entry = self
            .entries
            .get(&last.prefix)
            .filter(is_alive)
            .map_or(Entry { used, lifetime, ready }, |&alive| Entry { used, ..alive });
        self.entries.insert(last.prefix, entry);
    }
}
