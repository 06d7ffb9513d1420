//! Logs that hold whole requests.

use std::collections::BTreeMap;
use std::path::Path;

use ctxscope_fixtures::{corpus, json_lines};
use serde_json::{Value, json};

use super::reading::{
    APIS, files_in, items, lines, recordings, relative_error, source, whole, yaml_documents,
};
use crate::open::{open_path, report, report_of};

#[test]
fn they_are_explained_to_within_2_percent_of_each_bill() {
    let Some(corpus) = corpus() else { return };
    for path in files_in(&corpus.join("raw-api/pairs")) {
        let calls = report_of(&open_path(&path)).calls;
        assert_eq!(calls.len(), lines(&path).len(), "{path:?}");
        for call in calls {
            assert!(
                50 * call.buckets.not_in_log.unsigned_abs() <= call.usage.unwrap().input_tokens,
                "{path:?}"
            );
        }
    }
}

fn pair(url: &Value, request: &Value, response: &Value) -> Value {
    json!({ "request": { "url": url, "body": request }, "response": { "body": response } })
}

fn pairs_of_har(path: &Path) -> Vec<Value> {
    let convert = |entry: &Value| {
        let request = &entry["request"];
        let mut pair =
            pair(&request["url"], &request["postData"]["text"], &entry["response"]["content"]["text"]);
        pair["timestamp"] = entry["startedDateTime"].clone();
        pair
    };
    items(&whole(path)["log"]["entries"]).iter().map(convert).collect()
}

fn pairs_of_cassette(path: &Path) -> Vec<Value> {
    let mut pairs = Vec::new();
    for document in yaml_documents(path) {
        match document["interactions"].as_array() {
            Some(interactions) => pairs.extend(interactions.iter().map(|it| {
                pair(&it["request"]["uri"], &it["request"]["parsed_body"], &it["response"]["parsed_body"])
            })),
            None => pairs.push(pair(
                &document["when"]["path"],
                &document["when"]["body"],
                &document["then"]["body"],
            )),
        }
    }
    pairs
}

/// The billed requests by the file that they were taken from, where nothing in it was flagged as unusual.
fn recorded_logs(corpus: &Path) -> Vec<Vec<Value>> {
    let mut logs: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for recording in APIS.iter().flat_map(|api| recordings(corpus, api)) {
        let call = ["request", "usage", "model", "flags"].map(|field| (field, recording[field].clone()));
        logs.entry(source(&recording).into()).or_default().push(Value::from_iter(call));
    }
    let is_plain = |call: &Value| items(&call["flags"]).iter().all(|flag| flag == "scrubbed_by_source");
    logs.into_values().filter(|calls| calls.iter().all(is_plain)).collect()
}

#[test]
fn predicted_cache_reads_agree_with_anthropics_bills_wherever_the_writer_is_in_the_log() {
    let Some(corpus) = corpus() else { return };
    let mut logs = recorded_logs(&corpus);
    logs.extend(files_in(&corpus.join("raw-api/har")).iter().map(|path| pairs_of_har(path)));
    logs.extend(files_in(&corpus.join("raw-api/cassettes")).iter().map(|path| pairs_of_cassette(path)));
    let mut hits = 0;
    for log in logs {
        let mut longest_sent = 0;
        for call in report(json_lines(&log)).calls {
            let Some(usage) = call.usage.filter(|usage| usage.input_tokens >= 1024) else { continue };
            let cache = call.cache.unwrap();
            let (billed, predicted) = (cache.read_tokens, cache.predicted_read_tokens.unwrap_or(0));
            let is_warm_from_outside = billed > longest_sent;
            longest_sent = longest_sent.max(usage.input_tokens);
            if is_warm_from_outside || !call.model.is_some_and(|model| model.contains("claude")) {
                continue;
            }
            assert_eq!(predicted > 0, billed > 0, "{predicted} against {billed}");
            if billed > 0 {
                assert!(
                    relative_error(predicted as i64, billed as i64) <= 0.02,
                    "{predicted} against {billed}"
                );
                hits += 1;
            }
        }
    }
    assert!(hits > 0);
}
