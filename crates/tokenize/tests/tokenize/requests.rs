//! Whole requests, counted with the built-in vocabularies and framing.

use base64::prelude::{BASE64_STANDARD, Engine};
use ctxscope_core::source::InMemory;
use ctxscope_core::{Api, Basis, Bucket, RequestCount, Subtraction};
use ctxscope_fixtures::{block_on, merged, png, request_for_each_api, said, samples, text};
use ctxscope_tokenize::{Counting, Family};
use serde_json::{Map, Value, json};

fn count_as(model: Option<&str>, request: impl ToString) -> RequestCount {
    let request = request.to_string();
    let sources = InMemory::single(request.as_bytes());
    let transcript = ctxscope_import::read_requests(&sources).unwrap();
    let counting = Counting { model: model.map(Into::into), ..Counting::default() };
    block_on(counting.counter(&transcript, &sources).count_requests()).unwrap().remove(0)
}

fn count(request: impl ToString) -> RequestCount {
    count_as(None, request)
}

#[test]
fn every_apis_request_fills_the_four_buckets_and_both_splits_add_up() {
    for (model, request) in request_for_each_api() {
        let counted = count_as(Some(model), &request);
        let filled = Vec::from_iter(Bucket::ALL.into_iter().filter(|&bucket| counted.buckets[bucket] > 0));
        assert_eq!(
            filled,
            [Bucket::System, Bucket::Tools, Bucket::Conversation, Bucket::ToolResults],
            "{model}"
        );
        let Subtraction { system, tools, tool_results, conversation } = counted.subtraction;
        let parts = [system, tools, tool_results, conversation];
        assert_eq!([counted.buckets.total(), parts.iter().sum()], [counted.total; 2], "{model}");
        assert!(parts.iter().all(|&tokens| tokens > 0), "{model}: {parts:?}");
        assert_eq!((counted.basis, counted.notes.len()), (Basis::Estimated, 0), "{model}");
        assert_eq!(count(format!("{:#}", merged(&request, json!({ "model": model })))), counted);
    }
}

/// OpenAI's recipe: three tokens around each message and its role, and three to open the reply.
#[test]
fn a_plain_openai_chat_equals_an_independent_count() {
    let chat =
        [("system", "Trả lời ngắn gọn."), ("user", "What is 2 + 2?"), ("assistant", "4"), ("user", "Sure?")];
    let oracle = bpe_openai::o200k_base();
    let expected =
        3 + chat.iter().map(|&(role, words)| 3 + oracle.count(role) + oracle.count(words)).sum::<usize>();
    let messages = chat.map(|(role, words)| said(role, words));
    assert_eq!(count(json!({ "model": "gpt-4o", "messages": messages })).total, expected as i64);
}

#[test]
fn only_a_known_models_published_vocabulary_counts_text_exactly() {
    let bases = ["gpt-4o", "claude-opus-4-7", "gpt-6.3-astra"].map(|model| {
        let (family, is_known) = Family::nearest(Some(model), Api::default());
        family.text_basis(is_known)
    });
    assert_eq!(bases, [Basis::Exact, Basis::Estimated, Basis::Estimated]);
}

