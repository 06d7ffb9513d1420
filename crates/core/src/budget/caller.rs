//! Questions that only the caller's own code can answer. Work that asks one is suspended until the answer is in.

use std::cell::Cell;
use std::task::Poll;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Bucket;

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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Question {
    Summarize(SummaryRequest),
    /// `budget` is what the items may hold together.
    Trim {
        policy: usize,
        items: Vec<TrimItem>,
        budget: i64,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Text(String),
    /// The summariser threw an error with this message.
    Failed(String),
    Kept(Vec<usize>),
}

#[derive(Default)]
pub struct Caller {
    pub question: Cell<Option<Question>>,
    pub answer: Cell<Option<Answer>>,
}

impl Caller {
    pub async fn ask(&self, question: Question) -> Answer {
        self.question.set(Some(question));
        std::future::poll_fn(|_| self.answer.take().map_or(Poll::Pending, Poll::Ready)).await
    }
}
