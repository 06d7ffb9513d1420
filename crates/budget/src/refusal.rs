//! Why a request cannot be made to fit.

use ctxscope_core::ErrorCode;
use serde::Serialize;
use ts_rs::TS;

/// Part of a request that could not be removed.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Obstacle {
    pub what: String,
    /// An estimate.
    pub tokens: i64,
    /// The index of its first message in the history, if it is in the history.
    pub message: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Refusal {
    pub code: ErrorCode,
    pub message: String,
    /// Largest first.
    pub obstacles: Vec<Obstacle>,
}

impl Refusal {
    pub fn server_held(field: &str) -> Self {
        let message = format!(
            "The server holds part of this request's context, through {field}, so it can be neither counted nor trimmed. Send the whole history instead."
        );
        Self { code: ErrorCode::ServerHeld, message, obstacles: Vec::new() }
    }

    pub fn open_loop() -> Self {
        let message = "The request is over budget inside a tool loop, and an edit would invalidate the thinking of the reply that is being answered. Raise the budget, or leave openLoop unset to strip that thinking.";
        Self { code: ErrorCode::CannotFit, message: message.into(), obstacles: Vec::new() }
    }
}
