//! Budgets: what is edited to meet one, and what is refused.

use ctxscope_budget::{FitOptions, Policy, Thresholds, WindowOptions, WindowSettings, WindowState};
use ctxscope_core::{Basis, Error, ErrorCode};
use ctxscope_fixtures::conversations::Format::{Anthropic, Chat, Responses};
use ctxscope_fixtures::conversations::{Event, RandomRun};
use ctxscope_fixtures::{merged, words};
use ctxscope_tokenize::Counting;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_request_that_fits_comes_back_as_it_was() {
    let request = Chat.conversation(RandomRun::new(1).take(10));
    let total = count(&request).total;
    let Fitted { json, report, .. } = fit_once(&request, json!({"budget": total * 2}));
    assert_eq!(json, request.to_string());
    assert_eq!(
        (report.edits.len(), report.before, report.after, report.basis),
        (0, total, total, Basis::Estimated)
    );
    assert!(report.outlook.calls_left > Some(0) && report.outlook.headroom <= total);
}

#[test]
fn without_a_budget_the_compaction_threshold_applies_and_output_is_always_left_room() {
    let expected = Thresholds { effective: 180_000, warning: 147_000, compact: 167_000, blocking: 177_000 };
    assert_eq!(Thresholds::new(200_000, None), expected);
    let request = |model, output| {
        merged(&Anthropic.tool_loop("Read", 1), json!({"model": model, "max_tokens": output}))
    };
    assert_eq!(fit_once(&request("claude-haiku-4-5", 32_000), json!({})).report.budget, 167_000);
    assert_eq!(
        fit_once(&request("claude-haiku-4-5", 64_000), json!({"budget": 190_000})).report.budget,
        136_000
    );
    assert_bad_input(error(&window(json!({})), &request("my-own", 64_000)), "contextWindow");
}

#[test]
fn the_default_policy_edits_rarely_keeps_the_prefix_in_between_and_prices_each_batch() {
    // Sonnet 4.6 reads at $0.30 and writes at $3.75 a million.
    const READ_USD: f64 = 0.3e-6;
    const WRITE_USD: f64 = 3.75e-6;
    let window = window(json!({"budget": 20_000}));
    let mut request = merged(&Anthropic.empty_request(), json!({"cache_control": {"type": "ephemeral"}}));
    let (mut last_sent, mut batches) = (None, 0);
    for event in RandomRun::new(3).without_images().take(150) {
        request = Anthropic.with_more(request, Anthropic.messages(&event));
        let fitted = fit(&window, &request);
        let made = fitted.new_edits();
        if !made.is_empty() {
            batches += 1;
        } else if let Some(last_sent) = &last_sent {
            assert!(!breaks_cache(last_sent, &fitted.request));
        }
        for edit in made.iter().filter(|edit| edit.saved_tokens > 0) {
            let (saved, rewrite) = (edit.saved_usd_per_call.unwrap(), edit.rewrite_usd.unwrap());
            assert!((saved - edit.saved_tokens as f64 * READ_USD).abs() < 1e-9, "{edit:?}");
            assert!((rewrite - edit.rewrite_tokens as f64 * (WRITE_USD - READ_USD)).abs() < 1e-9, "{edit:?}");
            assert!(edit.rewrite_tokens > 0, "{edit:?}");
            assert!((f64::from(edit.payback_calls.unwrap()) - rewrite / saved).abs() <= 1.0, "{edit:?}");
        }
        last_sent = Some(fitted.request);
    }
    assert!((2..=8).contains(&batches), "{batches} batches");
}

#[test]
fn user_messages_go_last_of_all_and_the_first_of_them_last() {
    fn said(request: &Value) -> Vec<String> {
        let from_users = Chat.history(request).iter().filter(|message| message["role"] == "user");
        let texts = from_users.map(|message| text(&message["content"]).to_owned());
        texts.filter(|text| text.starts_with("Task") || text.starts_with("Also")).collect()
    }
    let first = Event::said("Task 0: audit the orders.");
    let request = Chat.conversation([first].into_iter().chain(RandomRun::new(4).take(60).skip(1)));
    let kept = |budget| said(&fit_once(&request, json!({"budget": budget})).request);
    let (all, few) = (said(&request), kept(900));
    assert_eq!(kept(4_000), all);
    assert!(few.len() < all.len() && few[0] == all[0], "{few:?}");
}

