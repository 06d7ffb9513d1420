//! All that a folder needs of one run.

use ctxscope_core::{Call, Config, Transcript, Usage, hash};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::analysis::Analysis;
use crate::threads::Headline;
use crate::totals::Totals;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RunRow {
    /// Its place among the runs that were found.
    pub index: usize,
    /// What `export` calls it.
    pub id: String,
    pub name: String,
    pub format: String,
    pub model: Option<String>,
    /// Of its last call.
    pub time: Option<String>,
    /// Without the calls that it repeats from an earlier run.
    pub totals: Totals,
    pub repeated_calls: u64,
    pub skipped_lines: usize,
    /// Of the whole run. This and what follows are null if only totals were asked for.
    pub headline: Option<Headline>,
    pub hit_rate: Option<f64>,
    /// An estimate: what its findings would save, leaving out a change of policy.
    pub waste_usd: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CauseRow {
    pub title: String,
    pub breaks: u64,
    pub lost_tokens: i64,
    pub lost_usd: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub row: RunRow,
    pub(crate) calls: Vec<Bill>,
    /// Each tool's name, and its tokens × the calls that carried them.
    pub(crate) tools: Vec<(String, i64)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Bill {
    /// Equal for the copies of one call in several logs.
    pub key: Option<u64>,
    pub usage: Usage,
    pub cost_usd: Option<f64>,
    pub follows_compaction: bool,
    pub avoidable_break: Option<Box<CauseRow>>,
}

/// The same for the same file, and it tells nothing of the name.
pub(crate) fn run_id(transcript: &Transcript, name: &str) -> String {
    format!("r{:012x}", hash((name, transcript.calls.first().and_then(|call| call.key))) >> 16)
}

impl Survey {
    /// Of a run that was not counted, and so has only totals. `index` is its place among the runs that were found.
    pub fn of_bills(transcript: &Transcript, config: &Config, index: usize, name: String) -> Self {
        let bill = |call: &Call| Bill {
            key: call.key,
            usage: call.usage.unwrap_or_default(),
            cost_usd: config.cost_usd(call),
            follows_compaction: false,
            avoidable_break: None,
        };
        let mut calls: Vec<Bill> = transcript.calls.iter().map(bill).collect();
        for compaction in &transcript.compactions {
            if let Some(call) = compaction.before_call {
                calls[call].follows_compaction = !compaction.micro;
            }
        }
        let mut totals = Totals::default();
        for file in Totals::by_file(transcript, config) {
            totals.absorb(&file);
        }
        let last = transcript
            .threads
            .first()
            .and_then(|main| main.calls.last())
            .map(|&last| &transcript.calls[last]);
        let row = RunRow {
            index,
            id: run_id(transcript, &name),
            name,
            format: transcript.format.into(),
            model: last.and_then(|last| last.model.as_deref()).map(str::to_owned),
            time: last.and_then(|last| last.time.as_deref()).map(str::to_owned),
            totals,
            repeated_calls: 0,
            skipped_lines: transcript.files.iter().map(|file| file.skipped.len()).sum(),
            headline: None,
            hit_rate: None,
            waste_usd: None,
        };
        Self { row, calls, tools: Vec::new() }
    }

    pub fn of_analysis(analysis: &Analysis, index: usize, name: String) -> Self {
        let mut survey = Self::of_bills(&analysis.transcript, &analysis.config, index, name);
        if survey.calls.is_empty() {
            return survey;
        }
        for (bill, cache) in survey.calls.iter_mut().zip(&analysis.cache.calls) {
            let broke =
                cache.as_ref().and_then(|cache| cache.broke.as_deref()).filter(|broke| broke.avoidable);
            bill.avoidable_break = broke.map(|broke| {
                let title = broke.title.clone();
                Box::new(CauseRow {
                    title,
                    breaks: 1,
                    lost_tokens: broke.lost_tokens,
                    lost_usd: broke.lost_usd,
                })
            });
        }
        let savings = analysis.findings.iter().filter_map(|finding| finding.saving_usd);
        survey.row.waste_usd = survey.row.totals.cost_usd.map(|_| savings.fold(0.0, |sum, usd| sum + usd));
        survey.row.headline = Some(analysis.run_headline());
        survey.row.hit_rate = analysis.cache.report().and_then(|cache| cache.hit_rate);
        let tools = analysis.tools(&analysis.carried()).tools;
        survey.tools = tools.into_iter().map(|tool| (tool.name, tool.cost.carried_tokens)).collect();
        survey
    }
}
