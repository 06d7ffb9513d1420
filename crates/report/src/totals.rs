//! What a log says on its own, without tokenizing.

use ctxscope_core::{Config, Transcript, Usage};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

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

impl TotalsReport {
    pub fn new(transcript: &Transcript, config: &Config) -> Self {
        Self {
            format: transcript.format.into(),
            totals: Totals::by_file(transcript, config)[0],
            skipped: SkippedLine::all(transcript),
        }
    }
}

impl Totals {
    pub(super) fn by_file(transcript: &Transcript, config: &Config) -> Vec<Self> {
        let mut totals = vec![Totals::default(); transcript.files.len()];
        for call in &transcript.calls {
            totals[transcript.threads[call.thread].file]
                .add(call.usage.unwrap_or_default(), config.cost_usd(call));
        }
        for (file, totals) in transcript.files.iter().zip(&mut totals) {
            for usage in &file.run_usage {
                totals.absorb(&Totals {
                    input_tokens: usage.input_tokens,
                    output_tokens: usage.output_tokens,
                    ..Totals::default()
                });
            }
        }
        for compaction in transcript.compactions.iter().filter(|compaction| !compaction.micro) {
            totals[compaction.file].compactions += 1;
        }
        totals
    }

    fn combined(&self, other: &Self, count: fn(u64, u64) -> u64, cost_usd: Option<f64>) -> Self {
        Self {
            calls: count(self.calls, other.calls),
            input_tokens: count(self.input_tokens, other.input_tokens),
            cache_read_tokens: count(self.cache_read_tokens, other.cache_read_tokens),
            cache_write_tokens: count(self.cache_write_tokens, other.cache_write_tokens),
            output_tokens: count(self.output_tokens, other.output_tokens),
            compactions: count(self.compactions, other.compactions),
            unpriced_calls: count(self.unpriced_calls, other.unpriced_calls),
            cost_usd,
        }
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        *self = self.combined(
            other,
            u64::saturating_add,
            [self.cost_usd, other.cost_usd].into_iter().flatten().reduce(|a, b| a + b),
        );
    }

    pub(super) fn without(&self, other: &Self) -> Self {
        self.combined(
            other,
            u64::saturating_sub,
            self.cost_usd.map(|usd| (usd - other.cost_usd.unwrap_or(0.0)).max(0.0)),
        )
    }

    pub(super) fn add(&mut self, usage: Usage, cost_usd: Option<f64>) {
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
