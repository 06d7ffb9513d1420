//! `fit` and `policies`.

use ctxscope_fixtures::conversations::Format::{Anthropic, Chat, Responses};
use ctxscope_fixtures::conversations::RandomRun;
use ctxscope_fixtures::{byte_tokenizer_files, merged, shared};
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::program::{Ended, Folder, assert_matches, column, pipe, run};

#[test]
fn it_fits_remembers_its_edits_and_exits_with_1_if_it_cannot() {
    let from_windows = format!("\u{feff}{:#}", Anthropic.tool_loop("Read", 20)).replace('\n', "\r\n");
    let folder = Folder::with([("in.json", from_windows)]);
    let fit = |rest: &str| folder.run(&format!("fit in.json --state state.json --budget {rest}"));
    let (first, second) = (fit("4k --json").json(), fit("4k --json").json());
    assert!(first["after"].as_i64() <= Some(4_000) && first["before"].as_i64() > Some(4_000));
    assert_eq!([&first["edits"][0]["isNew"], &second["edits"][0]["isNew"]], [true, false]);
    assert_eq!([&second["request"], &fit("4k --out -").json()], [&first["request"]; 2]);
    assert_matches(&fit("4k --out out.json").text(), r"~[\d,]+ → ~[\d,]+ tokens");
    assert_eq!(serde_json::from_str::<Value>(&folder.read("out.json")).unwrap(), first["request"]);

    let (state, refused) = (folder.read("state.json"), fit("100 --json"));
    assert_eq!((refused.status, &*refused.stdout), (Some(1), ""));
    assert_matches(&refused.stderr, "tool definitions");
    assert_eq!(folder.read("state.json"), state);
    fit("lots").assert_refused("lots");
}

#[test]
fn the_text_of_a_fit() {
    let request = Anthropic.tool_loop("Read", 20);
    assert_snapshot!("edited", pipe(&request, "fit - --budget 2k").text());
    assert_snapshot!("unchanged", pipe(&request, "fit -").text());
    assert_snapshot!("left_to_provider", pipe(&request, "fit - --budget 4k --policy provider-clear").text());
    assert_snapshot!("refused", pipe(&request, "fit - --budget 500").stderr);
}

#[test]
fn a_history_that_the_server_holds_exits_with_1() {
    let request = merged(&Responses.tool_loop("Read", 1), json!({"previous_response_id": "resp_1"}));
    assert_eq!(pipe(request, "fit -").status, Some(1));
}

#[test]
fn json_is_one_line_and_keeps_the_requests_numbers() {
    let request =
        format!("{:#}", Chat.tool_loop("Read", 20)).replacen('{', "{\"seed\":12345678901234567890123,", 1);
    let output = pipe(request, "fit - --budget 2k --json").text();
    assert!(output.starts_with(r#"{"request":{"seed":12345678901234567890123,"#), "{output:.80}");
    assert_eq!(output.lines().count(), 1);
}

#[test]
fn each_option_reaches_the_window() {
    let folder = Folder::with([("snip.json", r#"{"use": "snip"}"#), ("slots.json", r#"{"total": 3000}"#)]);
    let request = Chat.tool_loop("lookup", 20);
    let fit = |options: &str| folder.pipe(&request, &format!("fit - --json {options}")).json();
    let results_kept = |options: &str| {
        let sent = column(&fit(options)["request"]["messages"], "content");
        let steps = 0..20;
        steps.filter(|step| sent.contains(&request["messages"][3 + 2 * step]["content"])).collect::<Vec<_>>()
    };
    assert_eq!(fit("--budget slots.json")["budget"], 3_000);
    assert_eq!(fit(r#"--budget {"total":2500}"#)["budget"], 2_500);
    for policy in ["snip.json", r#"{"use":"snip"}"#, "full,sliding-window", "full --policy sliding-window"] {
        assert_eq!(
            column(&fit(&format!("--budget 3k --policy {policy}"))["edits"], "action"),
            ["snip"],
            "{policy}"
        );
    }
    assert!(!results_kept("--budget 3k").contains(&14));
    assert_eq!(results_kept("--budget 3k --keep-steps 6"), [14, 15, 16, 17, 18, 19]);
    let line_of_fifth = request["messages"][11]["content"].as_str().unwrap().lines().next().unwrap();
    assert_eq!(results_kept(&format!("--budget 3k --pin '{line_of_fifth}'"))[0], 4);
    assert_matches(
        &fit("--budget 4k --policy stub-results --repeatable other,lookup").to_string(),
        "Call lookup again",
    );
    assert_matches(
        &fit("--budget 4k --policy stub-results --fetch-tool fetch_stored --state s.json").to_string(),
        "call fetch_stored",
    );
    assert_matches(&folder.read("s.json"), r#""stored":\{"\w{16}":"#);
}

/// Each fitted request is counted again, by the model's own template.
fn assert_exact(tokenizer: &std::path::Path, budgets: [i64; 2]) {
    let folder = Folder::with([("in.json", Chat.conversation(RandomRun::new(6).take(30)).to_string())]);
    let json = |line: &str| Ended::from(folder.ctxscope(line).arg(tokenizer).output().unwrap()).json();
    for budget in budgets {
        let fitted = json(&format!(
            "fit in.json --budget {budget} --policy sliding-window --out out.json --json --tokenizer"
        ));
        let after = fitted["after"].as_i64().unwrap();
        assert!(after <= budget && fitted["before"].as_i64() > Some(budget));
        assert_eq!(json("count out.json --json --tokenizer")["total"], after);
        assert_eq!(fitted["basis"], "exact");
    }
}

#[test]
fn with_an_open_models_tokenizer_the_fitted_size_is_exact() {
    assert_exact(&Folder::with(byte_tokenizer_files()).path(""), [9_000, 15_000]);
}

#[test]
fn with_qwens_tokenizer_the_fitted_size_is_exact() {
    let Some(tokenizer) = shared("reference/qwen2.5-tokenizer") else { return };
    assert_exact(&tokenizer, [2_500, 4_000]);
}

#[test]
fn the_presets_are_listed_and_their_json_is_a_policy() {
    assert_snapshot!("policies", run("policies").text());
    let folder = Folder::with([("own.json", run("policies --json").json()["compaction"].to_string())]);
    let fit = |policy| {
        folder.pipe(Chat.tool_loop("Read", 20), &format!("fit - --budget 3k --out - --policy {policy}"))
    };
    assert_eq!(fit("own.json").text(), fit("compaction").text());
}
