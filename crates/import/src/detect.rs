//! Recognises a file's format, and the session that it belongs to, from its first records.

use ctxscope_core::source::{FileId, Sources};
use ctxscope_core::{Error, ErrorCode};

use crate::agents::openhands;
use crate::claude_code::{self, bodies};
use crate::formats::{self, Format};
use crate::json::{Fields, Parsed, Raw};
use crate::kinship::Kinship;
use crate::records::{self, Record, Sink};
use crate::{codex, compact, wire};

/// Bookkeeping can fill the top of a transcript, but not this much of it.
const MAX_RECORDS: usize = 2_000;
const START_BYTES: u64 = 4 << 10;

pub const EXPECTED_FORMATS: &str = "Expected an agent's transcript; API requests, as JSON, a HAR or a cassette; a Langfuse or \
    OpenTelemetry trace; or a list of messages";

#[derive(Clone)]
pub struct Identity {
    pub format: &'static Format,
    pub kinship: Kinship,
}

impl Identity {
    fn alone(format: &'static Format) -> Self {
        Self { format, kinship: Kinship::default() }
    }

    fn of_record(json: &str) -> Option<Self> {
        if let Some(kinship) = claude_code::identify(json) {
            return Some(Self { format: &formats::CLAUDE_CODE, kinship });
        }
        if let Some(kinship) = codex::identify(json) {
            return Some(Self { format: &formats::CODEX, kinship });
        }
        let fields = Fields::of(json);
        if let Some(format) = formats::recognised(&fields) {
            return Some(Self::alone(format));
        }
        if !wire::recognises(json) {
            return None;
        }
        if openhands::is_completion(&fields) {
            return Some(Self {
                format: &formats::OPENHANDS_COMPLETIONS,
                kinship: openhands::kinship_of_completion(&fields)?,
            });
        }
        let parent = bodies::session(&fields);
        let piece = parent.as_ref().map(|_| 0.0);
        Some(Self { format: &formats::REQUESTS, kinship: Kinship { session: None, parent, piece } })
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
        compact::from_str::<Raw>(record.json)?;
        self.records += 1;
        self.found = Identity::of_record(record.json);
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

/// Why a file's format cannot be told.
#[derive(Debug)]
pub struct Unidentified {
    pub error: Error,
    /// It may well be a log: one that is cut off, past a limit, or cannot be opened.
    pub is_damaged: bool,
}

impl From<Error> for Unidentified {
    fn from(error: Error) -> Self {
        Self { error, is_damaged: true }
    }
}

impl From<Unidentified> for Error {
    fn from(unidentified: Unidentified) -> Self {
        unidentified.error
    }
}

pub fn identify(sources: &dyn Sources, file: FileId) -> Result<Identity, Unidentified> {
    let name = sources.name(file);
    let unknown = |cause: &str, is_damaged: bool| {
        let error = Error::new(ErrorCode::UnknownFormat, format!("{name}: {cause}. {EXPECTED_FORMATS}."));
        Unidentified { error: error.at(&name), is_damaged }
    };
    let mut start = vec![0; sources.size(file).min(START_BYTES) as usize];
    sources.read(file, 0, &mut start)?;
    if start.iter().take(64).any(|&byte| byte == 0) {
        return Err(unknown("this is not text, or it is UTF-16 without a byte order mark", false));
    }
    if wire::cassette::is_yaml(&String::from_utf8_lossy(&start)) {
        return Ok(Identity::alone(&formats::YAML_CASSETTE));
    }
    let mut detector = Detector::default();
    let skipped = records::read(sources, file, &mut detector)?;
    let events = detector.found.as_mut().filter(|found| found.format.label == "openhands");
    if let Some((found, (folder, number))) = events.zip(openhands::folder_of_event(&name)) {
        found.kinship.parent = Some(folder.into());
        found.kinship.piece = Some(number);
    }
    detector.found.or(detector.hinted.map(Identity::alone)).ok_or_else(|| match skipped.first() {
        Some(&(line, reason)) => unknown(&format!("line {line}: {reason}"), records::is_damage(reason)),
        None if detector.records == 0 => unknown("the file is empty", false),
        None => unknown("the JSON is not in a known format", false),
    })
}
