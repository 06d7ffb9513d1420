//! Figures for a sequence of calls: a thread, or the whole run.

use ctxscope_budget::{Outlook, Thresholds};
use ctxscope_core::{Basis, Buckets, CallId, CallRef, Compaction, Coverage, Figure, Thread, ThreadKind};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::analysis::Analysis;
use crate::limit::{Evidence, Limit};
use crate::totals::Totals;

/// The figures that sum up a sequence of calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Headline {
    pub totals: Totals,
    /// The sum of every call's input: billed, or counted for calls without usage.
    pub input: Figure,
    /// `input` by bucket.
    pub buckets: Buckets,
    /// The weakest basis among the calls' counts, which is that of `buckets` and of every block's size.
    pub basis: Basis,
    /// For a run, that of its main thread.
    pub final_window: Figure,
    /// For a run, that of any conversation in it, sub-agents aside.
    pub peak_window: Figure,
    /// `input` divided by `finalWindow`. Null for a run of several conversations.
    pub times_final_window: Option<f64>,
    /// The share of billed input that was read from the cache, from 0 to 1.
    pub cache_share: Option<f64>,
    /// Some calls have no price, or the log records less output than it shows.
    pub cost_is_lower_bound: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ThreadReport {
    pub id: String,
    pub kind: ThreadKind,
    /// A sub-agent's type, where the log has it.
    pub role: Option<String>,
    pub models: Vec<String>,
    /// The call that started a sub-agent, or that a branch left from.
    pub started_by: Option<CallRef>,
    pub headline: Headline,
    pub limit: Option<Limit>,
    /// `peakWindow` as a share of `limit`, from 0.
    pub peak_share: Option<f64>,
    /// For `limit`, by Claude Code's rule.
    pub thresholds: Option<Thresholds>,
    /// From the last call to the compaction threshold.
    pub outlook: Option<Outlook>,
    pub compactions: Vec<CompactionReport>,
    /// Null where the log holds whole requests.
    pub not_in_log: Option<Gap>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CompactionReport {
    /// The number of the first call after it.
    pub before_call: usize,
    /// Only old tool results were cleared.
    pub micro: bool,
    pub automatic: Option<bool>,
    pub window_before: Option<Figure>,
    pub window_after: Figure,
}

/// Input that was billed but is not in the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    /// What was missing when the thread began: mostly the system prompt and tool definitions.
    pub fixed: i64,
    /// What is missing beyond that at the last call: unlogged reminders, loaded tools, and our own error.
    pub growth: i64,
    /// What the gap holds and how to capture it.
    pub advice: String,
}

/// What the whole run took for each task that it completed, failed ones included.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Tasks {
    pub attempted: usize,
    pub completed: usize,
    pub cost_usd_each: Option<f64>,
    pub input_each: Option<Figure>,
}

impl Tasks {
    pub(super) fn new(outcomes: &[bool], run: &Headline) -> Option<Self> {
        let completed = outcomes.iter().filter(|&&is_completed| is_completed).count();
        (!outcomes.is_empty()).then(|| Self {
            attempted: outcomes.len(),
            completed,
            cost_usd_each: run.totals.cost_usd.filter(|_| completed > 0).map(|usd| usd / completed as f64),
            input_each: run
                .input
                .tokens
                .checked_div(completed as i64)
                .map(|tokens| Figure { tokens, ..run.input }),
        })
    }
}

const MIDWAY_ADVICE: &str = "This log starts mid-conversation, so the gap also holds earlier history.";
const SERVER_ADVICE: &str = "The server holds history that these requests only refer to. Log the calls that \
    created it in the same file.";

/// Logged output counts as too low when it is under this share of the output that the log shows.
const PLAUSIBLE_OUTPUT_SHARE: f64 = 0.9;

