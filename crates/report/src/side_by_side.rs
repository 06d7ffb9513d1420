//! Two runs, figure by figure.

use ctxscope_core::Bucket;
use ctxscope_core::numbers::{about_dollars, dollars, percent, thousands, tokens};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::survey::RunRow;
use crate::threads::Headline;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Compared {
    pub label: String,
    /// For each run; null where it has no such figure.
    pub values: [Option<f64>; 2],
    /// The same as text, with estimates marked.
    pub texts: [String; 2],
    /// Such as "+12%"; empty if there is none, or nothing to divide by.
    pub change: String,
}

/// Two runs, each counted whole, whatever it repeats from the other.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Comparison {
    pub runs: [RunRow; 2],
    pub figures: Vec<Compared>,
}

impl Comparison {
    pub fn new(runs: [RunRow; 2]) -> Self {
        Self { figures: side_by_side(runs.each_ref()), runs }
    }
}

type Cell = Option<(f64, String)>;

/// Each run counts whole, whatever it repeats from another.
pub fn side_by_side(runs: [&RunRow; 2]) -> Vec<Compared> {
    let row = |label: &str, cell: &dyn Fn(&RunRow, &Headline) -> Cell| {
        let cells = runs.map(|run| cell(run, run.headline.as_ref()?));
        let values = [0, 1].map(|side| cells[side].as_ref().map(|(value, _)| *value));
        let change = values[0]
            .zip(values[1])
            .filter(|&(a, b)| a > 0.0 && a != b)
            .map(|(a, b)| format!("{}{}", if b > a { "+" } else { "" }, percent(b / a - 1.0)));
        Compared {
            label: label.into(),
            values,
            texts: cells.map(|cell| cell.map_or("–".into(), |(_, text)| text)),
            change: change.unwrap_or_default(),
        }
    };
    let whole = |count: u64| Some((count as f64, thousands(count as i64)));
    let figures = [
        row("Calls", &|_, run| whole(run.totals.calls)),
        row("Cost", &|_, run| run.totals.cost_usd.map(|usd| (usd, dollars(usd, run.cost_is_lower_bound)))),
        row("Waste", &|row, _| row.waste_usd.map(|usd| (usd, about_dollars(usd)))),
        row("Input", &|_, run| Some((run.input.tokens as f64, tokens(run.input.tokens, run.input.basis)))),
        row("Logged output", &|_, run| whole(run.totals.output_tokens)),
        row("Read from cache", &|_, run| run.cache_share.map(|share| (share, percent(share)))),
        row("Peak window", &|_, run| {
            Some((run.peak_window.tokens as f64, tokens(run.peak_window.tokens, run.peak_window.basis)))
        }),
        row("Compactions", &|_, run| whole(run.totals.compactions)),
    ];
    let buckets = Bucket::ALL.map(|bucket| {
        row(&format!("{}, in the mean call", bucket.label()), &|_, run| {
            let mean = run.buckets[bucket].checked_div(run.totals.calls as i64)?;
            Some((mean as f64, tokens(mean, run.basis)))
        })
    });
    figures
        .into_iter()
        .chain(buckets.into_iter().filter(|row| row.values.iter().flatten().any(|&mean| mean != 0.0)))
        .collect()
}
