//! What the planner remembers between calls. This is part of a window's saved state.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::piece::{Key, Piece};
use crate::policy::Action;

/// A caller who passes fitted histories can go back this many batches; older edits are forgotten.
const BATCHES_KEPT: u32 = 16;
const MOST_STRIKES: u32 = 3;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub key: Key,
    /// What takes its place, and the size of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub tokens: i64,
    /// The text goes in front of this piece instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Key>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// The fit that made it, counting those that made any.
    pub batch: u32,
    pub action: Action,
    pub targets: Vec<Target>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PlannerState {
    pub batches: u32,
    pub edits: Vec<Edit>,
    pub short_tools: bool,
    pub deferred_tools: Vec<Arc<str>>,
    /// Tells whether the edits to the system prompt and tools are the same as on the last call.
    pub frame: u32,
    /// The IDs of texts in the store.
    pub offloaded: Vec<String>,
    pub running_notes: String,
    /// The last reply that the running notes cover.
    pub noted: Option<Key>,
    /// The latest reply at the last summary.
    pub summarized: Option<Key>,
    /// Summaries in a row that failed, or after which the window was full again at once.
    pub strikes: u32,
    /// History that the summariser failed on, which it is given again next time.
    pub backlog: String,
    /// In seconds since 1970. Kept only for a policy that acts on pauses.
    pub last_sent: Option<f64>,
}

fn is_zero(tokens: &i64) -> bool {
    *tokens == 0
}

impl Target {
    pub fn dropped(key: Key) -> Self {
        Self { key, text: None, tokens: 0, before: None }
    }

    /// The content of the piece that it makes.
    pub fn made(&self) -> Option<u64> {
        self.text.as_ref().map(|text| xxh3_64(text.as_bytes()))
    }
}

impl PlannerState {
    pub fn is_breaker_open(&self) -> bool {
        self.strikes >= MOST_STRIKES
    }

    /// For a sub-agent, whose history starts out fitted.
    pub fn inherited(&self) -> Self {
        let Self { short_tools, deferred_tools, frame, offloaded, .. } = self.clone();
        Self { short_tools, deferred_tools, frame, offloaded, ..Self::default() }
    }

    /// Forgets old edits of which a caller's fitted history, now at `batch`, has no trace left.
    pub fn forget_before(&mut self, batch: u32, pieces: &[Piece]) {
        let live: FxHashSet<u64> = pieces.iter().map(|piece| piece.key.0).collect();
        let is_spent = |edit: &mut Edit| {
            edit.batch + BATCHES_KEPT < batch
                && !edit.targets.iter().any(|target| target.made().is_some_and(|made| live.contains(&made)))
        };
        let mut forgotten: FxHashMap<u64, Vec<u32>> = FxHashMap::default();
        for Target { key, .. } in self.edits.extract_if(.., is_spent).flat_map(|edit| edit.targets) {
            forgotten.entry(key.0).or_default().push(key.1);
        }
        let targets = self.edits.iter_mut().flat_map(|edit| &mut edit.targets);
        let keys = targets.flat_map(|target| [Some(&mut target.key), target.before.as_mut()]);
        for key in keys.chain([self.noted.as_mut(), self.summarized.as_mut()]).flatten() {
            key.1 -=
                forgotten.get(&key.0).into_iter().flatten().filter(|&&number| number < key.1).count() as u32;
        }
    }
}
