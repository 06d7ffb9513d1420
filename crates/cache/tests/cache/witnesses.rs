//! Verdicts on calls that have a bill.

use ctxscope_cache::{Cause, ChangeKind, Evidence};
use ctxscope_core::cache_rules::Tier;
use ctxscope_fixtures::{ClaudeLog, anthropic_request, cached_loop, push, text, tool_result, tool_use};
use serde_json::{Value, json};

use crate::inspect::{count, explain};

/// What the loop's call at this index would write to an empty cache.
fn cacheable(index: usize) -> u64 {
    count(&anthropic_request(index)).total() as u64 - 3
}

#[test]
fn a_break_is_priced_at_the_write_rate_less_the_read_rate() {
    let add_tool = |request: &mut Value, index| {
        if index == 1 {
            push(&mut request["tools"], json!({ "name": "extra", "input_schema": { "type": "object" } }));
        }
    };
    let explained = explain(cached_loop(2, add_tool, |index| Some((0, cacheable(0) + 110 * index as u64))));
    let broke = explained.second_calls_break();
    assert_eq!(
        (broke.tier, broke.kind, broke.path.as_deref(), broke.evidence),
        (Some(Tier::Tools), Some(ChangeKind::ToolAdded), Some("tools[1]"), Evidence::Observed)
    );
    assert!(broke.lost_tokens.abs_diff(count(&anthropic_request(0)).total()) < 10);

    let (run, lost_usd) = (&explained.run, broke.lost_usd.unwrap());
    let paid_usd = run.cost_usd(0).unwrap() + run.cost_usd(1).unwrap();
    let input = run.window(0).tokens + run.window(1).tokens;
    for (ours, expected) in [
        (lost_usd, broke.lost_tokens as f64 * (3.75 - 0.3) / 1e6),
        (explained.summary.ideal_usd.unwrap(), paid_usd - lost_usd),
        (explained.summary.uncached_usd.unwrap(), input as f64 * 3.0 / 1e6),
    ] {
        assert!((ours - expected).abs() < 1e-9, "{ours} against {expected}");
    }
}

#[test]
fn a_miss_that_the_requests_do_not_explain_is_a_disagreement_even_if_the_provider_gives_a_reason() {
    let log = cached_loop(2, |_, _| {}, |index| Some((0, cacheable(index))));
    let missed = explain(&log).calls.remove(1);
    assert_eq!(missed.cause, Cause::Unexplained);
    let disagreement = missed.disagreement.unwrap();
    assert!(
        disagreement.contains("allow a read of about ") && disagreement.contains(" yet 0 was billed"),
        "{disagreement}"
    );

    let reason = r#""response":{"diagnostics":{"cache_miss_reason":{"type":"system_changed"}},"#;
    let told = explain(log.replace(r#""response":{"#, reason));
    let broke = told.second_calls_break();
    assert_eq!((broke.evidence, broke.tier), (Evidence::Recorded, Some(Tier::System)));
    assert_eq!(told.calls[1].disagreement, Some(disagreement));
}

#[test]
fn a_read_that_the_requests_do_not_allow_is_a_disagreement_and_no_break() {
    let edit = |request: &mut Value, index| {
        let system = &mut request["system"][0]["text"];
        *system = format!("{}{index}", system.as_str().unwrap()).into();
    };
    let bills = [(0, cacheable(0)), (cacheable(0), cacheable(1) - cacheable(0))];
    let warm = explain(cached_loop(2, edit, |index| Some(bills[index]))).calls.remove(1);
    assert_eq!(warm.broke, None);
    assert!(warm.disagreement.unwrap().contains("not in it may have written"));
}

/// Of two calls that each write all of their prompt. The second's is larger by `growth`, and `edit` changes the
/// records from the tool's result on.
fn inferred(growth: i64, edit: impl Fn(&mut [Value])) -> (Cause, Evidence, Option<Tier>) {
    let billed = |tokens: i64| json!({ "usage": { "input_tokens": 3, "cache_creation_input_tokens": tokens, "output_tokens": 9 } });
    let mut log = ClaudeLog::default();
    log.user("go");
    log.assistant_with([tool_use("a", "ToolSearch", json!({}))], 0, billed(30_000));
    log.user([tool_result("a", "ok")]);
    log.assistant_with([text("done")], 0, billed(30_000 + growth));
    edit(&mut log.records[2..]);
    let explained = explain(log);
    let broke = explained.second_calls_break();
    (broke.cause, broke.evidence, broke.tier)
}

#[test]
fn in_an_agents_log_a_cause_is_inferred_only_from_evidence() {
    assert_eq!(inferred(60, |_| {}), (Cause::Unexplained, Evidence::None, None));
    assert_eq!(
        inferred(60, |records| records[0]["timestamp"] = "2026-06-01T00:06:00Z".into()),
        (Cause::Expired, Evidence::Inferred, None)
    );
    assert_eq!(
        inferred(60, |records| records[1]["message"]["model"] = "claude-sonnet-4-6".into()),
        (Cause::ChangedPrefix, Evidence::Recorded, Some(Tier::Model))
    );
    let loaded = json!([{ "type": "tool_reference", "tool_name": "Fetch" }]);
    assert_eq!(
        inferred(900, |records| records[0]["message"]["content"][0]["content"] = loaded.clone()),
        (Cause::ChangedPrefix, Evidence::Inferred, Some(Tier::Tools))
    );
    assert_eq!(inferred(-900, |_| {}), (Cause::ChangedPrefix, Evidence::Inferred, None));
}
