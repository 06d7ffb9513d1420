//! Notes, and the texts that stubs point at.

use std::rc::Rc;

use ctxscope_budget::{FitOptions, Policy, Scope, Window, WindowSettings, checked_note, slice_of_stored};
use ctxscope_fixtures::block_on;
use ctxscope_fixtures::conversations::Format::{Anthropic, Chat};
use serde_json::json;

use crate::support::*;

#[test]
fn notes_last_for_their_scope() {
    let settings = with_store(settings(json!({"budget": 50_000, "policy": {"use": "pin"}})), &Rc::default());
    let window = open(&settings);
    for (name, scope) in [("window", Scope::Window), ("run", Scope::Run), ("durable", Scope::Durable)] {
        block_on(window.note(&format!("For the {name}."), scope)).unwrap();
    }
    let shown = |window: &Window| -> Vec<String> {
        let json = fit(window, &Chat.tool_loop("Read", 1)).json;
        json.split("For the ").skip(1).map(|rest| rest.split('.').next().unwrap().into()).collect()
    };
    assert_eq!(shown(&window), ["durable", "run", "window"]);

    let handoff = Policy::parse(&always("handoff", json!({}))).unwrap();
    fit_with(
        &window,
        &Chat.tool_loop("Read", 9),
        &FitOptions { policy: Some(handoff), ..FitOptions::default() },
    );
    assert_eq!(shown(&window), ["durable", "run"]);
    assert_eq!(shown(&open(&settings)), ["durable"]);
}

#[test]
fn a_durable_note_needs_a_store() {
    assert_matches(
        &block_on(window(json!({})).note("Kept.", Scope::Durable)).unwrap_err().message,
        "needs a store",
    );
}

#[test]
fn what_a_stub_points_at_survives_a_restart_in_the_state_or_in_a_store() {
    let request = Anthropic.tool_loop("sendEmail", 12);
    let plain = settings(json!({"fetchTool": "fetch_stored", "policy": always("clearResults", json!({}))}));
    let check = |in_each_process: &dyn Fn() -> WindowSettings| {
        let window = open(&in_each_process());
        let fitted = fit(&window, &request);
        let fetch = |window: Window| block_on(window.fetch(fitted.stored_ids()[0])).unwrap();
        let first_result = &request["messages"][2]["content"][0]["content"];
        assert_eq!(fetch(restarted(&window, &in_each_process())).as_deref(), first_result.as_str());
        assert_eq!(fetch(open(&in_each_process())), None);
        window.state()
    };
    check(&|| plain.clone());
    check(&|| with_store(plain.clone(), &Rc::new(MapStore { is_volatile: true, ..MapStore::default() })));
    let lasting = Rc::default();
    let state = check(&|| with_store(plain.clone(), &lasting));
    assert_matches(&Window::new(plain, state).err().unwrap().message, "same store");
}

#[test]
fn a_store_that_fails_leaves_no_stub_without_its_text() {
    let store = Rc::<MapStore>::default();
    let window = open(&with_store(settings(json!({"budget": 3_000, "fetchTool": "fetch_stored"})), &store));
    fit(&window, &Chat.tool_loop("sendEmail", 1));
    let (request, before) = (Chat.tool_loop("sendEmail", 12), window.state());

    store.is_broken.set(true);
    assert_matches(&error(&window, &request).message, "disk full");
    assert_eq!(window.state(), before);

    store.is_broken.set(false);
    let fitted = fit(&window, &request);
    assert!(!fitted.stored_ids().is_empty());
    for id in fitted.stored_ids() {
        assert!(store.held.borrow().contains_key(&format!("text-{id}")), "{id}");
    }
}

#[test]
fn a_stored_text_is_fetched_a_slice_at_a_time() {
    let stored = "é".repeat(8_005);
    let first = format!("{}\n[5 more characters. Go on with offset 8000.]", "é".repeat(8_000));
    assert_eq!(slice_of_stored(Some(&stored), 0), first);
    assert_eq!(slice_of_stored(Some(&stored), 8_000), "ééééé");
    assert_matches(&slice_of_stored(Some(&stored), 8_005), "only 8005 characters");
    assert_matches(&slice_of_stored(None, 0), "Nothing is stored");
}

#[test]
fn a_models_note_is_neither_blank_nor_long() {
    assert_eq!(checked_note(Some("Use tabs.")), Ok("Use tabs."));
    for note in [None, Some(" "), Some(&*"x".repeat(2_001))] {
        assert_matches(&checked_note(note).unwrap_err(), "Not kept");
    }
}
