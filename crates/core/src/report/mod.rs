//! Every figure that the page, the package and the CLI show.

mod calls;
mod carried;
mod detail;
mod findings;
mod folder;
mod labels;
mod limit;
mod live;
mod numbers;
mod page;
mod search;
mod share;
mod side_by_side;
mod threads;
mod tools;
mod totals;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use calls::*;
pub use carried::Item;
pub use detail::*;
pub use findings::*;
pub use folder::*;
pub(crate) use labels::label;
pub use labels::{BlockText, Excerpts};
pub use limit::*;
pub use live::*;
pub use numbers::*;
pub use page::*;
pub use search::*;
pub use share::*;
pub use side_by_side::*;
pub use threads::*;
pub use tools::*;
pub use totals::*;

use crate::cache::{CacheReport, Explanation};
use crate::mask::mask_name;
use crate::{CallId, Compaction, Config, Counts, Result, Transcript};

/// The version of the report's JSON form. It rises when a field changes its meaning or goes away.
pub const REPORT_VERSION: u32 = 1;

/// What filled the window in a run, call by call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub version: u32,
    pub format: String,
    /// For the calls in the named file.
    pub totals: Totals,
    /// For the named file and its sub-agents' files together.
    pub headline: Headline,
    pub threads: Vec<ThreadReport>,
    /// The calls in the named file, in log order.
    pub calls: Vec<CallReport>,
    pub subagents: Vec<SubagentReport>,
    /// The blocks that cost most over the run, costliest first.
    pub items: Vec<Item>,
    pub tools: ToolsReport,
    /// Null if the log has neither bills nor whole requests.
    pub cache: Option<CacheReport>,
    /// At most five, the largest saving first.
    pub findings: Vec<Finding>,
    /// Null unless the log marks its tasks.
    pub tasks: Option<Tasks>,
    pub skipped: Vec<SkippedLine>,
    /// Record types that ctxscope does not know, and how often each occurred.
    pub unknown_records: BTreeMap<String, u64>,
    /// What had to be assumed.
    pub notes: Vec<String>,
}

/// A sub-agent that has a file of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SubagentReport {
    pub file: String,
    pub totals: Totals,
    pub calls: Vec<CallReport>,
}

/// A transcript, with what has been worked out about it: its counts, then its use of the cache, then findings.
pub struct Analysis {
    pub transcript: Transcript,
    pub counts: Counts,
    pub cache: Explanation,
    pub findings: Vec<Finding>,
    pub(crate) config: Config,
    /// By call.
    places: Vec<calls::Place>,
}

impl Analysis {
    pub fn new(transcript: Transcript, config: Config) -> Self {
        let places = calls::places(&transcript);
        Self {
            transcript,
            counts: Counts::default(),
            cache: Explanation::default(),
            findings: Vec::new(),
            config,
            places,
        }
    }

    pub(crate) fn compacted_before(&self, call: CallId) -> Option<&Compaction> {
        self.places[call].compaction.map(|index| &self.transcript.compactions[index])
    }

    /// Holds transcript text only if given `excerpts` to read it with.
    pub fn report(&self, limit: Option<u64>, excerpts: Option<&mut Excerpts>) -> Result<Report> {
        let mut report = self.report_without_calls(limit, excerpts)?;
        let subagents: Vec<usize> =
            (1..self.transcript.files.len()).filter(|&file| !self.transcript.files[file].is_piece).collect();
        for (id, call) in self.transcript.calls.iter().enumerate() {
            let calls = match subagents.binary_search(&self.transcript.threads[call.thread].file) {
                Ok(index) => &mut report.subagents[index].calls,
                Err(_) => &mut report.calls,
            };
            calls.push(self.call_report(id));
        }
        Ok(report)
    }

    fn report_without_calls(&self, limit: Option<u64>, excerpts: Option<&mut Excerpts>) -> Result<Report> {
        let transcript = &self.transcript;
        let carried = self.carried();
        let tools = self.tools(&carried);
        let totals = self.totals_by_file();
        let mut unknown_records = BTreeMap::new();
        for (name, count) in transcript.files.iter().flat_map(|file| &file.unknown_records) {
            *unknown_records.entry(mask_name(name)).or_default() += count;
        }
        let subagents = transcript.files.iter().zip(&totals).skip(1).filter(|(file, _)| !file.is_piece);
        let headline = self.run_headline();
        Ok(Report {
            version: REPORT_VERSION,
            format: transcript.format.to_owned(),
            totals: totals[0],
            tasks: Tasks::new(&transcript.files[0].tasks, &headline),
            headline,
            threads: self.threads(limit),
            calls: Vec::new(),
            subagents: subagents
                .map(|(file, &totals)| SubagentReport { file: file.name.clone(), totals, calls: Vec::new() })
                .collect(),
            items: self.costliest(&carried, excerpts)?,
            findings: self.findings.clone(),
            cache: self.cache.report(),
            tools,
            skipped: SkippedLine::all(transcript),
            unknown_records,
            notes: [&transcript.notes[..], &self.counts.notes].concat(),
        })
    }
}
