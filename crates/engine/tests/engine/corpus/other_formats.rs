//! Each of the corpus's other formats, against a reading of its usage that shares nothing with the importers.

use std::collections::BTreeMap;
use std::path::Path;

use ctxscope_fixtures::{corpus, merged};
use regex_lite::Regex;
use serde_json::{Value, json};

use super::reading::{files_in, items, lines, number, string, whole, yaml_documents};
use crate::local_disk::find_runs;
use crate::open::{assert_buckets_add_up, open_files, report_of};
use crate::totals::assert_same_totals;

/// Input, cache read and output.
type Bill = [u64; 3];

const UNBILLED: Bill = [0; 3];

/// Each figure is the sum of the numbers at some JSON pointers.
fn bill(usage: &Value, figures: [&[&str]; 3]) -> Bill {
    figures.map(|pointers| pointers.iter().filter_map(|pointer| usage.pointer(pointer)).map(number).sum())
}

/// Every object and array in a value, itself included.
fn everything(value: &Value) -> Vec<&Value> {
    let inner: Vec<&Value> = match value {
        Value::Object(fields) => fields.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => return Vec::new(),
    };
    [value].into_iter().chain(inner.into_iter().flat_map(everything)).collect()
}

fn replies<'a>(messages: impl IntoIterator<Item = &'a Value>) -> impl Iterator<Item = &'a Value> {
    messages.into_iter().filter(|message| message["role"] == "assistant")
}

fn matches(pattern: &str, text: &Value) -> bool {
    Regex::new(pattern).unwrap().is_match(string(text))
}

fn bill_of_response(response: &Value) -> Bill {
    if let Some(usage) = response.get("usageMetadata") {
        let output = ["/candidatesTokenCount", "/thoughtsTokenCount"];
        return bill(usage, [&["/promptTokenCount"], &["/cachedContentTokenCount"], &output]);
    }
    let usage = &response["usage"];
    if number(&usage["prompt_tokens"]) > 0 {
        return bill(
            usage,
            [&["/prompt_tokens"], &["/prompt_tokens_details/cached_tokens"], &["/completion_tokens"]],
        );
    }
    let input = ["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"];
    bill(
        usage,
        [&input, &["/cache_read_input_tokens", "/input_tokens_details/cached_tokens"], &["/output_tokens"]],
    )
}

/// Of a response that may have been streamed.
fn bill_of_body(body: &str) -> Bill {
    let events: Vec<&str> = if body.starts_with('{') {
        vec![body]
    } else {
        body.lines().filter_map(|line| line.strip_prefix("data: ")).collect()
    };
    let mut usage = json!({});
    for event in events {
        let event: Value = serde_json::from_str(event).unwrap();
        for holder in everything(&event).into_iter().filter(|holder| holder["usage"].is_object()) {
            usage = merged(&usage, holder["usage"].clone());
        }
    }
    bill_of_response(&json!({ "usage": usage }))
}

fn bill_of_span(span: &Value) -> Bill {
    let attributes: Vec<(&str, &Value)> = match &span["attributes"] {
        Value::Object(fields) => fields.iter().map(|(key, value)| (&**key, value)).collect(),
        list => {
            let typed = items(list).iter().map(|it| (string(&it["key"]), it["value"].as_object().unwrap()));
            typed.filter_map(|(key, value)| Some((key, value.values().next()?))).collect()
        }
    };
    [r"usage\.input_tokens$|count\.prompt$", "cache_read", r"usage\.output_tokens$|count\.completion$"].map(
        |name| {
            let name = Regex::new(name).unwrap();
            attributes.iter().find(|(key, _)| name.is_match(key)).map_or(0, |(_, value)| number(value))
        },
    )
}

fn bills_of_gemini_cli(path: &Path) -> Vec<Bill> {
    let log = if path.extension().unwrap() == "jsonl" { lines(path).into() } else { whole(path) };
    let by_id = everything(&log).into_iter().filter(|record| record["type"] == "gemini").map(|reply| {
        (string(&reply["id"]), bill(&reply["tokens"], [&["/input"], &["/cached"], &["/output", "/thoughts"]]))
    });
    BTreeMap::from_iter(by_id).into_values().collect()
}

fn bills_of_cassette(path: &Path) -> Vec<Bill> {
    let mut bodies = Vec::new();
    for document in yaml_documents(path) {
        match document["interactions"].as_array() {
            Some(interactions) => {
                bodies.extend(interactions.iter().map(|it| it["response"]["parsed_body"].clone()))
            }
            None => bodies.push(serde_json::from_str(string(&document["then"]["body"])).unwrap()),
        }
    }
    let is_billed = |body: &&Value| body["usage"].is_object() || body["usageMetadata"].is_object();
    bodies.iter().filter(is_billed).map(bill_of_response).collect()
}

