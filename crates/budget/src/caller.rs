//! The caller's own code, which a plan may have to wait for.

use async_trait::async_trait;
use ctxscope_core::{Bucket, Result};
use serde::Serialize;
use ts_rs::TS;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "SummaryPurpose")]
pub enum Purpose {
    Summary,
    Notes,
    Handoff,
}

/// What `summarize` is asked to write.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SummaryRequest {
    pub purpose: Purpose,
    /// Ready to send to a model as one user message: the history, then the instructions.
    pub prompt: String,
    /// The history alone.
    pub text: String,
    pub max_tokens: i64,
}

/// A part of a replayed history, as a trimmer of the caller's own sees it.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TrimItem {
    /// Equal for the parts of one message.
    pub message: usize,
    #[ts(type = "\"system\" | \"user\" | \"assistant\" | \"tool\"")]
    pub role: &'static str,
    pub bucket: Bucket,
    pub name: Option<String>,
    /// Pairs a tool call with its result.
    pub call_id: Option<String>,
    pub tokens: i64,
}

#[async_trait(?Send)]
pub trait Summarizer {
    /// The error says what went wrong. An extract then stands in for the summary.
    async fn summarize(&self, request: SummaryRequest) -> std::result::Result<String, String>;
}

/// Trimming code that a replay sets against the policies.
#[async_trait(?Send)]
pub trait Trimmers {
    /// `row` is the trimmer's place among the policies, and `budget` what the items may hold together. Returns the
    /// places of the items to keep.
    async fn trim(&self, row: usize, items: Vec<TrimItem>, budget: i64) -> Result<Vec<usize>>;
}

/// Holds offloaded results and durable notes.
#[async_trait(?Send)]
pub trait Store {
    async fn get(&self, key: &str) -> Result<Option<String>>;

    /// Each entry is a key and its text. They may be written side by side.
    async fn set_all(&self, entries: Vec<(String, String)>) -> Result<()>;

    /// Whether it is lost with the process. A window then keeps what it offloads in its own state.
    fn is_volatile(&self) -> bool;
}
