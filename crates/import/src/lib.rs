//! Reads agent transcripts and API logs into the model of `ctxscope-core`.
//!
//! A file is read a window at a time, and its format is recognised from its content. Nothing outside this
//! crate knows one format from another.

mod builder;
mod claude_code;
mod clock;
mod codex;
mod detect;
mod dialect;
mod draft;
pub mod editing;
mod json;
mod locate;
mod media;
mod records;
mod runs;
mod subagents;
mod wire;

use ctxscope_core::source::Sources;
use ctxscope_core::{Error, ErrorCode, Result, Transcript};

use builder::Builder;
use detect::Format;
pub use locate::locate;
pub use runs::{Grouping, group_into_runs};

/// Reads a run. The first file is its log; the others are its sub-agents', each after its parent's.
pub fn import(sources: &dyn Sources) -> Result<Transcript> {
    let mut builder = Builder::default();
    for file in 0..sources.count() {
        builder.begin_file(sources.name(file));
        let format = match detect::identify(sources, file)?.format {
            Format::ClaudeCode => claude_code::read(sources, &mut builder)?,
            Format::Codex => codex::read(sources, &mut builder)?,
            Format::Wire => wire::read(sources, &mut builder, wire::Mode::Log)?,
        };
        if file == 0 {
            builder.transcript.format = format;
        }
    }
    subagents::link(&mut builder);
    Ok(builder.transcript)
}

/// Reads one file of request bodies, each as one call. Responses are ignored, and since results are matched to
/// requests by position, a request that cannot be read is an error.
pub fn import_requests(sources: &dyn Sources) -> Result<Transcript> {
    let name = sources.name(0);
    if detect::identify(sources, 0)?.format != Format::Wire {
        let message =
            format!("{name} is an agent's transcript, not a request body. Ask for its report instead.");
        return Err(Error::new(ErrorCode::UnknownFormat, message));
    }
    let mut builder = Builder::default();
    builder.begin_file(name.clone());
    builder.transcript.format = wire::read(sources, &mut builder, wire::Mode::Requests)?;
    match builder.transcript.files[0].skipped.first() {
        Some((line, reason)) => {
            Err(Error::new(ErrorCode::BadInput, format!("{name}, line {line}: {reason}.")))
        }
        None => Ok(builder.transcript),
    }
}
