//! Logs of requests and their responses.

use ctxscope_core::Coverage;
use ctxscope_fixtures::{Seeded, json_lines, said};
use serde_json::{Value, json};

use crate::check;
use crate::imported::read;

#[test]
fn pairs_of_a_request_and_a_response() {
    check::sample("pairs");
}

#[test]
fn failed_calls_and_token_counts_are_no_calls_and_a_streams_last_usage_wins() {
    let body = json!({ "model": "claude-haiku-4-5", "messages": [said("user", "hié")] }).to_string();
    let pair = |path: &str, status: u32, response: Value| {
        json!({
            "request": { "url": format!("https://api.example/v1/{path}"), "body": body },
            "response": { "status_code": status, "body": response },
        })
    };
    let usage = json!({ "input_tokens": 5, "cache_read_input_tokens": 4, "output_tokens": 1 });
    let start = json!({ "type": "message_start", "message": { "content": [], "usage": usage } });
    let end = json!({ "type": "message_delta", "usage": { "output_tokens": 158 } });
    let stream = format!("event: message_start\ndata: {start}\n\nevent: message_delta\ndata: {end}\n\n");
    let log = read(json_lines(&[
        pair("messages", 529, json!({})),
        pair("messages/count_tokens", 200, json!({})),
        pair("messages", 200, stream.into()),
    ]));
    assert_eq!(log.transcript.format, "anthropic-messages");
    assert_eq!((log.bill(), log.total(|usage| usage.output_tokens)), ([1, 9, 4, 0], 158));
    assert_eq!(log.window(1), ["hié"]);
}

#[test]
fn previous_response_id_is_followed_where_the_log_has_it() {
    let pair = |id: &str, input: &str, previous: Option<&str>| {
        let content = json!([{ "type": "output_text", "text": format!("reply {id}") }]);
        json!({
            "request": {
                "model": "gpt-5",
                "instructions": format!("rules {id}"),
                "input": input,
                "previous_response_id": previous,
            },
            "response": { "id": id, "output": [{ "type": "message", "role": "assistant", "content": content }] },
        })
    };
    let pairs = [pair("a", "one", None), pair("b", "two", Some("a")), pair("c", "three", Some("unlogged"))];
    let log = read(json_lines(&pairs));
    assert_eq!(log.window(2), ["rules b", "one", "reply a", "two"]);
    let coverage = Vec::from_iter(log.transcript.calls.iter().map(|call| call.coverage));
    assert_eq!(coverage, [Coverage::Whole, Coverage::Whole, Coverage::ServerHeld]);
}

#[test]
fn a_bare_list_of_messages_is_one_call_for_each_reply() {
    let roles = ["user", "assistant", "user", "assistant", "user"];
    let log = read(Value::from_iter((0..5).map(|index| said(roles[index], format!("m{index}")))));
    assert_eq!(log.bill(), [3, 0, 0, 0]);
    assert_eq!(log.window(2), ["m0", "m1", "m2"]);
}

/// For each item, the index of the first one that equals it.
fn first_places<T: PartialEq>(items: &[T]) -> Vec<usize> {
    items.iter().map(|item| items.iter().position(|other| other == item).unwrap()).collect()
}

#[test]
fn interleaved_conversations_are_told_apart_even_if_they_start_alike_or_are_edited() {
    /// The owner of calls that belong to no conversation.
    const TITLER: usize = 3;
    for seed in 1..=4 {
        let mut random = Seeded::new(seed);
        let mut chats: [Vec<Value>; 4] = Default::default();
        let (mut pairs, mut owners) = (Vec::new(), Vec::new());
        for step in 0..40 {
            let owner = if step < 6 { step % 3 } else { random.below(4) };
            chats[TITLER].clear();
            let chat = &mut chats[owner];
            if chat.len() > 8 && random.below(3) == 0 {
                chat.drain(..4);
            }
            chat.push(said(
                "user",
                if owner == TITLER { format!("Give {step} a title") } else { "Go on".into() },
            ));
            let messages = [&[said("system", format!("It is {step}"))], &chat[..]].concat();
            let reply = said("assistant", format!("Part {step} for {owner}"));
            pairs.push(json!({
                "request": { "model": "gpt-4o", "messages": messages },
                "response": { "choices": [{ "message": reply }] },
            }));
            chat.push(reply);
            owners.push(owner);
        }
        let log = read(json_lines(&pairs));
        assert_eq!(first_places(&log.threads()), first_places(&owners), "seed {seed}");
        assert_eq!(log.threads()[owners.iter().position(|&owner| owner == TITLER).unwrap()], "single-calls");
    }
}
