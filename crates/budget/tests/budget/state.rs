//! What a window carries from one call to the next, and from one process to the next.

use std::rc::Rc;

use ctxscope_budget::{Scope, Sent, Window, WindowState};
use ctxscope_fixtures::conversations::Format::Chat;
use ctxscope_fixtures::conversations::RandomRun;
use ctxscope_fixtures::{block_on, merged};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_state_saved_as_version_1_gives_the_same_bytes() {
    let sample: Value = serde_json::from_str(include_str!("../../../../tests/saved/window-v1.json")).unwrap();
    let state = WindowState::parse(&sample["state"].to_string()).unwrap();
    let window = Window::new(settings(json!({"budget": 50_000})), state).unwrap();
    assert_eq!(fit(&window, &sample["request"]).json, sample["fitted"].to_string());

    let next = json!({"role": "user", "content": "And now?"});
    let [longer, expected] =
        ["request", "fitted"].map(|key| Chat.with_more(sample[key].clone(), [next.clone()]));
    assert_eq!(fit(&window, &longer).json, expected.to_string());
    // The release that saved it must find every field that it knows in what is saved next.
    let state = json!(window.state());
    for (field, value) in sample["state"].as_object().unwrap() {
        assert!(state.get(field).is_some_and(|now| now == value || value == &json!({})), "{field}");
    }
}

#[test]
fn a_changed_message_is_seen_and_a_summary_of_it_is_given_up() {
    let (mut request, window) = (Chat.tool_loop("sendEmail", 30), window(json!({"budget": 2_500})));
    request["messages"][3]["content"] = json!("The vault code is 7731, and it must never change.");
    assert_matches(&fit(&window, &request).json, "Extractive summary.*7731");

    request["messages"][3]["content"] = json!("Redacted.");
    let latest = &mut last_mut(&mut request["messages"])["content"];
    *latest = json!(text(latest).to_owned() + &" And more.".repeat(50));
    let Fitted { json, report, .. } = fit(&window, &request);
    assert!(!json.contains("7731") && !saved(&window).contains("7731"));
    assert_eq!([report.before, report.after], [count(&request).total, count(&json).total]);
}

#[test]
fn nothing_of_one_conversation_reaches_another_that_starts_alike() {
    let window = window(json!({"budget": 2_500}));
    assert_matches(&fit(&window, &Chat.tool_loop("Read", 30)).json, "summary");
    let mut other = Chat.tool_loop("Read", 3);
    last_mut(&mut other["messages"])["content"] = json!("Something else.");
    assert!(!fit(&window, &other).json.contains("summary"));
}

#[test]
fn a_state_stays_small_while_fitted_histories_are_passed() {
    let (window, mut request) = (window(json!({"budget": 3_000})), Chat.empty_request());
    let mut events = RandomRun::new(2).with_results_up_to(200);
    let mut size_after_400_more = || {
        for event in events.by_ref().take(400) {
            request = fit(&window, &Chat.with_more(request.take(), Chat.messages(&event))).request;
        }
        saved(&window).len()
    };
    let sizes = [size_after_400_more(), size_after_400_more(), size_after_400_more()];
    assert!(sizes[2] < sizes[0] * 3 / 2, "{sizes:?}");
}

#[test]
fn an_error_inside_a_fit_leaves_the_window_as_it_was() {
    let options = json!({"contextWindow": 4_000});
    let (troubled, calm) = (window(options.clone()), window(options));
    let malformed = json!({"model": "gpt-4o", "messages": [{"role": "user", "content": "a"}, 7]});
    for steps in [2, 20, 21, 40] {
        assert_matches(&error(&troubled, &malformed).message, r"messages\[1\]");
        let request = Chat.tool_loop("Read", steps);
        assert_eq!(fit(&troubled, &request).json, fit(&calm, &request).json);
        assert_eq!(troubled.state(), calm.state());
    }
}

#[test]
fn an_error_after_the_request_was_read_leaves_the_window_usable() {
    let (window, request) = (window(json!({})), Chat.tool_loop("Read", 2));
    fit(&window, &request);
    assert_matches(&error(&window, &merged(&request, json!({"model": "my-own"}))).message, "not known");
    assert_eq!(fit(&window, &request).request, request);
}

#[test]
fn an_earlier_state_with_the_changes_since_is_the_present_one() {
    let window = window(json!({"budget": 3_000, "fetchTool": "fetch_stored"}));
    let mut earlier = window.state();
    for steps in 1..30 {
        let report = fit(&window, &Chat.tool_loop("sendEmail", steps)).report;
        window.observe(&Sent::from(&report), &json!({"prompt_tokens": report.counted + 9}));
        if steps % 7 == 0 {
            block_on(window.note(&format!("At step {steps}."), Scope::Run)).unwrap();
        }
        let now = window.state();
        let (old, mut changes) = (json!(earlier), json!(now.changes_since(&earlier)));
        assert!(changes["stored"].as_object().unwrap().keys().all(|id| old["stored"].get(id).is_none()));
        changes["stored"] = merged(&old["stored"], changes["stored"].take());
        assert_eq!(merged(&old, changes), json!(now));
        earlier = now;
    }
    assert!(json!(earlier)["stored"].as_object().unwrap().len() > 1);
}

#[test]
fn saved_notes_with_half_a_character_open() {
    let store = Rc::new(MapStore::default());
    store.held.borrow_mut().insert("notes".into(), r#"["durable \ud83d"]"#.into());
    let state = WindowState::parse(r#"{"version": 1, "notes": {"run": ["run \ud83d"]}}"#).unwrap();
    let window = Window::new(with_store(settings(json!({})), &store), state).unwrap();
    assert_eq!(block_on(window.notes()).unwrap(), ["durable \u{fffd}", "run \u{fffd}"]);
}
