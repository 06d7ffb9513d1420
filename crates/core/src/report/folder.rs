//! Many runs together. Each is surveyed on its own, and calls that several of them repeat count once.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Analysis, Headline, REPORT_VERSION, Totals};
use crate::{Usage, hash};

const TOOLS_LISTED: usize = 30;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FolderReport {
    pub version: u32,
    /// Always `folder`.
    pub format: String,
    /// Of all runs and their sub-agents.
    pub totals: Totals,
    pub repeated_calls: u64,
    pub waste_usd: Option<f64>,
    pub runs: Vec<RunRow>,
    /// Avoidable cache breaks, costliest first.
    pub causes: Vec<CauseRow>,
    /// The 30 costliest.
    pub tools: Vec<ToolRow>,
    /// Why each file that was left out could not be read.
    pub unreadable: Vec<String>,
}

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

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolRow {
    pub name: String,
    pub runs: u64,
    /// An estimate. A run that repeats another adds its share by input.
    pub carried_tokens: i64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum RunOrder {
    #[default]
    Cost,
    Waste,
    Peak,
    /// Lowest first.
    HitRate,
    Calls,
    Time,
}

/// All that a folder needs of one run.
#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub row: RunRow,
    calls: Vec<Bill>,
    tools: Vec<(String, i64)>,
}

/// A call's key, its input, reads, writes and output, its price, whether a compaction preceded it, and its break.
#[derive(Serialize, Deserialize)]
struct Bill(Option<u64>, [u64; 4], Option<f64>, bool, Option<Box<CauseRow>>);

fn add(sum: &mut Option<f64>, more: Option<f64>) {
    *sum = more.map(|more| more + sum.unwrap_or(0.0)).or(*sum);
}

impl Analysis {
    /// The same for the same file, and it tells nothing of the name.
    pub(super) fn run_id(&self, name: &str) -> String {
        format!("r{:012x}", hash((name, self.transcript.calls.first().and_then(|call| call.key))) >> 16)
    }

    /// Before the run is counted, it has only totals.
    pub fn survey(&self, index: usize, name: String) -> Survey {
        let (transcript, is_counted) = (&self.transcript, !self.cache.calls.is_empty());
        let bill = |(id, call): (usize, &crate::Call)| {
            let usage = call.usage.unwrap_or_default();
            let broke = self
                .cache
                .calls
                .get(id)
                .and_then(|cache| cache.as_ref()?.broke.as_deref())
                .filter(|broke| broke.avoidable);
            Bill(
                call.key,
                [usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens, usage.output_tokens],
                self.cost_usd(id),
                self.compacted_before(id).is_some_and(|compaction| !compaction.micro),
                broke.map(|broke| {
                    CauseRow {
                        title: broke.title.clone(),
                        breaks: 1,
                        lost_tokens: broke.lost_tokens,
                        lost_usd: broke.lost_usd,
                    }
                    .into()
                }),
            )
        };
        let mut totals = Totals::default();
        self.totals_by_file().iter().for_each(|file| totals.absorb(file));
        let last = transcript
            .threads
            .first()
            .and_then(|main| main.calls.last())
            .map(|&last| &transcript.calls[last]);
        let row = RunRow {
            index,
            id: self.run_id(&name),
            name,
            format: transcript.format.into(),
            model: last.and_then(|last| last.model.as_deref()).map(str::to_owned),
            time: last.and_then(|last| last.time.as_deref()).map(str::to_owned),
            totals,
            repeated_calls: 0,
            skipped_lines: transcript.files.iter().map(|file| file.skipped.len()).sum(),
            headline: is_counted.then(|| self.run_headline()),
            hit_rate: self.cache.report().and_then(|cache| cache.hit_rate),
            waste_usd: totals.cost_usd.filter(|_| is_counted).map(|_| {
                self.findings.iter().filter_map(|finding| finding.saving_usd).fold(0.0, |sum, usd| sum + usd)
            }),
        };
        let tools = is_counted.then(|| self.tools(&self.carried()).tools).into_iter().flatten();
        Survey {
            row,
            calls: transcript.calls.iter().enumerate().map(bill).collect(),
            tools: tools.map(|tool| (tool.name, tool.cost.carried_tokens)).collect(),
        }
    }
}

