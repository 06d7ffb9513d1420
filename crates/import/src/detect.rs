//! Recognises a file's format, and the session that it belongs to, from its first records.

use ctxscope_core::source::Sources;
use ctxscope_core::{Error, ErrorCode, FileId, Result};

use crate::formats::{self, Format};
use crate::json::{Fields, Parsed, Raw};
use crate::records::{self, Record, Sink};
use crate::{claude_code, codex, wire};

/// Bookkeeping can fill the top of a transcript, but not this much of it.
const MAX_RECORDS: usize = 2_000;
const START_BYTES: u64 = 4 << 10;

const EXPECTED: &str = "Expected an agent's transcript; API requests, as JSON, a HAR or a cassette; a Langfuse or \
    OpenTelemetry trace; or a list of messages";

#[derive(Clone)]
pub struct Identity {
    pub format: &'static Format,
    /// The name by which sub-agents' files refer to this one.
    pub session: Option<String>,
    /// The session that this file is a sub-agent of, or a piece of.
    pub parent: Option<String>,
    /// For a file that is one call of a run: when it was made, or zero if it does not say.
    pub piece: Option<f64>,
}

impl Identity {
    pub fn of(format: &'static Format) -> Self {
        Self { format, session: None, parent: None, piece: None }
    }
}

#[derive(Default)]
struct Detector {
    found: Option<Identity>,
    /// What to settle for if no record says more.
    hinted: Option<&'static Format>,
    records: usize,
}

impl Sink for Detector {
    fn record(&mut self, record: Record) -> Parsed {
        serde_json::from_str::<Raw>(record.json)?;
        self.records += 1;
        let others = || {
            let fields = Fields::of(record.json);
            formats::recognised(&fields).map(Identity::of).or_else(|| wire::identify(&fields))
        };
        self.found =
            claude_code::identify(record.json).or_else(|| codex::identify(record.json)).or_else(others);
        if self.found.is_none() && claude_code::is_bookkeeping(record.json) {
            self.hinted = Some(&formats::CLAUDE_CODE);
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
            .at(sources.name(file))
    };
    let mut start = vec![0; sources.size(file).min(START_BYTES) as usize];
    sources.read(file, 0, &mut start)?;
    if start.iter().take(64).any(|&byte| byte == 0) {
        return Err(unknown("this is not text, or it is UTF-16 without a byte order mark"));
    }
    if wire::cassette::is_yaml(&String::from_utf8_lossy(&start)) {
        return Ok(Identity::of(&formats::YAML_CASSETTE));
    }
    let mut detector = Detector::default();
    let skipped = records::read(sources, file, &mut detector)?;
    let name = sources.name(file);
    let events = detector.found.as_mut().filter(|found| found.format.label == "openhands");
    if let Some((found, (folder, number))) = events.zip(crate::agents::openhands::folder_of_event(&name)) {
        (found.parent, found.piece) = (Some(folder.into()), Some(number));
    }
    detector.found.or(detector.hinted.map(Identity::of)).ok_or_else(|| match skipped.first() {
        Some((line, reason)) => unknown(&format!("line {line}: {reason}")),
        None if detector.records == 0 => unknown("the file is empty"),
        None => unknown("the JSON is not in a known format"),
    })
}
