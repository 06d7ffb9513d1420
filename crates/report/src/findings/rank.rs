//! Gathers the findings, and keeps those that matter most.

use ctxscope_core::source::Sources;
use ctxscope_core::{Finding, FindingKind, Result};

use crate::analysis::Analysis;
use crate::findings::{blocks, look_alikes, policy, rates};

const MOST_FINDINGS: usize = 5;
/// Of the run's cost, or of its input if it has no price.
const LEAST_SHARE: f64 = 0.02;

/// Counts text as the run's model does.
pub type Count<'a> = &'a (dyn Fn(&str) -> Result<usize> + Sync);

impl Analysis<'_> {
    /// What most deserves a change comes first. With `count`, other policies are replayed too.
    pub fn find(&self, sources: &dyn Sources, count: Option<Count>) -> Result<Vec<Finding>> {
        let rates = rates::Rates::new(self);
        let mut findings =
            blocks::Audit { analysis: self, rates: &rates }.findings(&self.tools(&self.carried()));
        findings.extend(ctxscope_cache::of_breaks(self.cache));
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
