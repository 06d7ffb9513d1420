//! What a log says on its own, without tokenizing.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Call, Transcript, catalog};

/// Sums of billed usage.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub calls: u64,
    /// Cache reads and writes included.
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    pub compactions: u64,
    /// At API list prices. Null if no call has a price.
    pub cost_usd: Option<f64>,
    /// Calls that `costUsd` leaves out, because they have no usage or their model has no known price.
    pub unpriced_calls: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TotalsReport {
    pub format: String,
    pub totals: Totals,
    pub skipped: Vec<SkippedLine>,
}

/// A line that could not be read. The rest of its file was.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SkippedLine {
    pub file: String,
    pub line: u64,
    pub reason: String,
}

/// By call.
pub(super) fn costs_usd(transcript: &Transcript) -> Vec<Option<f64>> {
    let mut models = FxHashMap::default();
    let mut cost = |call: &Call| {
        call.billed()?;
        let model = models.entry(call.model.clone()?).or_insert_with_key(|name| catalog::find(name));
        model.as_ref()?.cost_usd(&call.usage?, call.time.as_deref())
    };
    transcript.calls.iter().map(&mut cost).collect()
}

impl Totals {
    pub(super) fn by_file(transcript: &Transcript, costs: &[Option<f64>]) -> Vec<Self> {
        let mut totals = vec![Self::default(); transcript.files.len()];
        for (call, &cost) in transcript.calls.iter().zip(costs) {
            totals[transcript.threads[call.thread].file].add(call, cost);
        }
        for compaction in transcript.compactions.iter().filter(|compaction| !compaction.micro) {
            totals[compaction.file].compactions += 1;
        }
        totals
    }

    pub(super) fn add(&mut self, call: &Call, cost_usd: Option<f64>) {
        let usage = call.usage.unwrap_or_default();
        self.calls += 1;
        self.input_tokens += usage.input_tokens;
        self.cache_read_tokens += usage.cache_read_tokens;
        self.cache_write_tokens += usage.cache_write_tokens;
        self.output_tokens += usage.output_tokens;
        match cost_usd {
            Some(cost) => *self.cost_usd.get_or_insert(0.0) += cost,
            None => self.unpriced_calls += 1,
        }
    }
}

impl TotalsReport {
    pub fn new(transcript: &Transcript) -> Self {
        Self {
            format: transcript.format.to_owned(),
            totals: Totals::by_file(transcript, &costs_usd(transcript))[0],
            skipped: SkippedLine::all(transcript),
        }
    }
}

impl SkippedLine {
    pub(super) fn all(transcript: &Transcript) -> Vec<Self> {
        let mut lines = Vec::new();
        for file in &transcript.files {
            let skipped = file.skipped.iter();
            lines.extend(skipped.map(|&(line, reason)| Self {
                file: file.name.clone(),
                line,
                reason: reason.into(),
            }));
        }
        lines
    }
}
