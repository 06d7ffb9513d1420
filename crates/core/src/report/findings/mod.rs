//! Things in a run or a request that are worth changing.

mod blocks;
mod breaks;
mod look_alikes;
mod policy;
mod rates;
mod suffixes;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Analysis, CallRef, brief, dollars};
use crate::Result;
use crate::source::Sources;

const NAMES_LISTED: usize = 4;
const MOST_FINDINGS: usize = 5;
const MOST_CLUES: usize = 5;
/// Of the run's cost, or of its input if it has no price.
const LEAST_SHARE: f64 = 0.02;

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

    fn is_of_cache(self) -> bool {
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
    pub(crate) fn new(kind: FindingKind, reason: String, fix: &str) -> Self {
        let (call, path, saving_usd, saving_tokens, worth, evidence) = Default::default();
        Self {
            kind,
            severity: kind.severity(),
            reason,
            fix: fix.to_owned(),
            call,
            path,
            saving_usd,
            saving_tokens,
            worth,
            evidence,
        }
    }

    fn saving(self, saving_usd: Option<f64>, saving_tokens: i64) -> Self {
        let worth = saving_usd
            .map_or(format!("~{} tokens", brief(saving_tokens)), |usd| format!("~{}", dollars(usd, false)));
        Self { saving_usd, saving_tokens, worth, ..self }
    }

    fn shown_by(self, clues: impl Iterator<Item = Clue>) -> Self {
        Self { evidence: clues.take(MOST_CLUES).collect(), ..self }
    }
}

/// Counts text as the run's model does.
pub type Count<'a> = &'a dyn Fn(&str) -> Result<usize>;

impl Analysis {
    /// What most deserves a change comes first. With `count`, other policies are replayed too.
    pub fn find(&self, sources: &dyn Sources, count: Option<Count>) -> Result<Vec<Finding>> {
        let rates = rates::Rates::new(self);
        let mut findings =
            blocks::Audit { analysis: self, rates: &rates }.findings(&self.tools(&self.carried()));
        findings.extend(breaks::findings(self));
        let input = self.run_input() as f64;
        let matters = |finding: &Finding| {
            let share = finding
                .saving_usd
                .zip(rates.run_usd)
                .map_or(finding.saving_tokens as f64 / input, |(usd, run)| usd / run);
            share >= LEAST_SHARE || finding.kind == FindingKind::MissingTools
        };
        findings.retain(matters);
        if let Some((count, run_usd)) = count.zip(rates.run_usd) {
            findings.extend(policy::finding(self, sources, count, &findings, run_usd)?.filter(matters));
        }
        findings.sort_by(|a, b| {
            b.saving_usd
                .unwrap_or(0.0)
                .total_cmp(&a.saving_usd.unwrap_or(0.0))
                .then(b.saving_tokens.cmp(&a.saving_tokens))
        });
        findings.extend(look_alikes::finding(self, sources)?);
        findings.truncate(MOST_FINDINGS);
        Ok(findings)
    }
}

fn list(names: &[&str]) -> String {
    match names.split_at(NAMES_LISTED.min(names.len())) {
        ([], _) => "a tool".into(),
        (listed, []) => listed.join(", "),
        (listed, more) => format!("{} and {} more", listed.join(", "), more.len()),
    }
}
