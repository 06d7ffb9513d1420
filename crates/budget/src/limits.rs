//! Budgets, thresholds, and how much room is left.

use ctxscope_core::numbers::parse_tokens;
use ctxscope_core::{Error, ErrorCode, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

/// A budget of input tokens, divided up. A slot that is left out has no limit of its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct Slots {
    /// If left out, the sum of the six slots where all are given; else the window's compaction threshold.
    pub total: Option<u32>,
    pub system: Option<u32>,
    pub tools: Option<u32>,
    pub retrieved: Option<u32>,
    pub history: Option<u32>,
    pub task: Option<u32>,
    /// Kept free for the newest tool results.
    pub headroom: Option<u32>,
}

const SPLIT_60K: Slots = Slots {
    total: Some(60_000),
    system: Some(2_000),
    tools: Some(4_000),
    retrieved: Some(20_000),
    history: Some(30_000),
    task: Some(1_000),
    headroom: Some(3_000),
};

impl Slots {
    /// From a number, a size such as `60k`, a preset's name, or the slots themselves.
    pub fn parse(budget: &Value) -> Result<Self> {
        let total = |total| Self { total: Some(total), ..Self::default() };
        let slots = match budget {
            Value::String(name) if name == "split-60k" => Ok(SPLIT_60K),
            Value::String(size) => parse_tokens(size).map(total).ok_or(String::new()),
            Value::Object(_) => Self::deserialize(budget).map_err(|error| format!(" ({error})")),
            number => u32::deserialize(number).map(total).map_err(|_| String::new()),
        };
        let invalid = |cause| {
            let message = format!(
                "The budget must be a whole number of tokens above 0, \"split-60k\" or an object of slots, not {budget}{cause}."
            );
            Error::new(ErrorCode::BadInput, message)
        };
        let slots = slots.map_err(invalid)?;
        let parts = [slots.system, slots.tools, slots.retrieved, slots.history, slots.task, slots.headroom];
        let sum = parts.into_iter().try_fold(0, |sum: u32, part| Some(sum.saturating_add(part?)));
        match slots.total.or(sum) {
            Some(total) if total <= slots.headroom.unwrap_or(0) => {
                Err(invalid(slots.headroom.map_or("", |_| ", whose headroom leaves nothing").into()))
            }
            total => Ok(Self { total, ..slots }),
        }
    }
}

/// Sizes of input at which an agent should act, from a model's window and output limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Thresholds {
    /// The window, less room for a summary to be written.
    pub effective: u64,
    pub warning: u64,
    pub compact: u64,
    /// Past this, send nothing before compacting.
    pub blocking: u64,
}

/// Claude Code's buffers would swallow a smaller window, so there they shrink in proportion.
const FULL_BUFFERS_FROM: u64 = 100_000;

impl Thresholds {
    pub fn new(window: u64, output_limit: Option<u64>) -> Self {
        let buffer = |tokens: u64| tokens * window.min(FULL_BUFFERS_FROM) / FULL_BUFFERS_FROM;
        let effective = window - output_limit.unwrap_or(u64::MAX).min(buffer(20_000));
        let compact = effective - buffer(13_000);
        Self { effective, compact, warning: compact - buffer(20_000), blocking: effective - buffer(3_000) }
    }
}

/// How much room is left below a limit, and how long that will last.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Outlook {
    /// Tokens below the limit; negative above it.
    pub headroom: i64,
    /// The mean growth a call, over the last ten that grew.
    pub growth: Option<i64>,
    /// How many more calls fit at that growth.
    pub calls_left: Option<i64>,
}

const RECENT_CALLS: usize = 10;

impl Outlook {
    /// `sizes` are those of a conversation's calls, the latest first.
    pub fn new(limit: i64, sizes: impl Iterator<Item = i64> + Clone) -> Self {
        let headroom = limit - sizes.clone().next().unwrap_or(0);
        let steps = sizes.clone().zip(sizes.skip(1)).map(|(later, earlier)| later - earlier);
        let (calls, sum) = (steps.filter(|&step| step > 0).take(RECENT_CALLS))
            .fold((0, 0), |(calls, sum), step| (calls + 1, sum + step));
        let growth = (calls > 0).then(|| sum / calls);
        Self { headroom, growth, calls_left: growth.map(|growth| headroom.max(0) / growth) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thresholds_keep_their_order_in_any_window() {
        let expected =
            Thresholds { effective: 180_000, compact: 167_000, warning: 147_000, blocking: 177_000 };
        assert_eq!(Thresholds::new(200_000, Some(64_000)), expected);
        assert_eq!(Thresholds::new(200_000, Some(8_000)).effective, 192_000);
        for window in [2_048, 32_768, 100_000, 1_000_000] {
            let Thresholds { warning, compact, blocking, effective } = Thresholds::new(window, None);
            assert!([window / 3, warning, compact, blocking, effective, window].is_sorted());
        }
    }

    #[test]
    fn a_compaction_is_not_growth() {
        let outlook = Outlook::new(100, [40, 30, 90, 70].into_iter());
        assert_eq!(outlook, Outlook { headroom: 60, growth: Some(15), calls_left: Some(4) });
    }
}
