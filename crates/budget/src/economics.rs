//! What edits save, and what they cost in cache writes.

use ctxscope_core::cache_rules::Rules;
use ctxscope_core::{Config, Usage};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::layout::Layout;
use crate::piece::Piece;
use crate::planner_state::Edit;
use crate::policy::Action;
use crate::view::View;

/// One stage's changes to a request. Its figures are estimates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "Edit")]
pub struct EditReport {
    pub action: Action,
    /// Made by this fit, and not an earlier edit that was applied again.
    pub is_new: bool,
    /// Where it removed or changed something, as indexes into the history that was passed.
    pub messages: Vec<usize>,
    /// On this call and on each later one.
    pub saved_tokens: i64,
    /// For a new edit: its share of the cached tokens that must be written again.
    pub rewrite_tokens: i64,
    /// What that costs beyond reading them. Null for an earlier edit, or a model without a price.
    pub rewrite_usd: Option<f64>,
    pub saved_usd_per_call: Option<f64>,
    /// How many calls, this one included, until the saving has paid for the rewrite.
    pub payback_calls: Option<u32>,
    #[serde(skip)]
    batch: u32,
}

impl EditReport {
    /// For a change that is not to the history.
    pub(super) fn of_frame(action: Action, is_new: bool, saved_tokens: i64) -> Self {
        Self {
            action,
            is_new,
            messages: Vec::new(),
            saved_tokens,
            rewrite_tokens: 0,
            rewrite_usd: None,
            saved_usd_per_call: None,
            payback_calls: None,
            batch: 0,
        }
    }

    /// Notes an edit that is about to be applied at `places`.
    pub(super) fn add(
        reports: &mut Vec<Self>,
        edit: &Edit,
        places: &[Option<usize>],
        pieces: &[Option<Piece>],
        is_new: bool,
    ) {
        for (target, piece) in edit
            .targets
            .iter()
            .zip(places)
            .filter_map(|(target, place)| Some((target, pieces[(*place)?].as_ref()?)))
        {
            if reports.last().is_none_or(|last| (last.action, last.batch) != (edit.action, edit.batch)) {
                reports.push(Self { batch: edit.batch, ..Self::of_frame(edit.action, is_new, 0) });
            }
            let report = reports.last_mut().expect("there is one");
            report.saved_tokens += piece.tokens - target.tokens;
            if !piece.is_inserted && !piece.is_instruction() && report.messages.last() != Some(&piece.message)
            {
                report.messages.push(piece.message);
            }
        }
    }
}

/// How a model's input is cached and priced.
pub struct Tariff<'a> {
    config: &'a Config,
    model: Option<&'a str>,
    rules: Rules,
    is_cached: bool,
    is_long: bool,
}

impl<'a> Tariff<'a> {
    /// `marker` is None if the request has no cache marker; else whether one asks for the long lifetime.
    pub fn new(config: &'a Config, model: Option<&'a str>, marker: Option<bool>) -> Self {
        let rules = config.rules(model);
        Self {
            config,
            model,
            is_cached: !rules.needs_markers() || marker.is_some(),
            is_long: marker == Some(true),
            rules,
        }
    }

    pub fn lifetime(&self) -> Option<f64> {
        self.rules.lifetime(self.is_long)
    }

    /// Per token of a prompt of this size: the price of one that was sent before, and of one that is written again.
    fn rates(&self, total: i64) -> Option<(f64, f64)> {
        let all = total.max(1) as u64;
        let rate = |read: bool, write: bool, long: bool| {
            let [cache_read_tokens, cache_write_tokens, long_cache_write_tokens] =
                [read, write, long].map(|is_used| if is_used && self.is_cached { all } else { 0 });
            let usage = Usage {
                input_tokens: all,
                cache_read_tokens,
                cache_write_tokens,
                long_cache_write_tokens,
                ..Usage::default()
            };
            Some(self.config.model(self.model?)?.cost_usd(&usage, None)? / all as f64)
        };
        rate(true, false, false).zip(rate(false, true, self.is_long))
    }

    /// Shares the one rewrite of a batch out among its edits, by their savings.
    pub fn price(&self, reports: &mut [EditReport], view: &View) {
        let saved: i64 =
            reports.iter().filter(|report| report.is_new).map(|report| report.saved_tokens.max(0)).sum();
        if saved == 0 {
            return;
        }
        // No entry ends inside the history but at earlier breakpoints, which are too far back to be found.
        let first =
            view.changed_from.min(if self.rules.has_breakpoints() { view.preamble() } else { usize::MAX });
        let unsent = Layout::new(&view.pieces, false).latest(1, 0);
        let rewritten: i64 =
            view.pieces.get(first..unsent).into_iter().flatten().map(|piece| piece.tokens).sum();
        let is_rewrite = self.is_cached && view.changed_from < unsent;
        let rates = self.rates(view.total());
        for report in reports.iter_mut().filter(|report| report.is_new && report.saved_tokens > 0) {
            report.rewrite_tokens = if is_rewrite { rewritten * report.saved_tokens / saved } else { 0 };
            if let Some((read, write)) = rates {
                let (cost, saving) =
                    (report.rewrite_tokens as f64 * (write - read), report.saved_tokens as f64 * read);
                (report.rewrite_usd, report.saved_usd_per_call) = (Some(cost), Some(saving));
                report.payback_calls = (saving > 0.0).then(|| (cost / saving).ceil() as u32);
            }
        }
    }
}
