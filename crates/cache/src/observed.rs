//! Verdicts on calls whose whole request is in the log.

use ctxscope_core::cache_rules::{Entries, Tier};
use ctxscope_core::numbers::thousands;
use ctxscope_core::{CallId, Result};

use crate::advice::Trials;
use crate::baseline::{Baseline, Index, Relation};
use crate::cause::{Cause, Evidence};
use crate::change::{Change, outline};
use crate::inspector::Inspector;
use crate::judgement::Judgement;
use crate::prompt::Prompt;
use crate::repeats::{self, Repeats, WORTH_A_BREAKPOINT};
use crate::simulate::{Overlap, Prediction, Simulator};
use crate::verdict::CacheUse;

pub struct Observer<'i, 'a> {
    inspector: &'i Inspector<'a>,
    index: Index,
    simulator: Simulator,
    pub trials: Trials,
    /// Most requests are compared with the one before.
    latest: Option<Prompt<'a>>,
}

/// A request set against its baseline.
struct Comparison<'p, 'a> {
    before: &'p Prompt<'a>,
    relation: Relation,
    change: Option<Change>,
    kept_tokens: i64,
}

impl<'i, 'a> Observer<'i, 'a> {
    pub fn new(inspector: &'i Inspector<'a>) -> Self {
        Self {
            inspector,
            index: Index::default(),
            simulator: Simulator::default(),
            trials: Trials::default(),
            latest: None,
        }
    }

    /// Calls must come in log order.
    pub fn judge(&mut self, id: CallId) -> Result<CacheUse> {
        let inspector = self.inspector;
        let prompt = inspector.prompt(id);
        let baseline = self.index.visit(&prompt);
        let latest =
            self.latest.take().filter(|latest| baseline.is_some_and(|baseline| baseline.call == latest.id));
        let is_latest = latest.is_some();
        let before = latest.or_else(|| baseline.map(|baseline| inspector.prompt(baseline.call)));
        let comparison = before
            .as_ref()
            .zip(baseline)
            .map(|(before, baseline)| self.compare(before, &prompt, baseline))
            .transpose()?;
        let overlap = comparison.as_ref().map_or(Overlap::default(), |comparison| Overlap {
            parts: comparison.before.shared_parts(&prompt),
            tokens: comparison.kept_tokens,
            sent: comparison.before.call.sent,
            is_latest,
        });
        let breakpoints = prompt.breakpoints();
        let prediction = self.simulator.run(&prompt, &breakpoints, overlap);
        self.trials.run(inspector, &prompt, prediction.usage);

        let mut judgement = match comparison {
            Some(comparison) => self.weigh(&prompt, comparison, &prediction),
            None => Judgement::of(Cause::Start, Evidence::Observed),
        };
        let has_nothing_cached = prompt.cached_tokens() == 0
            && prompt.call.usage.is_none_or(|usage| usage.cache_read_tokens + usage.cache_write_tokens == 0);
        if judgement.lost_tokens == 0
            && has_nothing_cached
            && (judgement.cause == Cause::Hit || !breakpoints.is_empty())
        {
            let is_unmarked = prompt.total >= prompt.rules.minimum && breakpoints.is_empty();
            judgement.cause = if is_unmarked { Cause::NoBreakpoint } else { Cause::UnderMinimum };
        }
        self.latest = Some(prompt);
        Ok(inspector.verdict(id, judgement, Some(prediction.usage)))
    }

