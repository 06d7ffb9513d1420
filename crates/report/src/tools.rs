//! What each tool and MCP server costs, and whether it was used.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ctxscope_core::{Availability, Coverage, EMPTY, Kind, Outcome};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::analysis::Analysis;
use crate::carried::Carried;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolsReport {
    /// Whether the log holds tool definitions. If not, unused tools cannot be seen.
    pub definitions_logged: bool,
    /// The provider's fixed wording around the definitions, per call, at its largest.
    pub scaffolding_tokens: i64,
    pub scaffolding_carried_tokens: i64,
    /// Costliest first.
    pub tools: Vec<ToolReport>,
    pub servers: Vec<ServerReport>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ToolStatus {
    Used,
    NeverUsed,
    /// The model called it, but there is no such tool.
    Missing,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolCost {
    pub uses: u64,
    /// What the definition adds to each call. Null if the log does not hold it.
    pub definition_tokens: Option<i64>,
    pub definition_carried_tokens: i64,
    /// Its calls and their results, each counted once.
    pub traffic_tokens: i64,
    /// Definition, calls and results, each times the calls that carried it.
    pub carried_tokens: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ToolReport {
    pub name: String,
    /// The MCP server that provides it.
    pub server: Option<String>,
    pub status: ToolStatus,
    pub cost: ToolCost,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ServerReport {
    pub name: String,
    pub tools: u64,
    pub never_used: u64,
    pub cost: ToolCost,
}

#[derive(Default)]
struct Tally {
    cost: ToolCost,
    defined: bool,
    refused: bool,
    is_providers: bool,
}

impl Analysis<'_> {
    pub(super) fn tools(&self, carried: &[Carried]) -> ToolsReport {
        let mut tallies: BTreeMap<&str, Tally> = BTreeMap::new();
        let blocks = || self.transcript.blocks.iter().zip(carried);
        // A response and the next request may spell one call differently. Only the copy that was sent counts.
        let sent_calls =
            blocks().filter(|(block, carried)| block.kind == Kind::ToolCall && carried.calls > 0);
        let sent: FxHashSet<_> = sent_calls.map(|(block, _)| &block.call_id).collect();
        for (block, carried) in blocks() {
            let (Some(name), true) =
                (&block.name, block.call_id.is_some() || matches!(block.kind, Kind::Tool(_)))
            else {
                continue;
            };
            if block.kind == Kind::Tool(Availability::Unlogged) {
                continue;
            }
            let tally = tallies.entry(name).or_default();
            tally.is_providers |= block.is_server_side || block.kind == Kind::Tool(Availability::Provider);
            tally.cost.carried_tokens += carried.carried_tokens;
            if let Kind::Tool(availability) = block.kind {
                tally.defined = true;
                tally.cost.definition_carried_tokens += carried.carried_tokens;
                if availability != Availability::Provider || carried.tokens > 0 {
                    tally.cost.definition_tokens = tally.cost.definition_tokens.max(Some(carried.tokens));
                }
            } else {
                tally.cost.traffic_tokens += carried.tokens;
                tally.cost.uses += u64::from(
                    block.kind == Kind::ToolCall && (carried.calls > 0 || !sent.contains(&block.call_id)),
                );
                tally.refused |= matches!(block.kind, Kind::ToolResult { outcome: Outcome::NoSuchTool, .. });
            }
        }
        let definitions_logged = tallies.values().any(|tally| tally.defined)
            && self
                .transcript
                .calls
                .iter()
                .all(|call| call.coverage != Coverage::History || call.preamble != EMPTY);
        // The provider's own tools are declared under one name and called under another.
        let providers = || tallies.values().filter(|tally| tally.is_providers);
        let is_unmatched = |tally: &Tally| !tally.defined && !tally.refused;
        let names_may_differ = providers().any(|tally| tally.defined) && tallies.values().any(is_unmatched);
        let mut tools: Vec<ToolReport> = tallies
            .into_iter()
            .map(|(name, tally)| ToolReport {
                name: name.to_owned(),
                server: server_of(name).map(str::to_owned),
                status: match tally {
                    Tally { refused: true, .. } => ToolStatus::Missing,
                    Tally { is_providers: true, .. } | Tally { defined: false, .. } if names_may_differ => {
                        ToolStatus::Used
                    }
                    Tally { defined: false, is_providers: false, .. } if definitions_logged => {
                        ToolStatus::Missing
                    }
                    Tally { defined: true, cost: ToolCost { uses: 0, .. }, .. } => ToolStatus::NeverUsed,
                    _ => ToolStatus::Used,
                },
                cost: tally.cost,
            })
            .collect();
        tools.sort_by_key(|tool| Reverse(tool.cost.carried_tokens));
        let scaffolding = self.counts.calls.iter().map(|count| count.scaffolding.tools);
        ToolsReport {
            definitions_logged,
            scaffolding_tokens: scaffolding.clone().max().unwrap_or(0),
            scaffolding_carried_tokens: scaffolding.sum(),
            servers: servers(&tools),
            tools,
        }
    }
}

/// Agents name an MCP server's tools `mcp__<server>__<tool>`.
fn server_of(tool: &str) -> Option<&str> {
    Some(tool.strip_prefix("mcp__")?.split_once("__")?.0)
}

fn servers(tools: &[ToolReport]) -> Vec<ServerReport> {
    let mut by_name: BTreeMap<&str, ServerReport> = BTreeMap::new();
    for tool in tools {
        let Some(name) = &tool.server else { continue };
        let server =
            by_name.entry(name).or_insert_with(|| ServerReport { name: name.clone(), ..Default::default() });
        server.tools += 1;
        server.never_used += u64::from(tool.status == ToolStatus::NeverUsed);
        server.cost.uses += tool.cost.uses;
        if let Some(tokens) = tool.cost.definition_tokens {
            *server.cost.definition_tokens.get_or_insert(0) += tokens;
        }
        server.cost.definition_carried_tokens += tool.cost.definition_carried_tokens;
        server.cost.traffic_tokens += tool.cost.traffic_tokens;
        server.cost.carried_tokens += tool.cost.carried_tokens;
    }
    let mut servers: Vec<ServerReport> = by_name.into_values().collect();
    servers.sort_by_key(|server| Reverse(server.cost.carried_tokens));
    servers
}
