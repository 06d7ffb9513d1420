//! Claude Code transcripts: a tree of records, linked by `parentUuid`, that hold Anthropic messages.
//!
//! [`records`] notes what each record adds; [`windows`] then follows the links to rebuild each call's context.

mod arguments;
mod attachments;
pub mod bodies;
mod records;
mod windows;

use ctxscope_core::Result;
use ctxscope_core::source::{FileId, Sources};
use serde::Deserialize;

use crate::builder::Builder;
use crate::claude_code::records::BOOKKEEPING;
use crate::json::Str;
use crate::kinship::Kinship;
use crate::{clean_lines, compact};

const CAPTURE_ADVICE: &str = "Mostly the system prompt and tool definitions, which Claude Code does not log. To \
    see them, run it with OTEL_LOG_RAW_API_BODIES=file:<absolute folder> and open that folder with the \
    transcript, or record the requests with a logging proxy.";
/// Longer than most records, and than nearly any.
const TAIL_BYTES: [u64; 2] = [8 << 10, 256 << 10];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Signature<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    uuid: Option<Str<'a>>,
    session_id: Option<String>,
    is_sidechain: Option<bool>,
}

pub fn identify(json: &str) -> Option<Kinship> {
    let record: Signature = compact::from_str(json).ok()?;
    if record.uuid.is_none() || !json.contains("\"parentUuid\"") {
        return None;
    }
    let (session, parent) =
        if record.is_sidechain == Some(true) { (None, record.session_id) } else { (record.session_id, None) };
    Some(Kinship { session, parent, piece: None })
}

/// A resumed session opens with records of the one that it continues. Its own ID is in its last.
pub fn last_session(sources: &dyn Sources, file: FileId) -> Option<String> {
    const KEY: &[u8] = b"\"sessionId\":";
    TAIL_BYTES.into_iter().find_map(|bytes| {
        let mut tail = vec![0; sources.size(file).min(bytes) as usize];
        sources.read(file, sources.size(file) - tail.len() as u64, &mut tail).ok()?;
        let value = &tail[memchr::memmem::find_iter(&tail, KEY).last()? + KEY.len()..];
        serde_json::Deserializer::from_slice(value).into_iter().next()?.ok()
    })
}

/// A session that never reached the model may hold nothing else.
pub fn is_bookkeeping(json: &str) -> bool {
    serde_json::from_str(json).is_ok_and(|record: Signature| BOOKKEEPING.contains(&&*record.kind))
        && ["\"sessionId\"", "\"leafUuid\"", "\"snapshot\""].iter().any(|key| json.contains(key))
}

pub fn read(sources: &dyn Sources, builder: &mut Builder) -> Result<()> {
    let mut log = records::Log::default();
    let parser = records::RecordParser { wants_only_bills: builder.wants_only_bills };
    let reached = clean_lines::read(sources, builder.file(), clean_lines::WINDOW, &parser, |line, record| {
        builder.begin_record(line);
        log.add(builder, record)
    });
    builder.read_file_from(reached, sources, &mut log)?;
    windows::rebuild(builder, &log);
    builder.transcript.capture_advice = CAPTURE_ADVICE;
    Ok(())
}
