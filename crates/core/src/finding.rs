//! Something in a run or a request that is worth changing.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::counted::CallRef;
use crate::numbers::{about_dollars, brief};

const MOST_CLUES: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum FindingKind {
    UnusedTools,
    MissingTools,
    /// Other breakpoints or another lifetime would have been cheaper.
    CheaperCaching,
    /// Avoidable breaks with one cause.
    CacheBreaks,
    OversizedResults,
    RepeatedReads,
    SupersededReads,
    /// A replay under another policy is cheaper.
    CheaperPolicy,
    LookAlikes,
    VolatileText,
    NoBreakpoint,
    UnderMinimum,
    MisplacedBreakpoint,
    TooManyBreakpoints,
    TtlOrder,
    InvalidDeferral,
    BrokenPair,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Severity {
    /// The provider refuses such a request.
    Error,
    /// It costs more than it need.
    Warning,
}

impl FindingKind {
    fn severity(self) -> Severity {
        use FindingKind::*;
        let is_refused = matches!(
            self,
            MisplacedBreakpoint | TooManyBreakpoints | TtlOrder | InvalidDeferral | BrokenPair
        );
        if is_refused { Severity::Error } else { Severity::Warning }
    }

    pub fn is_of_cache(self) -> bool {
        matches!(self, Self::CheaperCaching | Self::CacheBreaks)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub kind: FindingKind,
    pub severity: Severity,
    /// In a log of several requests, the first that has it.
    pub call: Option<CallRef>,
    /// In the request; null for a finding about a whole run.
    pub path: Option<String>,
    pub reason: String,
    pub fix: String,
    /// An estimate of what the fix would have saved, which no other finding counts too. Null without a price.
    pub saving_usd: Option<f64>,
    /// The input that it would have saved, or moved to the cache.
    pub saving_tokens: i64,
    /// The saving in words, such as "~$1.20"; empty if there is none.
    pub worth: String,
    /// The five largest cases.
    pub evidence: Vec<Clue>,
}

/// One case of a finding: a block, or else a call's cache break.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Clue {
    pub call: CallRef,
    pub block: Option<usize>,
    pub label: String,
    pub tokens: i64,
}

impl Finding {
    pub fn new(kind: FindingKind, reason: String, fix: &str) -> Self {
        Self {
            kind,
            severity: kind.severity(),
            call: None,
            path: None,
            reason,
            fix: fix.to_owned(),
            saving_usd: None,
            saving_tokens: 0,
            worth: String::new(),
            evidence: Vec::new(),
        }
    }

    pub fn saving(self, saving_usd: Option<f64>, saving_tokens: i64) -> Self {
        let worth = match saving_usd {
            Some(usd) => about_dollars(usd),
            None => format!("~{} tokens", brief(saving_tokens)),
        };
        Self { saving_usd, saving_tokens, worth, ..self }
    }

    pub fn shown_by(self, clues: impl Iterator<Item = Clue>) -> Self {
        Self { evidence: clues.take(MOST_CLUES).collect(), ..self }
    }
}
