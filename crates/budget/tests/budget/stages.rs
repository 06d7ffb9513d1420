//! What each stage of a policy does.

use ctxscope_budget::FitOptions;
use ctxscope_fixtures::conversations::Format::{self, Anthropic, Chat, Gemini, Responses};
use ctxscope_fixtures::conversations::{Event, SYSTEM, Step, ToolUse};
use ctxscope_fixtures::{merged, push};
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::support::*;
use crate::validity::assert_valid;

/// Of a Chat request.
fn results(fitted: &Fitted) -> Vec<&str> {
    let is_result = |message: &&Value| message["role"] == "tool";
    fitted.messages().iter().filter(is_result).map(|message| text(&message["content"])).collect()
}

#[test]
fn only_a_tool_that_is_safe_to_repeat_is_offered_again() {
    let fact = "Refund 88214 was approved by the auditor.";
    let story = Story::new("Go")
        .call("Read", &long(1))
        .call("lookup", &long(2))
        .call("sendEmail", &format!("{}\n{fact}", long(3)));
    let request = Chat.conversation(story.ended());
    let clear = |options| {
        fit_once(
            &request,
            merged(&json!({"budget": 500_000, "policy": always("clearResults", json!({}))}), options),
        )
    };

    let fitted = clear(json!({"repeatable": ["lookup"]}));
    let [read, lookup, sent] = results(&fitted)[..] else { panic!("{}", fitted.json) };
    assert_matches(read, "Call Read again");
    assert_matches(lookup, "Call lookup again");
    assert!(sent.contains(fact) && sent.contains("extract") && !sent.contains("again"), "{sent}");
    assert_matches(results(&clear(json!({"fetchTool": "fetch_stored"})))[2], "call fetch_stored");
    assert!(!results(&clear(json!({"fetchTool": "not_in_the_request"})))[2].contains("stored"));
}

#[test]
fn duplicates_and_superseded_reads_go_but_not_a_repeated_action() {
    let story = Story::new("Go")
        .call("lookup", &long(1))
        .call("lookup", &long(1))
        .ask("Read", "a", &long(2))
        .ask("Read", "a", &long(3))
        .ask("sendEmail", "b", &long(4))
        .ask("sendEmail", "b", &long(5));
    let fitted = apply(&Chat.conversation(story.ended()), always("dropDuplicates", json!({})));
    let stubs: Vec<bool> = results(&fitted).iter().map(|result| result.starts_with("[ctxscope")).collect();
    assert_eq!(stubs, [true, false, true, false, false, false]);
}

#[test]
fn large_results_are_offloaded_at_first_sight_by_each_tools_limit_but_never_a_file_read() {
    let sized = |chars: usize| format!("{chars} line of output\n").repeat(chars / 10)[..chars].to_owned();
    let one_of_five =
        |thousands: usize| ToolUse::new(&format!("p{thousands}"), "lookup", "", &sized(thousands * 1_000));
    let story = Story::new("Go")
        .call("lookup", &sized(50_000))
        .call("lookup", &sized(50_001))
        .call("Bash", &sized(30_001))
        .call("Grep", &sized(20_001))
        .call("Read", &sized(90_000))
        .call("fetch_stored", &sized(90_001))
        .then(Step { calls: [45, 49, 46, 47, 48].map(one_of_five).into(), ..Step::default() });
    let request = merged(&Chat.conversation(story.0), json!({"model": "gpt-4.1"}));
    let fitted = fit_once(
        &request,
        json!({"budget": 500_000, "policy": {"use": "offload"}, "fetchTool": "fetch_stored"}),
    );
    let previews: Vec<u8> = results(&fitted).iter().map(|result| u8::from(result.len() < 2_200)).collect();
    assert_eq!(previews, [0, 1, 1, 1, 0, 0, 0, 1, 0, 0, 0]);
}

