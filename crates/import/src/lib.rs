//! Reads agent transcripts and API logs into the model of `ctxscope-core`.
//!
//! A file is read a window at a time, and its format is recognised from its content. Nothing outside this
//! crate knows one format from another.

mod agents;
mod builder;
mod builder_state;
mod claude_code;
mod clean_lines;
mod clock;
mod codex;
mod compact;
mod detect;
mod dialect;
mod draft;
pub mod editing;
pub mod file_names;
mod formats;
mod json;
mod kinship;
mod locate;
mod media;
mod records;
mod runs;
mod steps;
mod subagents;
mod traces;
mod wire;

use ctxscope_core::source::Sources;
use ctxscope_core::{Error, ErrorCode, Result, Transcript};

use builder::Builder;
pub use detect::{EXPECTED_FORMATS, Unidentified};
pub use dialect::stream::whole as whole_response;
pub use locate::{Level, child_path, locate};
pub use runs::{Grouping, group_into_runs};

/// WebAssembly has 4 GiB, and a run takes less memory than its files' size.
pub const MAX_RUN_BYTES: u64 = 3_000_000_000;

/// Reads a run. The first file is its log; the others are its sub-agents', each after its parent's, and then any
/// that hold one of its requests each.
pub fn import(sources: &dyn Sources) -> Result<Transcript> {
    read_run(sources, Builder::default())
}

/// As [`import`], but only the calls' usage and the compactions can be relied on, which is several times faster.
pub fn import_bills(sources: &dyn Sources) -> Result<Transcript> {
    let mut builder = Builder::default();
    // Saved requests are joined to their calls by content.
    builder.wants_only_bills = (1..sources.count())
        .all(|file| detect::identify(sources, file).is_ok_and(|it| it.kinship.piece.is_none()));
    read_run(sources, builder)
}

fn read_run(sources: &dyn Sources, mut builder: Builder) -> Result<Transcript> {
    if (0..sources.count()).map(|file| sources.size(file)).sum::<u64>() > MAX_RUN_BYTES {
        return Err(too_large_a_run(&sources.name(0)));
    }
    for file in 0..sources.count() {
        // The first file's reader may have taken the others too.
        if file < builder.transcript.files.len() {
            continue;
        }
        let identity = detect::identify(sources, file)?;
        builder.begin_file(sources.name(file));
        builder.transcript.files[file].is_piece = file > 0 && identity.kinship.piece.is_some();
        identity.format.read(sources, &mut builder)?;
        if file == 0 {
            builder.name_format(identity.format.label);
        }
        if identity.kinship.piece.is_none() && !builder.wire.calls.is_empty() {
            wire::conversations::add_all(&mut builder, file, false);
        }
    }
    subagents::link(&mut builder);
    match builder.wire.calls.is_empty() {
        true => {}
        false if builder.transcript.format == formats::CLAUDE_CODE.label => {
            claude_code::bodies::join(sources, &mut builder)?
        }
        false => wire::conversations::add_all(&mut builder, 0, false),
    }
    Ok(builder.transcript)
}

/// As [`read_requests`], but says what else a file is. That takes every format's code.
pub fn import_requests(sources: &dyn Sources) -> Result<Transcript> {
    if !detect::identify(sources, 0)?.format.holds_requests() {
        let message =
            format!("{} is a log, not a request body. Ask for its report instead.", sources.name(0));
        return Err(Error::new(ErrorCode::UnknownFormat, message));
    }
    read_requests(sources)
}

/// Reads one file of request bodies, each as one call. Responses are ignored, and since results are matched to
/// requests by position, a request that cannot be read is an error.
pub fn read_requests(sources: &dyn Sources) -> Result<Transcript> {
    let (name, mut builder) = (sources.name(0), Builder::default());
    builder.begin_file(name.clone());
    formats::REQUESTS_TO_COUNT.read(sources, &mut builder)?;
    builder.name_format("");
    wire::conversations::add_all(&mut builder, 0, true);
    match builder.transcript.files[0].skipped.first() {
        Some((line, reason)) => {
            Err(Error::new(ErrorCode::BadInput, format!("{name}, line {line}: {reason}.")))
        }
        None => Ok(builder.transcript),
    }
}

pub fn too_large_a_run(name: &str) -> Error {
    Error::new(
        ErrorCode::TooLarge,
        format!("{name} is over the limit of {} GB for one run.", MAX_RUN_BYTES / 1_000_000_000),
    )
}
