//! Finds the earlier request that a request is best compared with, in a log that may mix conversations.

use ctxscope_core::CallId;
use rustc_hash::FxHashMap;

use crate::prompt::{Link, Prompt, mix};

#[derive(Clone, Copy)]
pub struct Baseline {
    pub call: CallId,
    pub relation: Relation,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    /// The earlier request's last message is in this one, and ends after this many parts.
    Continues(usize),
    /// They open with the same message.
    SameOpening,
    /// Another conversation.
    Unrelated,
}

/// Each map holds the latest call with a key, and grows with distinct content, not with calls × window.
#[derive(Default)]
pub struct Index {
    by_ending: FxHashMap<u64, CallId>,
    by_history: FxHashMap<u64, CallId>,
    by_preamble: FxHashMap<u64, CallId>,
    latest: Option<CallId>,
}

/// A history's last two parts: one alone, such as "continue", occurs in many conversations.
fn ending(history: &[Link]) -> u64 {
    history.iter().rev().take(2).fold(0, |hash, part| mix(hash, part.fingerprint()))
}

/// The hash of each start of the history, whatever precedes it.
fn history_prefixes<'p>(prompt: &'p Prompt) -> impl Iterator<Item = u64> + 'p {
    prompt.history().iter().scan(0, |hash, part| {
        *hash = mix(*hash, part.fingerprint());
        Some(*hash)
    })
}

impl Index {
    /// Finds a prompt's baseline, and then remembers the prompt.
    pub fn visit(&mut self, prompt: &Prompt) -> Option<Baseline> {
        let history = prompt.history();
        let continued = (1..=history.len())
            .rev()
            .find_map(|len| Some((*self.by_ending.get(&ending(&history[..len]))?, len)));
        let (mut opening, mut shared) = (None, 0);
        for (len, hash) in (1..).zip(history_prefixes(prompt)) {
            if let Some(earlier) = self.by_history.insert(hash, prompt.id) {
                (opening, shared) = (Some(earlier), len);
            }
        }
        let same_start = prompt.parts[..prompt.preamble]
            .iter()
            .filter_map(|part| self.by_preamble.insert(part.prefix, prompt.id))
            .last();
        self.by_ending.insert(ending(history), prompt.id);
        let latest = self.latest.replace(prompt.id);

        let related = |call: Option<CallId>, relation| call.map(|call| Baseline { call, relation });
        let continues = continued
            .filter(|&(_, len)| len >= shared)
            .map(|(call, len)| Baseline { call, relation: Relation::Continues(prompt.preamble + len) });
        let closest = continues.or(related(opening, Relation::SameOpening));
        let baseline = closest.or(related(same_start.or(latest), Relation::Unrelated))?;
        // A call with no reply in its history continues nothing, whatever message it shares with another.
        Some(if prompt.is_first() {
            Baseline { relation: Relation::Unrelated, ..baseline }
        } else {
            baseline
        })
    }
}
