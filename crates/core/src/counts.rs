use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::buckets::Buckets;

/// How a figure was obtained.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Basis {
    /// Reported by the provider.
    Billed,
    /// Counted with the model's own tokenizer and chat template.
    Exact,
    /// Counted with a model of the provider's framing or tokenizer.
    Estimated,
    /// An estimate of what the request shows; the server adds history or tools that it does not.
    Partial,
}

impl Basis {
    /// What to write before a figure, so that an estimate never looks like a count.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Billed | Self::Exact => "",
            Self::Estimated => "~",
            Self::Partial => "≥",
        }
    }
}

/// Relative error against billed input on requests that the rules were not fitted to; 0.01 is 1%.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct MeasuredError {
    pub median: f64,
    pub p90: f64,
}

/// The size of one request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RequestCount {
    pub total: i64,
    pub basis: Basis,
    /// Null if the count is exact, or if requests like this one were not measured.
    pub error: Option<MeasuredError>,
    /// Adds up to `total`.
    pub buckets: Buckets,
    pub subtraction: Subtraction,
    pub model: Option<String>,
    /// What had to be assumed.
    pub notes: Vec<String>,
}

/// A request split by counting it four times. Adds up to the total.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Subtraction {
    /// The system prompt sent alone.
    pub system: i64,
    /// The increase from adding the tools to it.
    pub tools: i64,
    /// The decrease from removing tool results from the whole request.
    pub tool_results: i64,
    /// The rest.
    pub conversation: i64,
}

/// A transcript, measured.
#[derive(Debug, Default)]
pub struct Counts {
    pub scales: Vec<Scale>,
    /// The model that every call was counted as, in place of its own.
    pub model: Option<String>,
    /// By call.
    pub calls: Vec<CallCount>,
    /// What had to be assumed.
    pub notes: Vec<String>,
}

/// Contexts as one model sees them: the same block has another size for another model.
#[derive(Debug)]
pub struct Scale {
    /// By node: its block with the framing around it. Zero for nodes that this model was never sent.
    pub tokens: Vec<i32>,
    /// Whether thinking from before the latest turn stays in the prompt.
    pub keeps_thinking: bool,
}

#[derive(Debug, Clone)]
pub struct CallCount {
    /// An index into [`Counts::scales`].
    pub scale: usize,
    /// The logged input, counted without looking at this call's usage.
    pub buckets: Buckets,
    /// The part of `buckets` that belongs to no block, such as the wording that introduces tools.
    pub scaffolding: Buckets,
    /// The text and tool calls that the call produced.
    pub visible_output: i64,
    pub basis: Basis,
    pub error: Option<MeasuredError>,
}

impl Subtraction {
    pub fn of(total: i64, system: i64, tools: i64, tool_results: i64) -> Self {
        Self { system, tools, tool_results, conversation: total - system - tools - tool_results }
    }
}
