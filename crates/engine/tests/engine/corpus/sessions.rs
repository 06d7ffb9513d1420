//! Claude Code's and Codex's logs.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use ctxscope_cache::{Cause, LostTokens};
use ctxscope_fixtures::{corpus, expected_totals};
use ctxscope_report::{CallReport, Report};
use serde_json::json;

use super::reading::{quantile, relative_error};
use crate::open::{open_path, report, report_of};

/// Each by its path, without its sub-agents.
fn reports(corpus: &Path) -> impl Iterator<Item = (String, Report)> {
    expected_totals(corpus).into_iter().map(|(path, _)| {
        let report = report(fs::read(corpus.join(&path)).unwrap());
        (path, report)
    })
}

#[test]
fn totals_equal_the_expected_ones_and_buckets_add_up_to_the_bill_on_every_call() {
    let Some(corpus) = corpus() else { return };
    for (path, expected) in expected_totals(&corpus) {
        let Report { totals, calls, subagents, .. } = report_of(&open_path(&corpus.join(&path)));
        let ours = json!({
            "calls": totals.calls,
            "input_tokens": totals.input_tokens,
            "cache_read_tokens": totals.cache_read_tokens,
            "cache_write_tokens": totals.cache_write_tokens,
            "output_tokens": totals.output_tokens,
            "compactions": totals.compactions,
        });
        for (name, figure) in expected.as_object().unwrap() {
            assert_eq!(&ours[name], figure, "{path}: {name}");
        }
        for call in calls.iter().chain(subagents.iter().flat_map(|subagent| &subagent.calls)) {
            assert_eq!(call.buckets.total(), call.usage.unwrap().input_tokens as i64, "{path}");
        }
    }
}

/// How the growth of our count from call to call compares with the billed growth.
fn growth_errors(calls: &[CallReport]) -> Vec<f64> {
    let billed = |call: &CallReport| call.usage.unwrap().input_tokens as i64;
    let mut latest = BTreeMap::new();
    let mut errors = Vec::new();
    for call in calls {
        if let Some(before) = latest.insert(&call.thread, call)
            && billed(call) != billed(before)
        {
            errors.push(relative_error(call.counted - before.counted, billed(call) - billed(before)));
        }
    }
    errors
}

#[test]
fn counted_growth_follows_billed_growth() {
    let Some(corpus) = corpus() else { return };
    let mut all = Vec::new();
    for (path, report) in reports(&corpus) {
        let errors = growth_errors(&report.calls);
        assert!(errors.len() < 20 || quantile(&errors, 0.5) <= 0.05, "{path}: {}", quantile(&errors, 0.5));
        all.extend(errors);
    }
    assert!(quantile(&all, 0.5) <= 0.01);
}

#[test]
fn under_a_tenth_of_lost_cache_tokens_are_unexplained() {
    let Some(corpus) = corpus() else { return };
    let mut by_format: BTreeMap<String, (i64, i64)> = BTreeMap::new();
    for (_, report) in reports(&corpus) {
        let LostTokens { recorded, observed, inferred, unexplained } =
            report.cache.map(|cache| cache.lost_tokens).unwrap_or_default();
        let (all, without_cause) = by_format.entry(report.format).or_default();
        *all += recorded + observed + inferred + unexplained;
        *without_cause += unexplained;
    }
    assert!(by_format.values().all(|&(all, without_cause)| 10 * without_cause < all), "{by_format:?}");
}

#[test]
fn with_the_providers_reason_hidden_no_inferred_cause_contradicts_it() {
    let Some(corpus) = corpus() else { return };
    let mut checked = 0;
    for path in expected_totals(&corpus).keys() {
        let log = fs::read_to_string(corpus.join(path)).unwrap();
        if !log.contains("cache_miss_reason") {
            continue;
        }
        let breaks =
            |log: &str| report(log).calls.into_iter().map(|call| call.cache.and_then(|cache| cache.broke));
        for (told, untold) in breaks(&log).zip(breaks(&log.replace("cache_miss_reason", "hidden"))) {
            let Some(told) = told.filter(|told| told.recorded_reason.is_some()) else { continue };
            let untold = untold.unwrap();
            assert_eq!(untold.recorded_reason, None);
            let agrees = untold.cause == Cause::ChangedPrefix && [None, told.tier].contains(&untold.tier);
            assert!(agrees || untold.cause == Cause::Unexplained, "{path}");
            checked += 1;
        }
    }
    assert_eq!(checked, 3);
}

#[test]
fn a_subagent_is_found_for_a_session_that_was_resumed_under_a_new_id() {
    let Some(corpus) = corpus() else { return };
    let report = report_of(&open_path(&corpus.join("claude-code/v2.1.32-nested-progress/session.jsonl")));
    assert_eq!(
        Vec::from_iter(report.subagents.iter().map(|subagent| subagent.totals.input_tokens)),
        [53_888]
    );
}
