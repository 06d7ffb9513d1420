use ctxscope_core::FindingKind;
use ctxscope_fixtures::{SECRET, said, wire_log};
use ctxscope_report::ToolStatus::{Missing, NeverUsed, Used};
use serde_json::json;

use crate::examine::report;

#[test]
fn tools_and_servers_are_sized_and_unused_and_missing_ones_are_named() {
    let report = report(wire_log());
    let (tools, servers) = (&report.tools.tools, &report.tools.servers);
    let mut uses = Vec::from_iter(tools.iter().map(|tool| (&*tool.name, tool.status, tool.cost.uses)));
    uses.sort_by_key(|&(name, ..)| name);
    assert_eq!(
        uses,
        [
            ("mcp__crm__find", NeverUsed, 0),
            ("mcp__crm__update", NeverUsed, 0),
            ("read_log", Missing, 1),
            ("search", Used, 1),
        ]
    );
    assert_eq!(
        Vec::from_iter(servers.iter().map(|it| (&*it.name, it.tools, it.never_used))),
        [("crm", 2, 2)]
    );
    let definitions: i64 = tools.iter().filter_map(|tool| tool.cost.definition_tokens).sum();
    assert_eq!(definitions + report.tools.scaffolding_tokens, report.calls[0].buckets.tools);
    let findings = Vec::from_iter(report.findings.iter().map(|finding| finding.kind));
    assert_eq!(findings, [FindingKind::UnusedTools, FindingKind::MissingTools]);
    assert!(!json!(report).to_string().contains(SECRET));
}

#[test]
fn the_providers_own_tools_are_not_reported_as_missing_or_unused() {
    let input =
        json!([said("user", "hi"), { "type": "web_search_call", "id": "w", "action": { "query": "q" } }]);
    let report =
        report(json!({ "model": "gpt-5", "tools": [{ "type": "web_search_preview" }], "input": input }));
    assert_eq!(Vec::from_iter(report.tools.tools.iter().map(|tool| tool.status)), [Used, Used]);
}
