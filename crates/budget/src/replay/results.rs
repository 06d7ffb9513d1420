//! What a replay reports.

use ctxscope_core::{Basis, Buckets};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::policy::Policy;
use crate::replay::chat::ChatMessage;

/// The version of a replay's JSON form.
pub const REPLAY_VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Replay {
    pub version: u32,
    pub calls: usize,
    /// The thread in which facts are followed and stacks are drawn.
    pub thread: String,
    /// The numbers of the first and last of its calls that are followed.
    pub call_range: (usize, usize),
    pub budget: i64,
    /// What its last call had that is not in the log, which no policy can trim.
    pub not_in_log: i64,
    /// What the calls did cost; null unless each has a bill and a price.
    pub billed_usd: Option<f64>,
    pub facts: Vec<Fact>,
    pub policies: Vec<PolicyReplay>,
    /// What the figures assume.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum FactOrigin {
    User,
    ToolResult,
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Fact {
    /// With credentials masked.
    pub text: String,
    pub is_planted: bool,
    /// What to ask for to get it as the answer, such as "the affected shard".
    pub about: Option<String>,
    /// Where it first appears, and the number of the first call that has it; null if no call does.
    pub origin: Option<FactOrigin>,
    pub first_call: Option<usize>,
}

/// Calls beyond the run's own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ExtraCalls {
    pub calls: u64,
    pub input_tokens: u64,
    pub cost_usd: Option<f64>,
}

/// From 0 to 1: the share of later calls that still had a fact, over all facts; null where there are none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FactShares {
    pub all: Option<f64>,
    pub user: Option<f64>,
    pub tool_results: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PolicyReplay {
    pub name: String,
    /// Ready for `createWindow`; null for the run as recorded, and for a trimmer of your own.
    pub policy: Option<Policy>,
    /// Of `inputTokens` and `peakTokens`: `billed` only for the run as recorded.
    pub basis: Basis,
    /// Of the run's own calls, cache reads and writes included.
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    /// An estimate: the run's input and output, the summariser and the re-fetches.
    pub cost_usd: Option<f64>,
    pub peak_tokens: i64,
    /// Calls that changed what the call before had sent.
    pub breaks: u64,
    /// Calls that were left over budget. A live window would have refused them.
    pub over_budget_calls: u64,
    pub summarizer: ExtraCalls,
    pub refetches: ExtraCalls,
    /// How many facts the last call still had.
    pub facts_kept: usize,
    pub fact_shares: FactShares,
    /// For each fact: the ranges of calls that had it, by their numbers, both ends included.
    pub fact_calls: Vec<Vec<(usize, usize)>>,
    /// With the `columns` option: each call's window, or the largest of several.
    pub stacks: Vec<Buckets>,
    /// With the `windows` option: what the last call is sent, with credentials masked.
    pub last_window: Vec<ChatMessage>,
    pub notices: Vec<String>,
}