#[test]
fn retrieved_chunks_go_if_uncited_and_behind_a_tool_if_cited_or_in_the_system_prompt() {
    let [used, unused] =
        ["Refunds take form RF_2291. ", "Parking is free on Sundays. "].map(|line| line.repeat(30));
    let story =
        Story::new("Go").call("lookup", &used).call("lookup", &unused).answer("Use RF_2291.", "Thanks");
    let mut request = Anthropic.conversation(story.ended());
    push(&mut request["system"], json!({"type": "text", "text": long(1)}));
    let after = |action| {
        let window = window(json!({
            "budget": 500_000,
            "policy": always(action, json!({})),
            "retrieved": {"tools": ["lookup"]},
            "fetchTool": "fetch_stored",
        }));
        fit_with(&window, &request, &FitOptions { retrieved: vec![(None, Some(1))], ..FitOptions::default() })
    };

    let dropped = after("dropUncited");
    assert!(dropped.json.contains(&used) && !dropped.json.contains("Parking"));
    let behind = after("offloadRetrieved");
    assert_eq!(behind.request["system"][0]["text"], SYSTEM);
    assert_matches(text(&behind.request["system"][1]["text"]), "fetch_stored");
    assert!(!behind.json.contains(&used));
}

#[test]
fn a_sliding_window_user_messages_alone_collapse_and_partial_compaction_keep_what_they_say() {
    let request = Chat.conversation(Story::of_turns(6).0);
    let opening = Regex::new(r"^(Turn|Reply) \d|^\[ctx").unwrap();
    let kept = |policy| {
        let fitted = apply(&request, policy);
        let openings = fitted.messages().iter().filter_map(|message| opening.find(text(&message["content"])));
        openings
            .map(|found| found.as_str())
            .collect::<Vec<_>>()
            .join(",")
            .replace("urn ", "")
            .replace("eply ", "")
    };
    assert_eq!(
        kept(always("snip", json!({"keepMessages": 5, "users": true, "firstUser": true}))),
        "[ctx,T6,R6,T7"
    );
    assert_eq!(kept(json!("user-messages")), "T1,[ctx,T2,T3,[ctx,T4,R4,T5,R5,T6,R6,T7");
    assert_eq!(
        kept(always("collapse", json!({"keepTurns": 5}))),
        "T1,[ctx,T2,[ctx,T3,R3,T4,R4,T5,R5,T6,R6,T7"
    );
    assert_eq!(kept(always("summarize", json!({"fromTurn": 3, "users": true}))), "T1,R1,T2,R2,[ctx,R6,T7");
    assert_eq!(
        kept(always("summarize", json!({"upToTurn": 3, "users": true, "firstUser": true}))),
        "[ctx,T3,R3,T4,R4,T5,R5,T6,R6,T7"
    );
    assert_eq!(kept(always("handoff", json!({}))), "[ctx,R6,T7");
}

#[test]
fn the_plan_memory_files_and_the_latest_reads_are_there_after_a_summary() {
    let memory = "# AGENTS.md instructions\nUse tabs.";
    let story = Story::new(memory)
        .then(Event::said("Go"))
        .ask("Read", "old", &long(1))
        .ask("TodoWrite", "first plan", "ok")
        .ask("Read", "new", &long(2))
        .ask("TodoWrite", "last plan", "ok")
        .call("Grep", &long(3));
    let fitted = apply(&Chat.conversation(story.ended()), always("summarize", json!({"restoreFiles": 1})));
    assert_eq!(results(&fitted), [&long(2), "ok"]);
    assert_eq!(fitted.messages()[1]["content"], memory);
    assert!(fitted.messages().iter().any(|message| message["tool_calls"].to_string().contains("last plan")));
}

#[test]
fn pinned_text_stands_once_in_the_system_prompt_or_at_the_end() {
    let next_step = &Story::new("").call("Read", "More.").0[1];
    for format in Format::ALL {
        for at in ["system", "end"] {
            let (request, policy) =
                (format.tool_loop("Read", 2), json!({"use": "pin", "text": "Badge 4417.", "at": at}));
            let once = apply(&request, policy.clone());
            let twice = apply(&format.with_more(once.request, format.messages(next_step)), policy);
            assert_eq!(twice.json.matches("4417").count(), 1, "{format:?}");
            let last = format.history(&twice.request).last().unwrap();
            assert_eq!(last.to_string().contains("4417"), at == "end", "{format:?}");
            assert_eq!(count(&twice.json).buckets.system > count(&request).buckets.system, at == "system");
        }
    }
    let for_the_sdk = json!({"model": "gemini-3.5-flash", "contents": "Hello"});
    let fitted = apply(&for_the_sdk, json!({"use": "pin", "text": "4417"}));
    assert_matches(text(&fitted.request["config"]["systemInstruction"]["parts"][0]["text"]), "4417");
}

