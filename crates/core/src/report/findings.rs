//! Things in a run that are worth changing.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{ToolReport, ToolStatus, ToolsReport, thousands};

const NAMES_LISTED: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum FindingKind {
    UnusedTools,
    MissingTools,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub kind: FindingKind,
    pub message: String,
    /// The input that it accounts for over the run.
    pub carried_tokens: i64,
}

pub(super) fn about_tools(report: &ToolsReport) -> Vec<Finding> {
    let finding = |kind, status, words: fn(String, String) -> String| {
        let concerned = report.tools.iter().filter(|tool| tool.status == status);
        let tools: Vec<&ToolReport> = concerned.filter(|tool| tool.cost.carried_tokens > 0).collect();
        let carried_tokens = tools.iter().map(|tool| tool.cost.carried_tokens).sum();
        (!tools.is_empty()).then(|| Finding {
            kind,
            message: words(list(&tools), thousands(carried_tokens)),
            carried_tokens,
        })
    };
    // In a log without a single tool call, such as one request, nothing shows that a tool goes unused.
    let any_used = report.tools.iter().any(|tool| tool.cost.uses > 0);
    let unused = finding(FindingKind::UnusedTools, ToolStatus::NeverUsed, |names, tokens| {
        format!("Never used: {names}. The definitions took about {tokens} input tokens over the run.")
    });
    let missing = finding(FindingKind::MissingTools, ToolStatus::Missing, |names, tokens| {
        format!(
            "Called but not defined: {names}. The attempts took about {tokens} input tokens over the run."
        )
    });
    unused.filter(|_| any_used).into_iter().chain(missing).collect()
}

fn list(tools: &[&ToolReport]) -> String {
    let names: Vec<&str> = tools.iter().take(NAMES_LISTED).map(|tool| tool.name.as_str()).collect();
    match tools.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
