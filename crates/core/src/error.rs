use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// What went wrong, for programs to branch on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ErrorCode {
    /// The input is not in a format that ctxscope reads.
    UnknownFormat,
    /// The input or an option is malformed.
    BadInput,
    /// The input is past a stated limit.
    TooLarge,
    /// A file could not be read.
    Unreadable,
    /// A tokenizer or chat template could not be loaded or applied.
    Tokenizer,
    /// What must stay in a request is over its budget.
    CannotFit,
    /// The server holds part of a request's context, so it cannot be fitted.
    ServerHeld,
    /// A model under test could not be loaded, or failed to answer.
    Model,
    /// A fault in ctxscope, or the engine ran out of memory. Later calls are not affected.
    Internal,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub code: ErrorCode,
    pub message: String,
    /// The file, option or part of a request that is at fault.
    pub path: Option<String>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), path: None }
    }

    pub fn bad_input(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::BadInput, message)
    }

    pub fn unreadable(name: &str, cause: impl std::fmt::Display) -> Self {
        Self::new(ErrorCode::Unreadable, format!("{name} cannot be read: {cause}")).at(name)
    }

    pub fn at(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
