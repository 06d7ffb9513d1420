//! Each call's figures, and its window in detail.

use std::collections::BTreeMap;

use ctxscope_core::{Basis, Bucket, CallRef};
use ctxscope_fixtures::{
    ClaudeLog, Seeded, anthropic_request_with, json_lines, marker, push, said, session, text, tool_result,
    tool_use, wire_log,
};
use serde_json::{Value, json};

use crate::examine::{examine, report};

#[test]
fn a_count_above_the_bill_makes_not_in_log_negative_and_the_buckets_still_add_up() {
    let buckets =
        report(wire_log().replace(r#""prompt_tokens":100"#, r#""prompt_tokens":10"#)).calls[0].buckets;
    assert!(buckets.not_in_log < 0);
    assert_eq!(buckets.total(), 10);
}

#[test]
fn a_bare_list_of_messages_has_no_bill_and_no_price() {
    let roles = ["user", "assistant", "user", "assistant", "user"];
    let report = report(Value::from_iter((0..5).map(|index| said(roles[index], format!("m{index}")))));
    let calls = report.calls.iter().map(|call| (call.turn, call.usage, call.buckets.not_in_log));
    assert_eq!(Vec::from_iter(calls), [(1, None, 0), (2, None, 0), (3, None, 0)]);
    assert_eq!((report.headline.input.basis, report.totals.cost_usd), (Basis::Estimated, None));
}

#[test]
fn a_call_is_partial_only_if_the_response_that_it_continues_is_not_in_the_log() {
    let pairs = [("a", None), ("b", Some("a")), ("c", Some("unlogged"))].map(|(id, previous)| {
        json!({
            "request": { "model": "gpt-5", "input": id, "previous_response_id": previous },
            "response": { "id": id, "output": [said("assistant", "Yes.")] },
        })
    });
    let bases = Vec::from_iter(report(json_lines(&pairs)).calls.iter().map(|call| call.basis));
    assert_eq!(bases, [Basis::Estimated, Basis::Estimated, Basis::Partial]);
}

#[test]
fn geminis_model_and_whether_vertex_ai_bills_it_come_from_the_url() {
    let request = |base: &str| {
        let url = format!("{base}/models/gemini-2.5-flash:generateContent");
        json!({ "url": url, "body": { "contents": [{ "parts": [{ "text": "hi" }] }] } })
    };
    let response = json!({ "body": { "usageMetadata": { "promptTokenCount": 2 } } });
    let direct = report(json!([{ "request": request("https://api.example/v1beta"), "response": response }]));
    let call = &direct.calls[0];
    assert_eq!(
        (&*direct.format, call.model.as_deref(), call.buckets.not_in_log),
        ("gemini", Some("gemini-2.5-flash"), 0)
    );
    let on_vertex = request("https://cloud.example/v1/projects/p/locations/l/publishers/google");
    assert_eq!(report(json!([{ "request": on_vertex }])).calls[0].counted, 1);
}

#[test]
fn the_call_after_a_compaction_shows_what_went_in_and_what_came_out() {
    let detail = examine(session()).detail(&CallRef::of_main(5));
    let summary = detail.buckets.iter().find(|it| it.bucket == Bucket::Summary).unwrap();
    assert_eq!(detail.compaction.unwrap().before_call, 5);
    assert_eq!(detail.removed[0].label, "Bash result");
    assert!(summary.groups[0].blocks[0].is_new);
}

/// With two models, thinking, rewinds and compactions.
fn random_session(random: &mut Seeded) -> ClaudeLog {
    let words = |random: &mut Seeded| "word ".repeat(1 + random.below(40));
    let mut log = ClaudeLog::default();
    let mut tips = vec![log.user(words(random))];
    for step in 0..14 {
        let id = format!("t{step}");
        log.model = ["claude-sonnet-4-5", "claude-opus-4-7"][random.below(2)];
        let mut reply = Vec::new();
        if random.below(2) == 1 {
            reply.push(json!({ "type": "thinking", "thinking": words(random) }));
        }
        reply.push(tool_use(&id, "Read", json!({ "path": words(random) })));
        log.assistant(reply, 10 * (1 + random.below(300) as u64));
        tips.push(log.user([tool_result(&id, words(random))]));
        if random.below(6) == 0 {
            log.tip = tips[random.below(tips.len())].clone();
        }
        if random.below(9) == 0 {
            log.compact(&words(random));
        }
        if random.below(3) == 0 {
            log.user("continue");
        }
    }
    log
}

#[test]
fn in_random_sessions_every_figure_equals_the_sum_of_its_parts() {
    for seed in 1..=25 {
        let run = examine(random_session(&mut Seeded::new(seed)));
        let mut carried: BTreeMap<usize, i64> = BTreeMap::new();
        for call in &run.report.calls {
            assert_eq!(call.buckets.total(), call.usage.unwrap().input_tokens as i64, "seed {seed}");
            for bucket in run.detail(&CallRef { thread: call.thread.clone(), number: call.number }).buckets {
                if bucket.bucket != Bucket::NotInLog {
                    let in_blocks: i64 = bucket.groups.iter().map(|group| group.tokens).sum();
                    assert_eq!(bucket.scaffolding + in_blocks, bucket.tokens, "seed {seed}");
                }
                for row in bucket.groups.iter().flat_map(|group| &group.blocks) {
                    *carried.entry(row.block).or_default() += row.tokens;
                }
            }
        }
        let mut costliest = Vec::from_iter(carried.into_values());
        costliest.sort_by(|a, b| b.cmp(a));
        costliest.truncate(50);
        assert_eq!(
            Vec::from_iter(run.report.items.iter().map(|item| item.carried_tokens)),
            costliest,
            "seed {seed}"
        );
    }
}

fn random_request(random: &mut Seeded, has_citations: bool) -> Value {
    let mut request = anthropic_request_with(random.below(6), None);
    if random.below(3) == 0 {
        push(&mut request["system"], text("Be brief."));
    }
    let messages = request["messages"].as_array_mut().unwrap();
    let source = json!({ "type": "text", "data": "Terms." });
    let document = json!({ "type": "document", "source": source, "citations": { "enabled": has_citations } });
    push(&mut messages[0]["content"], document);
    for message in [0, random.below(messages.len())] {
        if random.below(2) == 1 {
            messages[message]["content"][0]["cache_control"] = marker();
        }
    }
    if messages.len() > 2 && random.below(6) == 0 {
        messages.drain(1..3);
    }
    if random.below(5) == 0 {
        messages.clear();
    }
    request
}

#[test]
fn a_request_in_a_log_is_read_as_it_is_on_its_own_however_much_it_shares_with_the_one_before() {
    for seed in 1..=20 {
        let mut random = Seeded::new(seed);
        let log = json_lines(&Vec::from_iter((0..8).map(|_| random_request(&mut random, seed % 2 == 0))));
        // Other spacing on each line leaves nothing to share.
        let opening = r#""messages":["#;
        let spaced = log
            .lines()
            .enumerate()
            .map(|(index, line)| line.replace(opening, &(opening.to_owned() + &" ".repeat(index))));
        assert_eq!(report(&log).calls, report(Vec::from_iter(spaced).join("\n")).calls, "seed {seed}");
    }
}