#[test]
fn stable_first_makes_requests_with_shuffled_tools_and_a_timestamp_share_their_prefix() {
    let request = |steps, minute, is_reversed| {
        let (mut body, marker) = (Anthropic.tool_loop("Read", steps), json!({"type": "ephemeral"}));
        if is_reversed {
            body["tools"].as_array_mut().unwrap().reverse();
        }
        last_mut(&mut body["tools"])["cache_control"] = marker.clone();
        last_mut(&mut body["messages"])["content"][0]["cache_control"] = marker;
        push(&mut body["system"], json!({"type": "text", "text": format!("Now: 2027-01-02 10:{minute}:00")}));
        body
    };
    let (first, second) = (request(5, 10, false), request(6, 11, true));
    assert!(breaks_cache(&first, &second));

    let window = window(json!({"policy": {"use": "stableFirst"}}));
    let (first, second) = (fit(&window, &first), fit(&window, &second));
    assert!(!breaks_cache(&first.request, &second.request));
    assert_matches(text(&second.messages().last().unwrap()["content"]), "10:11:00$");
    assert!(list(&second.request["tools"]).last().unwrap()["cache_control"].is_object());
}

#[test]
fn tools_are_shortened_in_every_format() {
    for format in Format::ALL {
        let Fitted { json, report, .. } = apply(&format.tool_loop("Read", 1), json!("short-tools"));
        assert!(report.after < report.before, "{format:?}");
        assert!(json.contains(r#""Runs Read.""#) && !json.contains("What to look for"), "{json}");
    }
}

#[test]
fn unused_tools_are_deferred_where_the_api_can_load_them() {
    let deferring = |format: Format| apply(&format.tool_loop("Read", 1), always("deferTools", json!({})));
    for format in [Anthropic, Responses] {
        let fitted = deferring(format);
        let (search, own) = list(&fitted.request["tools"]).split_last().unwrap();
        let deferred: Vec<bool> = own.iter().map(|tool| tool["defer_loading"] == true).collect();
        assert_eq!(deferred, [false, true, true, true, true]);
        assert_matches(text(&search["type"]), "^tool_search");
    }
    assert_matches(&deferring(Gemini).report.notices[0], "not deferred");
}

#[test]
fn the_providers_own_editing_is_asked_for_and_counted_on() {
    let (request, options) =
        (Anthropic.tool_loop("Read", 30), json!({"budget": 6_000, "policy": "provider-clear"}));
    let cleared = fit_once(&request, options.clone());
    assert_eq!(cleared.request["messages"], request["messages"]);
    assert_eq!(cleared.report.betas, ["context-management-2025-06-27"]);
    let edit = &cleared.request["context_management"]["edits"][0];
    assert_eq!(edit["type"], "clear_tool_uses_20250919");
    assert!(edit["trigger"]["value"].as_i64().unwrap() <= 6_000);
    assert!(cleared.report.after <= 6_000 && cleared.report.before > 6_000);
    assert_eq!(fit_once(&cleared.request, options).json, cleared.json);

    let compacting = |request| {
        apply(request, json!({"use": "providerCompact", "trigger": 9_000})).request["context_management"]
            .take()
    };
    let for_openai = Responses.tool_loop("Read", 1);
    assert_eq!(compacting(&for_openai), json!([{"type": "compaction", "compact_threshold": 9_000}]));
    assert_eq!(compacting(&request)["edits"][0]["trigger"]["value"], 50_000);
}

#[test]
fn what_the_provider_needs_stays_loaded_tools_its_compaction_and_a_system_messages_reply() {
    let mut request = merged(&Anthropic.tool_loop("Read", 20), json!({"model": "claude-opus-5"}));
    let rare = json!({"name": "rare", "description": "Rare.", "input_schema": {"type": "object"}, "defer_loading": true});
    push(&mut request["tools"], rare);
    let messages = request["messages"].as_array_mut().unwrap();
    let compaction = json!({"type": "compaction", "content": "What came before."});
    messages[3]["content"].as_array_mut().unwrap().insert(0, compaction);
    messages[8]["content"][0]["content"] = json!([{"type": "tool_reference", "tool_name": "rare"}]);
    messages.insert(13, json!({"role": "system", "content": "Be brief."}));

    let fitted = fit_once(&request, json!({"budget": 2_500}));
    assert_valid(Anthropic, &fitted.request);
    for index in [0, 1, 2, 3, 7, 8, 13, 14] {
        assert!(fitted.messages().contains(&request["messages"][index]), "message {index}");
    }
    assert_eq!(fitted.report.after, count(&fitted.json).total);
}

#[test]
fn after_a_pause_that_outlasts_the_cache_a_cold_stage_runs() {
    let window = window(json!({"policy": {"use": "clearResults", "when": "cold"}}));
    let edits_at = |seconds: f64| {
        let options = FitOptions { now: 1e9 + seconds, ..FitOptions::default() };
        fit_with(&window, &Anthropic.tool_loop("Read", 9), &options).report.edits.len()
    };
    assert_eq!([0.0, 290.0, 580.0, 890.0].map(edits_at), [0, 0, 0, 1]);
}

#[test]
fn user_messages_whose_replies_have_gone_are_marked_as_dealt_with() {
    let fitted = fit_once(&Chat.conversation(Story::of_turns(12).0), json!({"budget": 2_000}));
    let [first, mark, second] = [1, 2, 3].map(|index| text(&fitted.messages()[index]["content"]));
    assert_eq!([first, second], ["Turn 1", "Turn 2"]);
    assert_matches(mark, "dealt with");
}

#[test]
fn a_system_message_on_every_turn_does_not_make_a_history_untrimmable() {
    let window = window(json!({"budget": 4_000}));
    let mut request = merged(&Anthropic.empty_request(), json!({"model": "claude-opus-5"}));
    let mut sent = request.clone();
    for turn in 0..30 {
        let mut added = Vec::new();
        if turn > 0 {
            added.push(json!({"role": "assistant", "content": long(turn)}));
        }
        added.push(json!({"role": "user", "content": format!("Turn {turn}")}));
        added.push(json!({"role": "system", "content": format!("Mode {}", turn % 2)}));
        request = Anthropic.with_more(request, added.clone());
        let fitted = fit(&window, &request);
        assert_eq!(fit(&window, &Anthropic.with_more(sent, added)).json, fitted.json);
        sent = fitted.request;
        assert_valid(Anthropic, &sent);
    }
    let turns =
        list(&sent["messages"]).iter().filter(|message| text(&message["content"]).starts_with("Turn"));
    assert_eq!(turns.count(), 30);
}

#[test]
fn a_finished_reply_goes_only_if_keep_allows() {
    let essay = [1, 2, 3].map(long).concat();
    let request = Chat.conversation(Story::new("Write").answer(&essay, "And 2 + 2?").0);
    assert_matches(&refusal(&window(json!({"budget": 700})), &request).message, "keep.steps to 0");
    let window = window(json!({"budget": 700, "keep": {"steps": 0}}));
    assert_eq!(fit(&window, &request).json, fit(&window, &request).json);
}

#[test]
fn a_marked_result_survives() {
    let mut request = Anthropic.tool_loop("Read", 20);
    request["messages"][2]["content"][0]["content"] = json!([{"type": "text", "text": long(4)}]);
    let keeps_it = |pinned| {
        let options = FitOptions { pinned, ..FitOptions::default() };
        fit_with(&window(json!({"budget": 3_000})), &request, &options)
            .messages()
            .contains(&request["messages"][2])
    };
    assert!(keeps_it(vec![(Some(2), Some(0))]) && keeps_it(vec![(Some(2), None)]));
    assert!(!keeps_it(Vec::new()));
}