#[test]
fn special_tokens_and_lone_surrogates_are_ordinary_text() {
    let long = "é".repeat(100_000);
    for (in_json, words) in
        [("", ""), ("<|endoftext|>", "<|endoftext|>"), (r"a\ud83db", "a\u{fffd}b"), (&long, &long)]
    {
        let alone = |model| Counting::default().meter(Some(model), Api::default()).count(words).unwrap();
        assert_eq!(alone("gpt-4o"), bpe_openai::o200k_base().count(words));
        let request = format!(r#"[{{"role":"user","content":"{in_json}"}}]"#);
        for (model, framing) in [("gpt-4o", 7), ("claude-opus-4-7", 11)] {
            assert_eq!(count_as(Some(model), &request).total, alone(model) as i64 + framing, "{words:.20}");
        }
    }
}

#[test]
fn media_is_sized_by_formula_never_by_its_base64() {
    let data = png(1920, 1080);
    let url = format!("data:image/png;base64,{data}");
    let pdf =
        BASE64_STANDARD.encode(format!("%PDF-1.4\n{}{}", "<< /Type /Page >>\n".repeat(3), "x".repeat(9000)));
    let claude = [text(""), json!({ "type": "image", "source": { "type": "base64", "data": data } })];
    let chat = [text(""), json!({ "type": "image_url", "image_url": { "url": url } })];
    let responses = json!([{ "type": "input_text", "text": "" }, { "type": "input_image", "image_url": url, "detail": "low" }]);
    let gemini = json!([{ "text": "" }, { "inlineData": { "mimeType": "application/pdf", "data": pdf } }]);
    for (request, tokens) in [
        (json!({ "model": "claude-opus-4-7", "messages": [said("user", claude)] }), 2691),
        (json!({ "model": "gpt-4o", "messages": [said("user", chat)] }), 1105),
        (json!({ "model": "gpt-4o", "input": [said("user", responses)] }), 85),
        (json!({ "model": "gemini-2.5-pro", "contents": [{ "parts": gemini }] }), 774),
    ] {
        let counted = count(request);
        assert_eq!(counted.buckets.media, tokens);
        assert!(counted.total - tokens < 15, "{counted:?}");
    }
    assert!(count(json!([said("user", [json!({ "type": "hologram", "frames": data })])])).total < 30);
}

#[test]
fn an_unknown_model_and_server_held_history_say_so_and_claim_no_measured_error() {
    let unknown = count(json!({ "model": "mistral-large", "messages": [said("user", "hi")] }));
    assert_eq!(unknown.error, None);
    assert!(unknown.notes[0].contains("mistral-large is unknown"), "{:?}", unknown.notes);
    let chained = count(json!({ "model": "gpt-5", "input": "hi", "previous_response_id": "resp_1" }));
    assert_eq!((chained.basis, chained.error), (Basis::Partial, None));
}

#[test]
fn a_schema_whose_references_explode_or_loop_is_counted() {
    let level = |depth: usize| {
        let next = json!({ "$ref": format!("#/$defs/{}", (depth + 1) % 30) });
        json!({ "type": "object", "properties": Map::from_iter(('a'..='h').map(|key| (key.into(), next.clone()))) })
    };
    let mut parameters = level(0);
    parameters["$defs"] = Value::from_iter((0..30).map(|depth| (depth.to_string(), level(depth))));
    for (model, _) in request_for_each_api() {
        let tools = json!([{ "name": "deep", "parameters": parameters }]);
        let counted = count(json!({ "model": model, "messages": [said("user", "hi")], "tools": tools }));
        assert!(counted.buckets.tools > 1000, "{model}");
    }
}

#[test]
fn what_the_providers_own_tools_were_given_and_returned_is_counted() {
    let long = "many different words ".repeat(500);
    for item in [
        json!({ "type": "apply_patch_call", "call_id": "c", "operation": { "diff": long } }),
        json!({ "type": "mcp_call", "id": "m", "name": "find", "arguments": "{}", "output": long }),
        json!({ "type": "file_search_call", "id": "f", "queries": ["q"], "results": [{ "text": long }] }),
        json!({ "type": "code_interpreter_call", "id": "i", "code": long, "outputs": null }),
        json!({ "type": "reasoning", "summary": [], "content": [{ "type": "reasoning_text", "text": long }] }),
    ] {
        let counted = count(json!({ "model": "gpt-5", "input": [said("user", "hi"), item] }));
        assert!(counted.total > 1500, "{}", item["type"]);
    }
}

#[test]
fn a_frameworks_messages_are_counted_as_the_chat_messages_that_they_become() {
    let plain = count_as(Some("gpt-4o"), &samples::named("pairs").json()[1]["request"]["messages"]);
    for name in ["AI SDK", "LangChain, serialised"] {
        let messages = samples::named(name).json();
        let sent = json!(messages.as_array().unwrap()[..3]);
        assert_eq!(count_as(Some("gpt-4o"), sent).total, plain.total, "{name}");
    }
}