impl Analysis<'_> {
    pub(super) fn run_headline(&self) -> Headline {
        let all: Vec<CallId> = (0..self.transcript.calls.len()).collect();
        let main = self.transcript.threads.first().map_or(&[][..], |thread| &thread.calls);
        let compactions = self.transcript.compactions.iter().filter(|compaction| !compaction.micro).count();
        let mut headline = self.headline(&all, main, compactions);
        for other in self.transcript.threads.iter().filter(|thread| thread.kind == ThreadKind::Conversation) {
            let peaks = other.calls.iter().map(|&call| self.window(call)).chain([headline.peak_window]);
            headline.peak_window = peaks.max_by_key(|window| window.tokens).unwrap_or(headline.peak_window);
            headline.times_final_window = None;
        }
        headline
    }

    pub(super) fn headline(&self, calls: &[CallId], windows: &[CallId], compactions: usize) -> Headline {
        let mut totals = Totals { compactions: compactions as u64, ..Totals::default() };
        let mut buckets = Buckets::default();
        let (mut input_basis, mut basis, mut visible_output) = (Basis::Billed, Basis::Exact, 0);
        for &call in calls {
            totals.add(self.transcript.calls[call].usage.unwrap_or_default(), self.cost_usd(call));
            buckets += self.buckets(call);
            input_basis = input_basis.max(self.window(call).basis);
            basis = basis.max(self.counts.calls[call].basis);
            visible_output += self.counts.calls[call].visible_output;
        }
        let nothing = Figure { tokens: 0, basis: Basis::Billed };
        let sizes = windows.iter().map(|&call| self.window(call));
        let final_window = sizes.clone().next_back().unwrap_or(nothing);
        Headline {
            totals,
            input: Figure { tokens: buckets.total(), basis: input_basis },
            buckets,
            basis,
            final_window,
            peak_window: sizes.max_by_key(|window| window.tokens).unwrap_or(nothing),
            times_final_window: ratio(buckets.total(), final_window.tokens),
            cache_share: ratio(totals.cache_read_tokens as i64, totals.input_tokens as i64),
            cost_is_lower_bound: totals.unpriced_calls > 0
                || (totals.output_tokens as f64) < visible_output as f64 * PLAUSIBLE_OUTPUT_SHARE,
        }
    }

    pub(super) fn threads(&self, limit: Option<u64>) -> Vec<ThreadReport> {
        let mut compactions = vec![Vec::new(); self.transcript.threads.len()];
        for compaction in &self.transcript.compactions {
            if let Some(call) = compaction.before_call {
                compactions[self.transcript.calls[call].thread].push(self.compaction(compaction, call));
            }
        }
        let threads = self.transcript.threads.iter().zip(compactions);
        threads.map(|(thread, compactions)| self.thread(thread, compactions, limit)).collect()
    }

    pub(super) fn compaction(&self, compaction: &Compaction, call: CallId) -> CompactionReport {
        CompactionReport {
            before_call: self.places[call].number,
            micro: compaction.micro,
            automatic: compaction.automatic,
            window_before: self.previous(call).map(|previous| self.window(previous)),
            window_after: self.window(call),
        }
    }

    fn thread(&self, thread: &Thread, compactions: Vec<CompactionReport>, set: Option<u64>) -> ThreadReport {
        let calls = || thread.calls.iter().map(|&call| &self.transcript.calls[call]);
        let mut models: Vec<String> = Vec::new();
        for model in calls().filter_map(|call| call.model.as_deref()) {
            if !models.iter().any(|known| known == model) {
                models.push(model.to_owned());
            }
        }
        let full = || compactions.iter().filter(|compaction| !compaction.micro);
        let headline = self.headline(&thread.calls, &thread.calls, full().count());
        let limit = Evidence {
            set,
            logged: calls().filter_map(|call| call.window).max(),
            published: models.iter().filter_map(|model| self.config.model(model)?.window).max(),
            peak: calls().filter_map(|call| call.billed()).max().unwrap_or(0),
            compacted_automatically: full().any(|compaction| compaction.automatic == Some(true)),
        }
        .limit();
        let thresholds = limit.map(|limit| Thresholds::new(limit.tokens, None));
        let sizes = thread.calls.iter().rev().map(|&call| self.window(call).tokens);
        ThreadReport {
            thresholds,
            outlook: thresholds.map(|thresholds| Outlook::new(thresholds.compact as i64, sizes)),
            id: thread.id.clone(),
            kind: thread.kind,
            role: thread.role.clone(),
            models,
            started_by: thread.started_by.map(|call| self.call_ref(call)),
            peak_share: limit.and_then(|limit| ratio(headline.peak_window.tokens, limit.tokens as i64)),
            headline,
            limit,
            not_in_log: thread.calls.last().and_then(|&last| self.gap(last)),
            compactions,
        }
    }

    pub(super) fn gap(&self, id: CallId) -> Option<Gap> {
        let call = &self.transcript.calls[id];
        let thread = &self.transcript.threads[call.thread];
        call.billed()?;
        let advice = match call.coverage {
            Coverage::Whole => return None,
            Coverage::ServerHeld => SERVER_ADVICE.to_owned(),
            Coverage::History if thread.starts_midway => {
                format!("{MIDWAY_ADVICE} {}", self.transcript.capture_advice)
            }
            Coverage::History => self.transcript.capture_advice.to_owned(),
        };
        let fixed = self.fixed_gap(thread);
        Some(Gap { fixed, growth: self.buckets(id).not_in_log - fixed, advice })
    }
}

pub(super) fn ratio(part: i64, whole: i64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
