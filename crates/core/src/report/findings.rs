//! Things in a run or a request that are worth changing.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{CallRef, ToolReport, ToolStatus, ToolsReport, thousands};
use crate::cache::Advice;

const NAMES_LISTED: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum FindingKind {
    UnusedTools,
    MissingTools,
    /// Other breakpoints or another lifetime would have been cheaper.
    CheaperCaching,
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
    pub(crate) fn severity(self) -> Severity {
        use FindingKind::*;
        match self {
            UnusedTools | MissingTools | CheaperCaching | VolatileText | NoBreakpoint | UnderMinimum => {
                Severity::Warning
            }
            MisplacedBreakpoint | TooManyBreakpoints | TtlOrder | InvalidDeferral | BrokenPair => {
                Severity::Error
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Finding {
    pub kind: FindingKind,
    pub severity: Severity,
    /// In a log of several requests, the first that has it.
    pub call: Option<CallRef>,
    /// In the request; null for a finding about a whole run.
    pub path: Option<String>,
    pub reason: String,
    pub fix: String,
}

impl Finding {
    fn about_run(kind: FindingKind, reason: String, fix: &str) -> Self {
        Self { kind, severity: kind.severity(), call: None, path: None, reason, fix: fix.to_owned() }
    }

    pub(crate) fn of_advice(advice: &Advice) -> Option<Self> {
        let (sent, best) = (&advice.plans[0], &advice.plans[advice.best]);
        let share = advice.saving_usd / sent.input_usd * 100.0;
        let reason =
            format!("In simulation, other cache settings cut the cost of input by about {share:.0}%.");
        (advice.best > 0).then(|| {
            Self::about_run(
                FindingKind::CheaperCaching,
                reason,
                &format!("Use: {}.", best.plan.to_lowercase()),
            )
        })
    }
}

pub(super) fn about_tools(report: &ToolsReport) -> Vec<Finding> {
    let concerned = |status| {
        let tools: Vec<&ToolReport> = report
            .tools
            .iter()
            .filter(|tool| tool.status == status && tool.cost.carried_tokens > 0)
            .collect();
        (!tools.is_empty())
            .then(|| (list(&tools), thousands(tools.iter().map(|tool| tool.cost.carried_tokens).sum())))
    };
    // In a log without a single tool call, such as one request, nothing shows that a tool goes unused.
    let any_used = report.tools.iter().any(|tool| tool.cost.uses > 0);
    let unused = concerned(ToolStatus::NeverUsed).filter(|_| any_used).map(|(names, tokens)| {
        let reason =
            format!("Never used: {names}. The definitions took about {tokens} input tokens over the run.");
        Finding::about_run(FindingKind::UnusedTools, reason, "Remove or defer them.")
    });
    let missing = concerned(ToolStatus::Missing).map(|(names, tokens)| {
        let reason = format!(
            "Called but not defined: {names}. The attempts took about {tokens} input tokens over the run."
        );
        Finding::about_run(
            FindingKind::MissingTools,
            reason,
            "Look for a tool that the model meant, and name or describe it better.",
        )
    });
    unused.into_iter().chain(missing).collect()
}

fn list(tools: &[&ToolReport]) -> String {
    let names: Vec<&str> = tools.iter().take(NAMES_LISTED).map(|tool| tool.name.as_str()).collect();
    match tools.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