#[test]
fn json_keeps_its_numbers_and_its_key_order() {
    let opening = r#"{"seed":12345678901234567890,"logit_bias":{"9":1.0,"2":-1},"#;
    let json = Chat.tool_loop("Read", 20).to_string().replacen('{', opening, 1);
    let fitted = try_fit(&window(json!({"budget": 2_000})), &json, &FitOptions::default()).unwrap().unwrap();
    assert!(!fitted.report.edits.is_empty() && fitted.json.starts_with(opening));
}

#[test]
fn a_bare_list_of_messages_comes_back_as_one() {
    let counting = Counting { model: Some("gpt-4o".into()), ..Counting::default() };
    let window = open(&WindowSettings { counting, ..settings(json!({"budget": 2_000})) });
    let fitted = fit(&window, &Chat.tool_loop("Read", 20)["messages"]);
    assert!(fitted.request.is_array() && fitted.report.after <= 2_000 && fitted.report.before > 2_000);
}

#[test]
fn what_cannot_fit_is_refused_by_name_before_any_summary_is_paid_for() {
    let mut request = Chat.tool_loop("Read", 10);
    last_mut(&mut request["messages"])["content"] = json!(words(1, 5_000));
    let (settings, asked) =
        with_summarizer(settings(json!({"budget": 3_000})), |_, _| Ok("Paid for.".into()));
    let summarizing = open(&settings);
    let refused = refusal(&summarizing, &request);
    assert_eq!((refused.code, summarizing.state()), (ErrorCode::CannotFit, WindowState::default()));
    assert!(asked.borrow().is_empty());
    assert_eq!(refused.obstacles[0].what, "the latest Read result");
    assert_eq!(refused.obstacles[0].message, Some(Chat.history(&request).len() - 1));

    let refused = refusal(&window(json!({"budget": 1_000, "policy": "full"})), &Chat.tool_loop("Read", 10));
    assert_matches(&refused.message, "history that the policy does not remove");
}

#[test]
fn a_history_that_the_server_holds_is_refused() {
    for (held, name) in [
        (json!({"previous_response_id": "resp_1"}), "previous_response_id"),
        (json!({"input": [{"type": "item_reference", "id": "a"}]}), "item_reference"),
    ] {
        let refused =
            refusal(&window(json!({"budget": 9_000})), &merged(&Responses.tool_loop("Read", 1), held));
        assert_eq!(refused.code, ErrorCode::ServerHeld);
        assert_matches(&refused.message, name);
    }
}

#[track_caller]
fn assert_bad_input(error: Error, pattern: &str) {
    assert_eq!(error.code, ErrorCode::BadInput);
    assert_matches(&error.message, pattern);
}

#[test]
fn mistaken_options_get_a_message_that_names_them() {
    for (options, named) in [
        (json!({"budgte": 1}), "budgte"),
        (json!({"budget": -5}), "-5"),
        (json!({"budget": {"total": 100, "histroy": 5}}), "histroy"),
    ] {
        assert_bad_input(WindowOptions::parse(&options).unwrap_err(), named);
    }
    assert_bad_input(Policy::parse(&json!("sliding")).unwrap_err(), "sliding-window");
    assert_bad_input(WindowState::parse(r#"{"version": 2}"#).unwrap_err(), "newer");
    assert_bad_input(WindowState::parse("{").unwrap_err(), "damaged");
}

#[test]
fn slots_are_trimmed_apart_and_headroom_is_kept_for_the_newest_result() {
    let request = Chat.tool_loop("Read", 10);
    let total = count(&request).total + 300;
    let report = |budget| fit(&window(json!({"budget": budget})), &request).report;
    assert_eq!(report(json!("split-60k")).budget, 60_000);
    assert!(report(json!({"total": 50_000, "history": 2_000})).after < 2_500);
    assert!(report(json!({"total": total, "headroom": 500})).edits.is_empty());
    assert!(!report(json!({"total": total, "headroom": 1_500})).edits.is_empty());
    let over_its_slot = report(json!({"total": 50_000, "system": 5}));
    assert!(over_its_slot.edits.is_empty());
    assert_matches(&over_its_slot.notices[0], "system slot");
}

#[test]
fn a_policy_for_one_call_leaves_its_edits_but_does_not_run_again() {
    let window = window(json!({"budget": 50_000}));
    let policy = Policy::parse(&always("summarize", json!({}))).unwrap();
    let once = fit_with(
        &window,
        &Chat.tool_loop("Read", 9),
        &FitOptions { policy: Some(policy), ..FitOptions::default() },
    );
    let later = fit(&window, &Chat.tool_loop("Read", 12));
    assert!(!once.new_edits().is_empty() && later.new_edits().is_empty());
    assert!(later.messages().starts_with(once.messages()));
}
