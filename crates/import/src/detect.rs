//! Recognises a file's format, and the session that it belongs to, from its first records.

use ctxscope_core::source::Sources;
use ctxscope_core::{Error, ErrorCode, FileId, Result};

use crate::json::{Parsed, Raw};
use crate::records::{self, Record, Sink};
use crate::{claude_code, codex, wire};

/// Bookkeeping can fill the top of a transcript, but not this much of it.
const MAX_RECORDS: usize = 2_000;

const EXPECTED: &str = "Expected a Claude Code or Codex transcript; a request body or request/response log of \
    the Anthropic Messages, OpenAI Chat, OpenAI Responses or Gemini API; or an array of messages";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    ClaudeCode,
    Codex,
    Wire,
}

#[derive(Debug, Clone)]
pub struct Identity {
    pub format: Format,
    /// The name by which sub-agents' files refer to this one.
    pub session: Option<String>,
    /// The session that this file is a sub-agent of.
    pub parent: Option<String>,
}

impl Identity {
    pub fn of(format: Format) -> Self {
        Self { format, session: None, parent: None }
    }
}

#[derive(Default)]
struct Detector {
    found: Option<Identity>,
    /// What to settle for if no record says more.
    hinted: Option<Format>,
    records: usize,
}

impl Sink for Detector {
    fn record(&mut self, record: Record) -> Parsed {
        serde_json::from_str::<Raw>(record.json)?;
        self.records += 1;
        self.found = (claude_code::identify(record.json))
            .or_else(|| codex::identify(record.json))
            .or_else(|| wire::recognises(record.json).then(|| Identity::of(Format::Wire)));
        if self.found.is_none() && claude_code::is_bookkeeping(record.json) {
            self.hinted = Some(Format::ClaudeCode);
        }
        Ok(())
    }

    fn done(&self) -> bool {
        self.found.is_some() || self.records >= MAX_RECORDS
    }

    fn takes_array(&self, first: Raw) -> bool {
        wire::is_message(first)
    }
}

pub fn identify(sources: &dyn Sources, file: FileId) -> Result<Identity> {
    let unknown = |cause: &str| {
        Error::new(ErrorCode::UnknownFormat, format!("{}: {cause}. {EXPECTED}.", sources.name(file)))
    };
    let mut start = vec![0; sources.size(file).min(64) as usize];
    sources.read(file, 0, &mut start)?;
    if start.contains(&0) {
        return Err(unknown("this is not UTF-8 text; unpack it or save it as UTF-8"));
    }
    let mut detector = Detector::default();
    let skipped = records::read(sources, file, &mut detector)?;
    detector.found.or(detector.hinted.map(Identity::of)).ok_or_else(|| match skipped.first() {
        Some((line, reason)) => unknown(&format!("line {line}: {reason}")),
        None if detector.records == 0 => unknown("the file is empty"),
        None => unknown("the JSON is not in a known format"),
    })
}
