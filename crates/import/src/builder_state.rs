//! What readers leave with the builder from one record, or one file, to the next.

use ctxscope_core::{BlockId, Call, ContextId, Marker};
use rustc_hash::{FxHashMap, FxHashSet};

/// A parent's record of having started a sub-agent.
pub struct Spawn {
    pub agent_id: Option<String>,
    pub role: Option<String>,
    /// The ID of the tool call.
    pub call_id: String,
    /// The task, as the sub-agent's opening message.
    pub prompt: Option<BlockId>,
}

/// Definitions that stay out of the prompt until a reference loads them, by name.
pub type Deferred = FxHashMap<String, String>;

#[derive(Default)]
pub struct Wire {
    /// Those that have no thread yet.
    pub calls: Vec<Call>,
    /// Of the first request.
    pub label: Option<&'static str>,
    /// By the ID of a response or a conversation.
    pub stored: FxHashMap<String, Stored>,
    pub keys: FxHashSet<u64>,
    /// Whether its requests have been tested for a framework's messages, and have them.
    pub of_framework: Option<bool>,
}

/// A history that the server holds.
#[derive(Clone, Copy, Default)]
pub struct Stored {
    pub context: ContextId,
    /// Whether the log has all of it.
    pub is_whole: bool,
    /// The number of calls that made it.
    pub depth: usize,
}

/// What the last request's messages turned into.
#[derive(Default)]
pub struct LastHistory {
    /// A reference in a message stands for one of these.
    pub deferred: Deferred,
    pub messages: Vec<Known>,
    pub blocks: Vec<BlockId>,
    pub markers: Vec<Marker>,
    /// The number of blocks before the messages, which the markers' positions include.
    pub preamble: usize,
}

/// A message's hash, and the state of the reading at its end.
#[derive(Clone, Copy, Default)]
pub struct Known {
    pub hash: u64,
    pub bytes: usize,
    pub blocks: usize,
    pub markers: usize,
    pub asks_for_citations: bool,
}
