//! Every format that can be read.

use ctxscope_core::Result;
use ctxscope_core::source::Sources;

use crate::agents::{
    atif, cline, frameworks, gemini_cli, mini_swe_agent, opencode, openhands, pi, sharegpt, swe_agent,
    tau_bench,
};
use crate::builder::{Builder, Importer};
use crate::dialect::frameworks::{is_ai_sdk, is_langchain};
use crate::json::{Fields, Parsed, Raw};
use crate::traces::{langfuse, otel};
use crate::wire::{self, cassette, har};
use crate::{claude_code, codex};

pub struct Format {
    /// Empty for a log of requests, which is named by their API.
    pub label: &'static str,
    reader: Reader,
}

#[derive(Clone, Copy)]
enum Reader {
    File(fn(&dyn Sources, &mut Builder) -> Result<()>),
    /// Each record stands on its own.
    Records(fn(&mut Builder, &str) -> Parsed),
}

const fn file(label: &'static str, read: fn(&dyn Sources, &mut Builder) -> Result<()>) -> Format {
    Format { label, reader: Reader::File(read) }
}

const fn records(label: &'static str, read: fn(&mut Builder, &str) -> Parsed) -> Format {
    Format { label, reader: Reader::Records(read) }
}

pub static CLAUDE_CODE: Format = file("claude-code", claude_code::read);
pub static CODEX: Format = file("codex", codex::read);
pub static YAML_CASSETTE: Format = file("cassette", cassette::read_yaml);
pub static OPENHANDS_COMPLETIONS: Format = records("openhands-completions", wire::record);
pub static REQUESTS: Format = records("", wire::record);
pub static REQUESTS_TO_COUNT: Format = records("", wire::record_to_count);

type Recogniser = fn(&Fields) -> bool;

/// The formats that one record is enough to tell.
static BY_RECORD: [(Recogniser, Format); 15] = [
    (gemini_cli::recognises, file("gemini-cli", gemini_cli::read)),
    (pi::recognises, file("pi", pi::read)),
    (openhands::recognises, file("openhands", openhands::read)),
    (opencode::recognises, records("opencode", opencode::record)),
    (cline::recognises, records("cline", cline::record)),
    (swe_agent::recognises, records("swe-agent", swe_agent::record)),
    (mini_swe_agent::recognises, records("mini-swe-agent", mini_swe_agent::record)),
    (tau_bench::recognises, records("tau-bench", tau_bench::record)),
    (atif::recognises, records("atif", atif::record)),
    (sharegpt::recognises, records("sharegpt", sharegpt::record)),
    (har::recognises, records("har", har::record)),
    (cassette::recognises, records("cassette", cassette::record)),
    (otel::recognises, file("opentelemetry", otel::read)),
    (langfuse::recognises, file("langfuse", langfuse::read)),
    (is_langchain, records("langchain", frameworks::record)),
];
static AI_SDK: Format = records("ai-sdk", frameworks::record);

pub fn recognised(fields: &Fields) -> Option<&'static Format> {
    BY_RECORD
        .iter()
        .find(|(recognises, _)| recognises(fields))
        .map(|(_, format)| format)
        .or_else(|| is_ai_sdk(fields).then_some(&AI_SDK))
}

impl Format {
    pub fn is(&self, other: &Self) -> bool {
        self.label == other.label
    }

    /// Whether each record can be counted as a request.
    pub fn holds_requests(&self) -> bool {
        ["", OPENHANDS_COMPLETIONS.label, "langchain", AI_SDK.label].contains(&self.label)
    }

    /// Reads the builder's current file.
    pub fn read(&self, sources: &dyn Sources, builder: &mut Builder) -> Result<()> {
        match self.reader {
            Reader::File(read) => read(sources, builder),
            Reader::Records(read) => builder.read_file(sources, &mut EachRecord(read)),
        }
    }
}

struct EachRecord(fn(&mut Builder, &str) -> Parsed);

impl Importer for EachRecord {
    fn record(&mut self, builder: &mut Builder, json: &str) -> Parsed {
        (self.0)(builder, json)
    }

    fn takes_array(&self, first: Raw) -> bool {
        wire::is_message(first)
    }
}
