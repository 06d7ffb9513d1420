//! The report on a run.

use std::collections::BTreeMap;

use ctxscope_cache::CacheReport;
use ctxscope_core::mask::mask_name;
use ctxscope_core::{Excerpts, Finding, Result};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::analysis::Analysis;
use crate::calls::CallReport;
use crate::carried::Item;
use crate::threads::{Headline, Tasks, ThreadReport};
use crate::tools::ToolsReport;
use crate::totals::{SkippedLine, Totals};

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

impl Analysis<'_> {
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

    pub(crate) fn report_without_calls(
        &self,
        limit: Option<u64>,
        excerpts: Option<&mut Excerpts>,
    ) -> Result<Report> {
        let transcript = &self.transcript;
        let carried = self.carried();
        let tools = self.tools(&carried);
        let totals = Totals::by_file(transcript, &self.config);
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
            findings: self.findings.to_vec(),
            cache: self.cache.report(),
            tools,
            skipped: SkippedLine::all(transcript),
            unknown_records,
            notes: [&transcript.notes[..], &self.counts.notes].concat(),
        })
    }
}
