//! What the command adds to an endpoint's run: consent, the key, real HTTP, and what is printed and saved.

use serde_json::{Value, json};

use crate::command::{Ended, Folder, KEY};
use crate::server::{Answer, Call, Server};

const OWN_FACT: [&str; 7] = [
    "notes.txt",
    "--fact",
    "The door code is 4417.",
    "--question",
    "What is the door code?",
    "--expect",
    "4417",
];

/// Says the prompt's first line with a value in it, in the words of both APIs.
fn first_value(call: &Call) -> Answer {
    let contents =
        call.body["messages"].as_array().unwrap().iter().map(|message| message["content"].as_str().unwrap());
    let line = contents.flat_map(str::lines).find(|line| line.contains(char::is_numeric));
    let text = line.unwrap_or("I do not know.");
    let reply = if call.path.ends_with("/messages") {
        json!({"model": "mock-2027", "content": [{"type": "text", "text": text}], "usage": {"input_tokens": 222}})
    } else {
        json!({"model": "mock-2027", "choices": [{"message": {"content": text}}], "usage": {"prompt_tokens": 222}})
    };
    Answer::new(200, reply.to_string())
}

fn ask(folder: &Folder, server: &Server, arguments: &[&str]) -> Ended {
    folder.recall(&[&["--endpoint", &server.url, "--model", "local", "--yes"], arguments].concat())
}

#[test]
fn an_endpoint_gets_nothing_before_yes_and_its_calls_and_cost_are_shown() {
    let server = Server::start(first_value);
    let Ended { status, stderr, .. } =
        Folder::new().recall(&["--endpoint", &server.url, "--model", "gpt-4o"]);
    assert_eq!(status, Some(0));
    for words in ["40 calls, with about", "about $0.0", "at list prices", "Nothing was sent"] {
        assert!(stderr.contains(words), "{stderr}");
    }
    assert!(server.take_calls().is_empty());
}

#[test]
fn trials_are_printed_in_order_and_the_key_goes_only_to_the_endpoint() {
    for (api, path, header) in
        [("openai", "/v1/chat/completions", "authorization"), ("anthropic", "/v1/messages", "x-api-key")]
    {
        let (folder, server) = (Folder::new(), Server::start(first_value));
        let ended = ask(&folder, &server, &["--api", api, "--json", "--out", "run.json"]);
        let one_round = ["hit", "neighbour", "neighbour", "neighbour", "hit"];
        assert_eq!(ended.column("outcome"), one_round.repeat(8));
        assert_eq!(json!(ended.column("distance")[..5]), json!([null, -5, -9, null, null]));
        let first = &ended.trials()[0];
        assert_eq!(
            json!([first["promptTokens"], first["primed"], first["model"]["revision"]]),
            json!([222, false, "mock-2027"])
        );
        let calls = server.take_calls();
        assert_eq!(calls.len(), 40);
        assert!(calls.iter().all(|call| call.path == path && call.headers[header].ends_with(KEY)));
        assert!(![ended.stdout, ended.stderr, folder.read("run.json")].concat().contains(KEY));
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Server::start(first_value);
    let location = elsewhere.url.clone();
    let server = Server::start(move |_| Answer {
        header: Some(("location", location.clone())),
        ..Answer::new(302, "")
    });
    ask(&Folder::new(), &server, &[]).assert_refused("answered 302");
    assert!(elsewhere.take_calls().is_empty());
}

#[test]
fn a_refusal_ends_the_run_with_its_results_saved() {
    let mut number = 0;
    let server = Server::start(move |call| {
        number += 1;
        let refusal =
            |status, message: &str| Answer::new(status, json!({"error": {"message": message}}).to_string());
        match number {
            4 => refusal(400, "prompt is too long"),
            ..=8 => first_value(call),
            _ => {
                // So that the other lane's last answer is in before the run ends.
                std::thread::sleep(std::time::Duration::from_millis(500));
                refusal(401, &format!("Bad key {KEY}"))
            }
        }
    });
    let folder = Folder::new();
    ask(&folder, &server, &["--out", "run.csv"]).assert_refused("answered 401: Bad key [masked]");
    let csv = folder.read("run.csv");
    assert_eq!((csv.split_terminator("\r\n").skip(1).count(), csv.matches("notRun").count()), (8, 1));
}

#[test]
fn the_users_own_text_is_saved_only_with_text() {
    let (folder, server) = (Folder::new(), Server::start(first_value));
    folder.write("notes.txt", "\u{feff}Private words.\r\nMore of them.");
    let arguments = [&OWN_FACT[..], &["--depths", "3", "--out", "run.json"]].concat();
    let stdout = ask(&folder, &server, &arguments).stdout;
    let row = |label: &str| stdout.lines().find(|line| line.contains(label)).unwrap();
    assert!(row("50% deep").contains(" 6/6 ") && row("50% deep").contains("61%–100%"), "{stdout}");
    assert!(row("fact absent").contains(" 0/6 "), "{stdout}");

    let mut saved: Value = serde_json::from_str(&folder.read("run.json")).unwrap();
    // A port's number may hold the code's digits.
    saved["model"]["device"].take();
    for words in ["Private words", "4417", "door"] {
        assert!(!saved.to_string().contains(words), "{words}");
    }
    ask(&folder, &server, &[&arguments[..], &["--text"]].concat());
    assert!(folder.read("run.json").contains("Private words"));
}

#[test]
fn the_policies_that_are_named_are_asked() {
    let (folder, server) = (Folder::new(), Server::start(first_value));
    let ended =
        ask(&folder, &server, &["--experiment", "policies", "--policy", "full,sliding-window", "--json"]);
    let mut policies = ended.column("condition");
    assert_eq!(policies.len(), server.take_calls().len());
    policies.retain(|label| !label.as_str().unwrap().starts_with("fact "));
    policies.dedup();
    assert_eq!(policies, ["full", "sliding-window"]);
}