    fn compare<'p>(
        &self,
        before: &'p Prompt<'a>,
        prompt: &Prompt,
        Baseline { relation, .. }: Baseline,
    ) -> Result<Comparison<'p, 'a>> {
        // Where entries end on block boundaries, another conversation's short message needs no closer look.
        let is_apart = |change: &Change| {
            relation == Relation::Unrelated
                && change.tier == Tier::Messages
                && prompt.rules.entries != Entries::Prefixes
                && before.tokens_in(change.parts, 1.0) < WORTH_A_BREAKPOINT
        };
        let change = match outline(before, prompt) {
            Some(change) if !is_apart(&change) => Some(self.inspector.pinpoint(before, prompt, change)?),
            outlined => outlined,
        };
        Ok(Comparison {
            kept_tokens: self.inspector.kept_tokens(before, prompt, change.as_ref())?,
            before,
            relation,
            change,
        })
    }

    fn weigh(&self, prompt: &Prompt, comparison: Comparison, prediction: &Prediction) -> Judgement {
        let Comparison { before, relation, change, kept_tokens } = comparison;
        let (rules, call) = (&prompt.rules, prompt.call);
        let predicted = prediction.usage.cache_read_tokens as i64;
        let billed = call.bill().map(|usage| usage.cache_read_tokens as i64);
        let read = billed.unwrap_or(predicted);
        // Our sizes are set against billed ones, so they get the benefit of our own error on this call.
        let doubt = self.inspector.run.buckets(prompt.id).not_in_log.abs();
        let slack = rules.slack() + doubt;

        let is_compacted = self.inspector.run.compacted_before(prompt.id).is_some();
        let Repeats { tokens: repeated, varies_last } =
            repeats::measure(before, prompt, relation, change.as_ref(), kept_tokens);
        let cached = repeated.min(before.cached_tokens());
        let lose = |judgement: Judgement, could_read: i64| Judgement {
            against: Some(before.id),
            lost_tokens: could_read - read,
            ..judgement
        };
        let breaking = change.filter(|_| kept_tokens < cached && !varies_last);
        let quiet = Judgement::of(
            if is_compacted {
                Cause::Compaction
            } else if relation == Relation::Unrelated && read == 0 {
                Cause::Start
            } else {
                Cause::Hit
            },
            Evidence::Observed,
        );

        if cached < rules.minimum.max(1)
            || cached - read <= if breaking.is_some() { rules.step + doubt } else { slack }
        {
            if rules.entries == Entries::Breakpoints
                && repeated - read.max(cached) >= WORTH_A_BREAKPOINT.max(rules.minimum)
            {
                return lose(Judgement::of(Cause::NoBreakpoint, Evidence::Observed), repeated);
            }
            let disagreement = (billed.is_some() && cached - predicted > slack && read > predicted + slack).then(|| {
                format!("The requests in this log allow a read of about {}, yet {} was billed. A request that is not in it may have written the entry.", thousands(predicted), thousands(read))
            });
            return Judgement { disagreement, ..quiet };
        }
        let judgement = match (breaking, prediction.obstacle) {
            _ if is_compacted => quiet,
            // An entry that has expired would have been lost with or without the change.
            (_, Some((Cause::Expired, idle_seconds))) => Judgement {
                idle_seconds,
                is_excused: prompt.is_first(),
                ..Judgement::of(Cause::Expired, Evidence::Observed)
            },
            (Some(change), _) => Judgement::changed(change, Evidence::Observed),
            (None, Some((cause, _))) => Judgement::of(cause, Evidence::Observed),
            // What the two share does not end where the earlier one set a breakpoint.
            (None, None) if cached - predicted > slack && rules.entries == Entries::Breakpoints => {
                if cached - read < WORTH_A_BREAKPOINT {
                    return quiet;
                }
                Judgement::of(Cause::NoBreakpoint, Evidence::Observed)
            }
            // Such a cache stores a shared start only once it has seen it twice.
            (None, None) if rules.entries == Entries::Units && predicted - read <= slack => return quiet,
            (None, None) if rules.best_effort => Judgement::of(Cause::Routing, Evidence::Inferred),
            (None, None) => {
                let untimed = if call.sent.is_none() {
                    " The log has no times, so the entry may have expired."
                } else {
                    ""
                };
                let disagreement = format!(
                    "The requests allow a read of about {}, yet {} was billed.{untimed}",
                    thousands(predicted),
                    thousands(read)
                );
                Judgement {
                    disagreement: Some(disagreement),
                    ..Judgement::of(Cause::Unexplained, Evidence::None)
                }
            }
        };
        lose(judgement, cached)
    }
}
