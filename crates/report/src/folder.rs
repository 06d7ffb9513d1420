//! Many runs together. Each is surveyed on its own, and calls that several of them repeat count once.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::run::REPORT_VERSION;
use crate::survey::{CauseRow, RunRow, Survey};
use crate::totals::Totals;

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

fn add(sum: &mut Option<f64>, more: Option<f64>) {
    *sum = more.map(|more| more + sum.unwrap_or(0.0)).or(*sum);
}

/// The sums over the runs that have been added.
#[derive(Default)]
struct Sums<'a> {
    /// By a call's key: the run that it counts for.
    owners: FxHashMap<u64, usize>,
    causes: BTreeMap<&'a str, CauseRow>,
    tools: BTreeMap<&'a str, ToolRow>,
    totals: Totals,
    waste_usd: Option<f64>,
}

impl<'a> Sums<'a> {
    /// Returns the run's row, without the calls that an earlier run has.
    fn add(&mut self, survey: &'a Survey) -> RunRow {
        let mut row = survey.row.clone();
        let mut repeated = Totals::default();
        for bill in &survey.calls {
            let owner = bill.key.map_or(row.index, |key| *self.owners.entry(key).or_insert(row.index));
            if owner != row.index {
                repeated.add(bill.usage, bill.cost_usd);
                repeated.compactions += u64::from(bill.follows_compaction);
            } else if let Some(broke) = &bill.avoidable_break {
                let empty = || CauseRow { title: broke.title.clone(), ..CauseRow::default() };
                let cause = self.causes.entry(&broke.title).or_insert_with(empty);
                cause.breaks += 1;
                cause.lost_tokens += broke.lost_tokens;
                add(&mut cause.lost_usd, broke.lost_usd);
            }
        }
        let own_share = 1.0 - repeated.input_tokens as f64 / row.totals.input_tokens.max(1) as f64;
        if own_share > 0.0 {
            for (name, carried_tokens) in &survey.tools {
                let tool = self
                    .tools
                    .entry(name)
                    .or_insert_with(|| ToolRow { name: name.clone(), ..ToolRow::default() });
                tool.runs += 1;
                tool.carried_tokens += (*carried_tokens as f64 * own_share) as i64;
            }
        }
        row.totals = row.totals.without(&repeated);
        row.repeated_calls = repeated.calls;
        row.waste_usd = row.waste_usd.map(|usd| usd * own_share);
        self.totals.absorb(&row.totals);
        add(&mut self.waste_usd, row.waste_usd);
        row
    }
}

impl FolderReport {
    /// The same for any order of the surveys: a call belongs to the run that ended first.
    pub fn new(surveys: &[Survey], unreadable: Vec<String>, order: RunOrder) -> Self {
        let mut surveys: Vec<&Survey> = surveys.iter().collect();
        surveys.sort_by_key(|Survey { row, .. }| (&row.time, &row.name));
        let mut sums = Sums::default();
        let mut runs: Vec<RunRow> = surveys.into_iter().map(|survey| sums.add(survey)).collect();
        runs.sort_by(|a, b| order.compare(a, b));

        let mut causes: Vec<CauseRow> = sums.causes.into_values().collect();
        let cost = |cause: &CauseRow| cause.lost_usd.unwrap_or(0.0);
        causes.sort_by(|a, b| cost(b).total_cmp(&cost(a)).then(b.lost_tokens.cmp(&a.lost_tokens)));
        let mut tools: Vec<ToolRow> = sums.tools.into_values().collect();
        tools.sort_by_key(|tool| -tool.carried_tokens);
        tools.truncate(TOOLS_LISTED);
        Self {
            version: REPORT_VERSION,
            format: "folder".into(),
            totals: sums.totals,
            repeated_calls: runs.iter().map(|run| run.repeated_calls).sum(),
            waste_usd: sums.waste_usd,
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
