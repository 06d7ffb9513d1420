//! Requests, and what takes several crates to say about them.

use std::sync::Arc;

use ctxscope_budget::replay::ReplayOptions;
use ctxscope_cache::Cause;
use ctxscope_core::{Config, ErrorCode, FindingKind, RequestCount};
use ctxscope_engine::{
    Counting, Files, Helpers, Run, count_requests, diff_requests, first_unstable_prefix, lint,
};
use ctxscope_fixtures::{
    BilledLoop, anthropic_request, anthropic_request_with, block_on, byte_tokenizer, byte_tokenizer_config,
    gzip, json_lines, rules, said, session, step, words,
};
use ctxscope_open::HubModel;
use ctxscope_tokenize::TokenizerFiles;
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::open::{file, report, report_of, try_open};

fn count(request: &Value) -> RequestCount {
    block_on(count_requests(file(request.to_string()), &Counting::default())).unwrap().remove(0)
}

#[test]
fn a_packed_file_of_requests_gives_a_count_for_each() {
    let requests = [0, 1].map(anthropic_request);
    let counts = block_on(count_requests(file(gzip(json_lines(&requests))), &Counting::default()));
    assert_eq!(counts.unwrap(), requests.each_ref().map(count));
}

#[test]
fn what_is_no_request_is_not_counted() {
    for input in ["{}", r#"{"messages":"hi"}"#, "[1,2]", "{", &session().to_string()] {
        let error = block_on(count_requests(file(input), &Counting::default())).unwrap_err();
        assert_eq!(error.code, ErrorCode::UnknownFormat, "{error}");
    }
}

#[test]
fn a_diff_takes_two_or_more_files_of_one_request_each() {
    let one = anthropic_request(0).to_string();
    let refusal =
        |files: &[_]| block_on(diff_requests(files, &Counting::default(), false)).unwrap_err().message;
    assert_eq!(refusal(&[file(&one)]), "Expected two or more requests, but got 1.");
    assert_eq!(refusal(&[file(&one), file(one.repeat(2))]), "log holds 2 requests, not one.");
}

#[test]
fn the_first_request_that_breaks_the_cache_is_named() {
    let unstable = |requests: [Value; 3]| {
        let files = requests.map(|request| file(request.to_string()));
        block_on(first_unstable_prefix(&files, &Counting::default())).unwrap()
    };
    let mut requests = [0, 1, 2].map(anthropic_request);
    assert!(unstable(requests.clone()).is_none());
    requests[2]["tools"] = json!([]);
    let found = unstable(requests).unwrap();
    assert_eq!(found.index, 2);
    assert!(found.message.contains("A tool was removed at tools[0]"), "{}", found.message);
}

#[test]
fn lint_looks_at_a_request_that_failed_and_takes_an_agents_log_too() {
    let kinds = |log: String| {
        let findings = block_on(lint(Files(vec![file(log)]), &Counting::default())).unwrap();
        Vec::from_iter(findings.iter().map(|finding| finding.kind))
    };
    let failed =
        json!({ "request": anthropic_request_with(2, None), "response": { "status_code": 400, "body": {} } });
    assert_eq!(kinds(failed.to_string()), [FindingKind::NoBreakpoint]);
    assert_eq!(kinds(session().to_string()), []);
}

fn with_byte_tokenizer(config: Value) -> Counting {
    let files = TokenizerFiles {
        tokenizer: byte_tokenizer().to_string(),
        config: Some(byte_tokenizer_config().to_string()),
        template: None,
    };
    let model = HubModel::new(&files, "2027-01-02T03:04:05").unwrap();
    Counting { model: None, open: Some(Arc::new(model)), config: Config::parse(&config.to_string()).unwrap() }
}

#[test]
fn each_kind_of_cache_serves_its_own_share_of_a_common_prefix() {
    let rules = rules();
    let ask = |model: &str, question: &str| {
        let messages = [said("system", rules.repeat(2)), said("user", format!("{rules} {question}"))];
        json!({ "model": model, "messages": messages })
    };
    let reads = |model: &str, counting: Counting| {
        let log = json_lines(&["A?", "B!", "C."].map(|question| ask(model, question)));
        let run = block_on(Run::open(Files(vec![file(log)]), &counting)).unwrap();
        Vec::from_iter(report_of(&run).calls.into_iter().map(|call| call.cache.unwrap().read_tokens as i64))
    };
    let counted = count(&ask("gpt-4o", "A?"));
    let in_steps = reads("gpt-4o", Counting::default())[1];
    assert!(in_steps % 128 == 0 && counted.total - in_steps < 150, "{in_steps}");
    assert_eq!(reads("gpt-5.6-sol", Counting::default()), [0, 0, 0]);
    assert_eq!(reads("deepseek-v4-pro", Counting::default()), [0, 0, counted.buckets.system]);
    let shared = format!("system:{rules}{rules}$user:{rules} ").len() as i64;
    assert_eq!(reads("local", with_byte_tokenizer(json!({})))[1], shared - shared % 16);
    assert_eq!(reads("local", with_byte_tokenizer(json!({ "cache": "llama.cpp" })))[1], shared);

    let usage = json!({ "prompt_tokens": counted.total, "prompt_tokens_details": { "cached_tokens": 0 } });
    let unserved = json!({ "request": ask("gpt-4o", "A?"), "usage": usage });
    let calls = report(json_lines([&unserved, &unserved])).calls;
    assert_eq!(
        Vec::from_iter(calls.into_iter().map(|call| call.cache.unwrap().cause)),
        [Cause::Start, Cause::Routing]
    );
}

#[test]
fn the_policy_that_replay_favours_is_named_with_no_more_than_its_saving() {
    let search =
        |index: u64| step("Grep", json!({ "pattern": format!("p{index}") }), words(index + 1, 1_200));
    let log = BilledLoop::default()
        .log(&Vec::from_iter((0..90).map(search)), |request| count(request).total as u64);
    let run = try_open(log).unwrap();
    let finding =
        report_of(&run).findings.into_iter().find(|it| it.kind == FindingKind::CheaperPolicy).unwrap();
    let advice = Regex::new(r#"budget: (\d+), policy: "(.*)""#).unwrap().captures(&finding.fix).unwrap();
    let options = json!({
        "budget": advice[1].parse::<u64>().unwrap(),
        "policies": ["as-recorded", &advice[2]],
    });
    let replay = block_on(run.replay(&ReplayOptions::parse(&options).unwrap(), Helpers::default())).unwrap();
    let [recorded, best] = [0, 1].map(|row| replay.policies[row].cost_usd.unwrap());
    assert!((finding.saving_usd.unwrap() - (recorded - best)).abs() < 1e-9);
}
