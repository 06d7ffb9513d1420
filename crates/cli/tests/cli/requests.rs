//! `count`, `diff` and `lint`.

use std::sync::Arc;
use std::thread;

use ctxscope_fixtures::conversations::Format::Chat;
use ctxscope_fixtures::{
    anthropic_request, byte_tokenizer_files, cached_loop, json_lines, merged, parse_lines, remove,
};
use insta::assert_snapshot;
use serde_json::{Value, json};
use tiny_http::{Response, Server};

use crate::program::{Ended, Folder, assert_matches, column, pipe};
use crate::report::stable_loop;

fn greeting(model: &str) -> Value {
    json!({"model": model, "messages": [{"role": "user", "content": "hi"}]})
}

#[test]
fn count_prints_a_line_for_each_request_and_model_overrides_the_bodys() {
    let requests = json_lines(&["gpt-4o", "claude-opus-4-7"].map(greeting));
    let totals = |line| column(&parse_lines(&pipe(&requests, line).text()).into(), "total");
    let own = totals("count - --json");
    assert!(own[0] == 8 && own[1].as_i64() > Some(8), "{own:?}");
    assert_eq!(totals("count - --json --model gpt-4o"), [8, 8]);
    assert_matches(
        &pipe(greeting("gpt-4o"), "count -").text(),
        r"^~8 tokens for gpt-4o \(estimated; measured error",
    );
    assert_snapshot!("count_many", pipe(&requests, "count -").text());
    assert_snapshot!("count", pipe(Chat.tool_loop("Read", 3), "count -").text());
}

/// What the byte tokenizer's template makes of a greeting. Its end mark is one token.
const GREETING_TOKENS: usize = "user:hi".len() + 1 + "assistant:".len();

#[test]
fn an_open_models_count_is_exact_and_is_not_marked_as_an_estimate() {
    let folder = Folder::with(byte_tokenizer_files().map(|(name, text)| (format!("bytes/{name}"), text)));
    for option in ["--tokenizer bytes", "--tokenizer bytes/tokenizer.json", "--model ./bytes"] {
        let text = folder.pipe(greeting("mine"), &format!("count - {option}")).text();
        assert_matches(&text, &format!(r"^{GREETING_TOKENS} tokens .*\(exact\)"));
    }
    folder.pipe(greeting("mine"), "count - --tokenizer absent").assert_refused("neither a folder");
}

#[test]
fn a_hub_models_tokenizer_is_downloaded_once() {
    let hub = Arc::new(Server::http("127.0.0.1:0").unwrap());
    let (address, server) = (format!("http://{}", hub.server_addr()), hub.clone());
    let serving = thread::spawn(move || {
        let mut downloads = 0;
        for request in server.incoming_requests() {
            let wanted = request.url().strip_prefix("/maker/bytes/resolve/main/");
            let response = match byte_tokenizer_files().into_iter().find(|&(name, _)| Some(name) == wanted) {
                Some((_, text)) => {
                    downloads += 1;
                    Response::from_string(text)
                }
                None => Response::from_string("").with_status_code(404),
            };
            request.respond(response).unwrap();
        }
        downloads
    });
    let folder = Folder::with([("request.json", greeting("mine").to_string())]);
    for _ in 0..2 {
        let mut command = folder.ctxscope("count request.json --json --tokenizer maker/bytes");
        let count = Ended::from(command.env("HF_ENDPOINT", &address).output().unwrap()).json();
        assert_eq!(count["total"], GREETING_TOKENS);
    }
    hub.unblock();
    assert_eq!(serving.join().unwrap(), byte_tokenizer_files().len());
    assert!(folder.path("cache/ctxscope/tokenizers/maker/bytes/tokenizer.json").exists());
}

#[test]
fn diff_points_at_the_first_character_that_differs() {
    let request = |time| {
        format!("{}\n", merged(&anthropic_request(1), json!({"system": format!("It is {time} now.")})))
    };
    let folder = Folder::with([("a", request("10:15")), ("b", request("10:42"))]);
    let gated = folder.run("diff a b --fail-on cache-break");
    assert_eq!(gated.status, Some(1));
    assert!(
        gated.stdout.contains("  - It is 10:15 now.\n  + It is 10:42 now.\n             ^\n"),
        "{}",
        gated.stdout
    );
    assert_snapshot!("diff", folder.run("diff a b").text());

    let both = request("10:15") + &request("10:42");
    assert_eq!(pipe(&both, "diff - --calls 1,2 --json").json()["offset"], 9);
    folder.pipe(&both, "diff a -").assert_refused("holds 2 requests, not one");
    assert_snapshot!("diff_kept", pipe(stable_loop(), "diff - --calls 1,2 --fail-on cache-break").text());
}

#[test]
fn lint_reports_a_logs_fault_once_with_advice_and_trips_only_the_gate_asked_for() {
    let unmark = |request: &mut Value, steps: usize| {
        remove(&mut request["messages"][2 * steps]["content"][0], "cache_control");
    };
    let unmarked = cached_loop(5, unmark, |_| None);
    let findings = &pipe(&unmarked, "lint - --json").json()["findings"];
    assert_eq!(column(findings, "kind"), ["noBreakpoint", "cheaperCaching"]);
    for text in [column(findings, "reason"), column(findings, "fix")].concat() {
        assert_ne!(text.as_str().unwrap(), "");
    }
    let status = |line| pipe(&unmarked, line).status.unwrap();
    assert_eq!(["lint -", "lint - --fail-on error", "lint - --fail-on warning"].map(status), [0, 0, 1]);
    assert_snapshot!("lint", pipe(&unmarked, "lint -").text());
    assert_eq!(pipe(stable_loop(), "lint - --fail-on warning").text(), "Nothing to report.\n");
}