/// Each call's, by the name of the file's folder.
fn bills(path: &Path) -> Vec<Bill> {
    match path.parent().unwrap().file_name().unwrap().to_str().unwrap() {
        "atif" => items(&whole(path)["steps"])
            .iter()
            .filter(|step| step["metrics"].is_object())
            .map(|step| bill(&step["metrics"], [&["/prompt_tokens"], &[], &["/completion_tokens"]]))
            .collect(),
        "cassettes" => bills_of_cassette(path),
        "cline" => replies(items(&whole(path)["messages"]))
            .map(|reply| {
                bill(&reply["metrics"], [&["/inputTokens"], &["/cacheReadTokens"], &["/outputTokens"]])
            })
            .collect(),
        "gemini-cli" => bills_of_gemini_cli(path),
        "har" => items(&whole(path)["log"]["entries"])
            .iter()
            .filter(|entry| matches("messages|completions|responses", &entry["request"]["url"]))
            .map(|entry| bill_of_body(string(&entry["response"]["content"]["text"])))
            .collect(),
        "langfuse" => items(&whole(path)["observations"])
            .iter()
            .filter(|observation| matches("ChatOpenAI|doGenerate", &observation["name"]))
            .map(|it| bill(&it["usageDetails"], [&["/input"], &["/input_cache_read"], &["/output"]]))
            .collect(),
        "mini-swe-agent" => replies(items(&whole(path))).map(|_| UNBILLED).collect(),
        "opencode" => {
            let input = ["/input", "/cache/read", "/cache/write"];
            replies(items(&whole(path)["messages"]).iter().map(|message| &message["info"]))
                .map(|reply| bill(&reply["tokens"], [&input, &["/cache/read"], &["/output", "/reasoning"]]))
                .collect()
        }
        "openhands" => items(&whole(path))
            .iter()
            .filter(|event| event["kind"] == "ActionEvent" || event["source"] == "agent")
            .map(|_| UNBILLED)
            .collect(),
        "openhands-completions" => vec![bill_of_response(&whole(path)["response"])],
        "otel" => {
            let call = Regex::new(r"^(openai\.chat|ChatCompletion|ai\..*\.do(Generate|Stream))$").unwrap();
            let is_call = |span: &&Value| call.is_match(string(&span["name"]));
            everything(&whole(path)).into_iter().filter(is_call).map(bill_of_span).collect()
        }
        "pairs" => lines(path).iter().map(|pair| bill_of_response(&pair["response"]["body"])).collect(),
        "pi" => {
            let input = ["/input", "/cacheRead", "/cacheWrite"];
            replies(lines(path).iter().map(|line| &line["message"]))
                .map(|reply| bill(&reply["usage"], [&input, &["/cacheRead"], &["/output"]]))
                .collect()
        }
        "raw-api" => lines(path)
            .iter()
            .flat_map(|pair| items(&pair["response"]["ws_events"]))
            .filter(|event| event["type"] == "response.completed")
            .map(|event| bill_of_response(&event["response"]))
            .collect(),
        "sharegpt" => everything(&whole(path))
            .iter()
            .filter(|turn| turn["from"] == "gpt" || turn["from"] == "function_call")
            .map(|_| UNBILLED)
            .collect(),
        "swe-agent" => {
            let trajectory = whole(path);
            let mut bills = vec![UNBILLED; replies(items(&trajectory["history"])).count()];
            bills[0] =
                bill(&trajectory["info"]["model_stats"], [&["/tokens_sent"], &[], &["/tokens_received"]]);
            bills
        }
        "tau-bench" => replies(items(&whole(path)).iter().flat_map(|task| items(&task["traj"])))
            .map(|_| UNBILLED)
            .collect(),
        folder => panic!("there is no reading for {folder}"),
    }
}

#[test]
fn every_file_opens_with_the_totals_that_it_records() {
    let Some(corpus) = corpus() else { return };
    let mut paths = files_in(&corpus);
    let tested_elsewhere =
        ["claude-code", "codex", "ground-truth", "LICENSES"].map(|folder| corpus.join(folder));
    paths.retain(|path| {
        path.parent() != Some(&corpus)
            && path.extension().is_some()
            && !tested_elsewhere.iter().any(|folder| path.starts_with(folder))
    });
    assert!(paths.len() >= 30);
    for path in paths {
        let name = path.strip_prefix(&corpus).unwrap().to_str().unwrap();
        let files = find_runs(&path, None).unwrap().only_run(name).unwrap();
        let (bills, report) = (bills(&path), report_of(&open_files(files.clone())));
        let totals = report.totals;
        let expected: Bill = [0, 1, 2].map(|place| bills.iter().map(|bill| bill[place]).sum());
        assert_eq!([totals.input_tokens, totals.cache_read_tokens, totals.output_tokens], expected, "{name}");
        assert_eq!((totals.calls, &report.skipped), (bills.len() as u64, &vec![]), "{name}");
        assert!(report.calls.iter().all(|call| call.counted > 0), "{name}");
        assert_buckets_add_up(&report, name);
        assert_same_totals(files, &report, name);

        // A trace has the whole prompt, so little of its bill is left over. One schema is on a span that no link leads to.
        if name.starts_with("langfuse") || name.starts_with("otel") {
            let short = report
                .calls
                .iter()
                .filter(|call| call.counted as f64 <= 0.7 * call.usage.unwrap().input_tokens as f64);
            assert_eq!(short.count(), usize::from(name.contains("vercel-ai-sdk-spans")), "{name}");
        }
    }
}