impl FolderReport {
    /// The same for any order of the surveys: a call belongs to the run that ended first.
    pub fn new(surveys: &[Survey], unreadable: Vec<String>, order: RunOrder) -> Self {
        let mut surveys: Vec<&Survey> = surveys.iter().collect();
        surveys.sort_by_key(|Survey { row, .. }| (&row.time, &row.name));
        let (mut owners, mut runs) = (FxHashMap::default(), Vec::new());
        let (mut causes, mut tools): (BTreeMap<&str, CauseRow>, BTreeMap<&str, ToolRow>) = Default::default();
        let (mut all, mut waste_usd) = (Totals::default(), None);
        for survey in surveys {
            let (mut row, mut repeated) = (survey.row.clone(), Totals::default());
            for &Bill(
                key,
                [input_tokens, cache_read_tokens, cache_write_tokens, output_tokens],
                cost_usd,
                is_compacted,
                ref broke,
            ) in &survey.calls
            {
                if key.is_some_and(|key| *owners.entry(key).or_insert(row.index) != row.index) {
                    repeated.add(
                        Usage {
                            input_tokens,
                            cache_read_tokens,
                            cache_write_tokens,
                            output_tokens,
                            ..Usage::default()
                        },
                        cost_usd,
                    );
                    repeated.compactions += u64::from(is_compacted);
                } else if let Some(broke) = broke {
                    let cause = causes
                        .entry(&broke.title)
                        .or_insert_with(|| CauseRow { title: broke.title.clone(), ..CauseRow::default() });
                    (cause.breaks, cause.lost_tokens) =
                        (cause.breaks + 1, cause.lost_tokens + broke.lost_tokens);
                    add(&mut cause.lost_usd, broke.lost_usd);
                }
            }
            let own = 1.0 - repeated.input_tokens as f64 / row.totals.input_tokens.max(1) as f64;
            for (name, carried_tokens) in survey.tools.iter().filter(|_| own > 0.0) {
                let tool =
                    tools.entry(name).or_insert_with(|| ToolRow { name: name.clone(), ..ToolRow::default() });
                (tool.runs, tool.carried_tokens) =
                    (tool.runs + 1, tool.carried_tokens + (*carried_tokens as f64 * own) as i64);
            }
            row = RunRow {
                totals: row.totals.without(&repeated),
                repeated_calls: repeated.calls,
                waste_usd: row.waste_usd.map(|usd| usd * own),
                ..row
            };
            all.absorb(&row.totals);
            add(&mut waste_usd, row.waste_usd);
            runs.push(row);
        }
        let (mut causes, mut tools): (Vec<_>, Vec<_>) =
            (causes.into_values().collect(), tools.into_values().collect());
        causes.sort_by(|a, b| {
            b.lost_usd
                .unwrap_or(0.0)
                .total_cmp(&a.lost_usd.unwrap_or(0.0))
                .then(b.lost_tokens.cmp(&a.lost_tokens))
        });
        tools.sort_by_key(|tool| -tool.carried_tokens);
        tools.truncate(TOOLS_LISTED);
        runs.sort_by(|a, b| order.compare(a, b));
        let repeated_calls = runs.iter().map(|run| run.repeated_calls).sum();
        Self {
            version: REPORT_VERSION,
            format: "folder".into(),
            totals: all,
            repeated_calls,
            waste_usd,
            runs,
            causes,
            tools,
            unreadable,
        }
    }
}

impl RunOrder {
    /// What most needs a look comes first, and a run without the figure last.
    pub fn compare(self, a: &RunRow, b: &RunRow) -> std::cmp::Ordering {
        let key = |row: &RunRow| {
            let figure = match self {
                Self::Cost => row.totals.cost_usd,
                Self::Waste => row.waste_usd,
                Self::Peak => row.headline.as_ref().map(|headline| headline.peak_window.tokens as f64),
                Self::HitRate => row.hit_rate.map(|rate| -rate),
                Self::Calls => Some(row.totals.calls as f64),
                Self::Time => None,
            };
            figure.unwrap_or(f64::MIN)
        };
        key(b).total_cmp(&key(a)).then_with(|| b.time.cmp(&a.time)).then_with(|| a.name.cmp(&b.name))
    }
}
