//! A verdict before it is priced and worded.

use ctxscope_core::CallId;
use ctxscope_core::cache_rules::Tier;

use crate::cause::{Cause, Evidence};
use crate::change::Change;
use crate::change_kind::ChangeKind;

pub struct Judgement {
    pub cause: Cause,
    pub evidence: Evidence,
    pub against: Option<CallId>,
    pub lost_tokens: i64,
    pub tier: Option<Tier>,
    pub kind: Option<ChangeKind>,
    pub change: Option<Change>,
    pub idle_seconds: Option<f64>,
    /// What the cause was inferred from, as a clause.
    pub grounds: Option<String>,
    pub disagreement: Option<String>,
    /// A new conversation is not to blame that the one before it was long ago.
    pub is_excused: bool,
}

impl Judgement {
    pub fn of(cause: Cause, evidence: Evidence) -> Self {
        Self {
            cause,
            evidence,
            against: None,
            lost_tokens: 0,
            tier: None,
            kind: None,
            change: None,
            idle_seconds: None,
            grounds: None,
            disagreement: None,
            is_excused: false,
        }
    }

    pub fn changed(change: Change, evidence: Evidence) -> Self {
        let cause = if change.kind == ChangeKind::HistoryCompacted {
            Cause::Compaction
        } else {
            Cause::ChangedPrefix
        };
        Self {
            tier: Some(change.tier),
            kind: Some(change.kind),
            change: Some(change),
            ..Self::of(cause, evidence)
        }
    }
}
