//! How close our counts come to what providers billed.

use std::path::Path;

use ctxscope_core::MeasuredError;
use ctxscope_engine::{Counting, count_requests};
use ctxscope_fixtures::{block_on, corpus};
use serde_json::Value;

use super::reading::{APIS, items, number, quantile, recordings, relative_error, source, string};
use crate::open::file;

/// A third of the recordings, by an FNV-1a hash of their names. No framing rule may be fitted to these.
fn is_held_out(recording: &Value) -> bool {
    let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    source(recording).bytes().fold(0x811c_9dc5, step).is_multiple_of(3)
}

fn billed_input(usage: &Value) -> u64 {
    let parts = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    let whole = usage["prompt_tokens"].as_u64().or(usage["promptTokenCount"].as_u64());
    whole.unwrap_or(parts.iter().map(|part| number(&usage[part])).sum())
}

/// The measured error, and the one that each count states. `names_vertex` says which Gemini requests went to Vertex
/// AI, as their sender would know. Only it reports `trafficType`.
fn errors(corpus: &Path, api: &str, names_vertex: bool) -> (MeasuredError, Vec<MeasuredError>) {
    let (mut errors, mut stated) = (Vec::new(), Vec::new());
    for recording in
        recordings(corpus, api).iter().filter(|it| items(&it["flags"]).is_empty() && is_held_out(it))
    {
        let (model, usage) = (string(&recording["model"]), &recording["usage"]);
        let platform = if names_vertex && usage["trafficType"].is_string() { "vertex_ai/" } else { "" };
        let counting = Counting { model: Some(format!("{platform}{model}")), ..Counting::default() };
        let count =
            block_on(count_requests(file(recording["request"].to_string()), &counting)).unwrap().remove(0);
        if billed_input(usage) > 0 {
            errors.push(relative_error(count.total, billed_input(usage) as i64));
        }
        stated.extend(count.error);
    }
    (MeasuredError { median: quantile(&errors, 0.5), p90: quantile(&errors, 0.9) }, stated)
}

#[test]
fn held_out_requests_are_within_the_targets_given_where_they_were_sent() {
    let Some(corpus) = corpus() else { return };
    for api in APIS {
        let (measured, _) = errors(&corpus, api, true);
        let (median, p90) = if api == "gemini" { (0.03, 0.1) } else { (0.005, 0.03) };
        assert!(measured.median <= median && measured.p90 <= p90, "{api}: {measured:?}");
    }
}

#[test]
fn the_error_that_counts_state_is_the_one_measured_from_the_body_alone() {
    let Some(corpus) = corpus() else { return };
    for api in APIS {
        let (measured, stated) = errors(&corpus, api, false);
        let is_as_measured = |error: &MeasuredError| {
            (error.median - measured.median).abs() <= 0.001 && (error.p90 - measured.p90).abs() <= 0.001
        };
        assert!(!stated.is_empty() && stated.iter().all(is_as_measured), "{api}: {measured:?}");
    }
}
