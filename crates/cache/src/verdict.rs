//! What is said about one call's use of the cache, and what that cost.

use ctxscope_core::cache_rules::Tier;
use ctxscope_core::{Basis, CallId, CallRef, Usage};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::cause::{Cause, Evidence};
use crate::change_kind::ChangeKind;
use crate::inspector::Inspector;
use crate::judgement::Judgement;
use crate::wording;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CacheUse {
    /// `billed`; or `estimated` if the call has no usage and the next three are simulated.
    pub basis: Basis,
    pub read_tokens: u64,
    pub write_tokens: u64,
    pub uncached_tokens: u64,
    /// What simulating the cache predicts. Null if the log lacks the request.
    pub predicted_read_tokens: Option<u64>,
    pub cause: Cause,
    /// Set if the call failed to read what an earlier one had sent.
    #[serde(rename = "break")]
    pub broke: Option<Box<Break>>,
    /// Set if the requests, the bill and the provider's own reason do not tell one story.
    pub disagreement: Option<String>,
    /// The call's price with no caching, and with no avoidable break.
    pub uncached_usd: Option<f64>,
    pub ideal_usd: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Break {
    pub call: CallRef,
    /// The earlier call whose prefix it did not read.
    pub against: CallRef,
    pub cause: Cause,
    pub evidence: Evidence,
    pub avoidable: bool,
    /// For a changed prefix, as far as they are known.
    pub tier: Option<Tier>,
    pub kind: Option<ChangeKind>,
    pub path: Option<String>,
    pub offset: Option<usize>,
    pub idle_seconds: Option<f64>,
    /// The provider's own word for it.
    pub recorded_reason: Option<String>,
    /// What the call could have read and did not. An estimate.
    pub lost_tokens: i64,
    /// What those cost beyond the read rate.
    pub lost_usd: Option<f64>,
    pub title: String,
    pub reason: String,
    pub fix: String,
}

impl Inspector<'_> {
    /// The provider's own reason outranks ours, and ours is kept where it adds detail.
    fn hear_provider(&self, id: CallId, judgement: &mut Judgement) {
        let Some(recorded) = &self.call(id).recorded_miss else { return };
        let said = &recorded.reason;
        if judgement.lost_tokens == 0 {
            if judgement.cause == Cause::Hit {
                judgement.disagreement =
                    Some(format!("The provider reports {said}, yet the bill shows no loss."));
            }
            return;
        }
        let is_vague = matches!(judgement.cause, Cause::Unexplained | Cause::Routing);
        let agrees = matches!(judgement.cause, Cause::ChangedPrefix | Cause::Compaction)
            && judgement.tier.zip(recorded.tier).is_none_or(|(ours, theirs)| ours == theirs);
        if !agrees {
            let ours = (!is_vague).then(|| {
                format!(
                    "The provider reports {said}, but the log points to: {}.",
                    wording::title(judgement).to_lowercase()
                )
            });
            let (against, lost_tokens, disagreement) =
                (judgement.against, judgement.lost_tokens, ours.or(judgement.disagreement.take()));
            *judgement = Judgement {
                against,
                lost_tokens,
                disagreement,
                ..Judgement::of(Cause::ChangedPrefix, Evidence::Recorded)
            };
        }
        (judgement.evidence, judgement.tier) = (Evidence::Recorded, judgement.tier.or(recorded.tier));
        if recorded.is_compaction {
            judgement.cause = Cause::Compaction;
        }
    }

    /// `predicted` stands in for the bill where there is none.
    pub(super) fn verdict(&self, id: CallId, mut judgement: Judgement, predicted: Option<Usage>) -> CacheUse {
        self.hear_provider(id, &mut judgement);
        let call = self.call(id);
        let billed = call.bill();
        let usage = billed.or(predicted).unwrap_or_default();
        let price = |usage: Usage| self.run.price(id, &usage);
        let paid = price(usage);
        // These stand beside what was paid, so they need a bill.
        let beside_paid = |cost: Option<f64>| billed.and(cost);
        let needs_writes = judgement.cause == Cause::NoBreakpoint;
        let recovered = price(with_more_read(usage, judgement.lost_tokens as u64, needs_writes));
        let lost_usd = paid.zip(recovered).map(|(paid, recovered)| (paid - recovered).max(0.0));
        let avoidable = judgement.cause.is_avoidable() && !judgement.is_excused;
        let broke = judgement.against.filter(|_| judgement.lost_tokens > 0).map(|against| {
            let (reason, fix) = wording::explain(&judgement, &self.rules(id));
            Box::new(Break {
                call: self.run.call_ref(id),
                against: self.run.call_ref(against),
                cause: judgement.cause,
                evidence: judgement.evidence,
                avoidable,
                tier: judgement.tier,
                kind: judgement.kind,
                path: judgement.change.as_ref().and_then(|change| change.path.clone()),
                offset: judgement.change.as_ref().and_then(|change| change.offset),
                idle_seconds: judgement.idle_seconds.map(f64::round),
                recorded_reason: call.recorded_miss.as_ref().map(|recorded| recorded.reason.to_string()),
                lost_tokens: judgement.lost_tokens,
                lost_usd,
                title: wording::title(&judgement).to_owned(),
                reason,
                fix,
            })
        });
        CacheUse {
            basis: if billed.is_some() { Basis::Billed } else { Basis::Estimated },
            read_tokens: usage.cache_read_tokens,
            write_tokens: usage.cache_write_tokens,
            uncached_tokens: usage.uncached_tokens(),
            predicted_read_tokens: predicted.map(|predicted| predicted.cache_read_tokens),
            cause: judgement.cause,
            broke,
            disagreement: judgement.disagreement,
            uncached_usd: beside_paid(price(Usage { cache_read_tokens: 0, cache_write_tokens: 0, ..usage })),
            ideal_usd: beside_paid(paid).map(|paid| paid - lost_usd.filter(|_| avoidable).unwrap_or(0.0)),
        }
    }
}

/// The usage had `tokens` more been read. They come out of the writes first, long ones first, as they lie in a
/// prompt. With `needs_writes`, what is left would have to be written for later calls to read it.
fn with_more_read(usage: Usage, tokens: u64, needs_writes: bool) -> Usage {
    let cache_read_tokens = (usage.cache_read_tokens + tokens).min(usage.input_tokens);
    Usage {
        cache_read_tokens,
        cache_write_tokens: if needs_writes {
            usage.input_tokens - cache_read_tokens
        } else {
            usage.cache_write_tokens.saturating_sub(tokens)
        },
        long_cache_write_tokens: usage.long_cache_write_tokens.saturating_sub(tokens),
        ..usage
    }
}
