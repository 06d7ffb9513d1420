//! How a command ends.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use ctxscope_core::{Error, ErrorCode, Result};
use serde::Serialize;

use crate::terminal::warn;

pub type Outcome = std::result::Result<(), Failure>;

pub enum Failure {
    Error(Error),
    /// The command did its work, and these gates tripped.
    Gates(Vec<String>),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Failure {
    pub fn report(self) -> ExitCode {
        match self {
            Self::Gates(reasons) => {
                for reason in reasons {
                    warn(&format!("ctxscope: failed: {reason}."));
                }
                ExitCode::from(1)
            }
            Self::Error(error) => {
                warn(&format!("ctxscope: {error}"));
                let is_refusal = matches!(error.code, ErrorCode::CannotFit | ErrorCode::ServerHeld);
                ExitCode::from(if is_refusal { 1 } else { 2 })
            }
        }
    }
}

/// Fails if any gate has tripped.
pub fn gates(tripped: impl IntoIterator<Item = String>) -> Outcome {
    let reasons: Vec<String> = tripped.into_iter().collect();
    if reasons.is_empty() { Ok(()) } else { Err(Failure::Gates(reasons)) }
}

pub fn catching_panics<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| {
        Error::new(ErrorCode::Internal, "The engine stopped, by a fault of its own. Please report it.")
    })
}

/// A reader such as `head` may close the pipe early. That is no failure, and a gate is still checked.
pub fn write_stdout(write: impl FnOnce(&mut dyn std::io::Write) -> std::io::Result<()>) -> Result<()> {
    use std::io::Write;

    let mut stdout = std::io::BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::new(ErrorCode::Unreadable, format!("Standard output cannot be written: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_line(line: &str) -> Outcome {
    Ok(write_stdout(|stdout| writeln!(stdout, "{line}"))?)
}

pub fn print_lines(lines: &[String]) -> Outcome {
    Ok(write_stdout(|stdout| lines.iter().try_for_each(|line| writeln!(stdout, "{}", line.trim_end())))?)
}

pub fn print_json(value: &impl Serialize) -> Outcome {
    print_line(&serde_json::to_string(value).expect("our types always serialise"))
}

/// As JSON, or else as the lines that `text` makes of it.
pub fn print<T: Serialize>(value: &T, as_json: bool, text: impl FnOnce(&T) -> Vec<String>) -> Outcome {
    if as_json { print_json(value) } else { print_lines(&text(value)) }
}
