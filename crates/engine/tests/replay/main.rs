//! Replays of whole runs, against their bills and against live windows.

use std::fs;

use async_trait::async_trait;
use ctxscope_budget::replay::{PolicyReplay, ReplayOptions};
use ctxscope_budget::{Policy, Summarizer, SummaryRequest, TrimItem, Trimmers, WindowOptions};
use ctxscope_core::{Basis, Result};
use ctxscope_engine::{
    Counting, Files, Fit, FitOptions, Helpers, MemoryFile, Run, Window, WindowSettings, WindowState,
};
use ctxscope_fixtures::conversations::Format::{self, Anthropic, Chat};
use ctxscope_fixtures::conversations::{Event, RandomRun};
use ctxscope_fixtures::{block_on, corpus, expected_totals, json_lines, marker, merged};
use ctxscope_import::editing::JsonRequest;
use serde_json::{Value, json};

/// In the corpus: those with over 100 calls whose window passes 100k.
const LONG_TRANSCRIPTS: [&str; 4] = [
    "claude-code/v2.1.136-long.jsonl",
    "claude-code/v2.1.33-long-compact.jsonl",
    "claude-code/v2.0.55-flat-agent/session.jsonl",
    "codex/v0.118.0-compacted.jsonl",
];

fn open_as(log: impl Into<Vec<u8>>, model: Option<&str>) -> Run {
    let counting = Counting { model: model.map(String::from), ..Counting::default() };
    block_on(Run::open(Files::single(MemoryFile::new("log", log)), &counting)).unwrap()
}

fn open(log: impl Into<Vec<u8>>) -> Run {
    open_as(log, None)
}

/// The messages of a Chat request, as a bare list.
fn open_messages(request: &Value) -> Run {
    open_as(request["messages"].to_string(), Some("gpt-4o"))
}

fn rows(run: &Run, options: Value, helpers: Helpers) -> Vec<PolicyReplay> {
    block_on(run.replay(&ReplayOptions::parse(&options).unwrap(), helpers)).unwrap().policies
}

fn row(run: &Run, options: Value) -> PolicyReplay {
    rows(run, options, Helpers::default()).remove(0)
}

#[track_caller]
fn assert_near(actual: u64, expected: u64, share: f64, what: &str) {
    assert!((actual as f64 / expected as f64 - 1.0).abs() <= share, "{what}: {actual} against {expected}");
}

/// The request of each call.
fn requests(format: Format, mut request: Value, events: impl Iterator<Item = Event>) -> Vec<Value> {
    let grow = |event| {
        request = format.with_more(request.take(), format.messages(&event));
        request.clone()
    };
    events.map(grow).collect()
}

/// Adds to the first result of a Chat tool loop.
fn append_to_first_result(request: &mut Value, text: &str) {
    let result = &mut request["messages"][3]["content"];
    *result = json!(format!("{} {text}", result.as_str().unwrap()));
}

#[test]
fn as_recorded_gives_back_the_bill_and_full_history_undoes_compactions() {
    let Some(corpus) = corpus() else { return };
    let mut undone = 0;
    for name in expected_totals(&corpus).keys() {
        if !name.starts_with("claude-code/") && !name.starts_with("codex/") {
            continue;
        }
        let run = open(fs::read(corpus.join(name)).unwrap());
        let report = run.report(None, false).unwrap();
        let is_billed =
            report.calls.iter().all(|call| call.usage.is_some_and(|usage| usage.input_tokens > 0));
        if report.calls.is_empty() || !is_billed {
            continue;
        }
        let [recorded, full] = ["as-recorded", "full"].map(|policy| row(&run, json!({"policy": policy})));
        assert_eq!(
            (recorded.input_tokens, recorded.basis),
            (report.totals.input_tokens, Basis::Billed),
            "{name}"
        );
        if report.threads.iter().all(|thread| thread.compactions.is_empty()) {
            assert_near(full.input_tokens, recorded.input_tokens, 0.001, name);
        } else if LONG_TRANSCRIPTS.contains(&&**name) {
            let (main, compaction) = (&report.threads[0], &report.threads[0].compactions[0]);
            let later_calls = main.headline.totals.calls + 1 - compaction.before_call as u64;
            let removed = compaction.window_before.unwrap().tokens - compaction.window_after.tokens;
            assert_near(full.input_tokens - recorded.input_tokens, later_calls * removed as u64, 0.1, name);
            assert!(full.breaks == 0 && full.facts_kept > recorded.facts_kept, "{name}");
            undone += 1;
        }
    }
    assert!(undone >= 2);
}

/// What one window sends, a request to a line, and the sum of their sizes.
fn fit_live(requests: &[Value], budget: u32, policy: &str) -> (String, u64) {
    let options = WindowOptions::parse(&json!({"budget": budget})).unwrap();
    let settings = WindowSettings::new(options, Policy::parse(&json!(policy)).unwrap(), Counting::default());
    let window = Window::new(settings, WindowState::default()).unwrap();
    let (mut log, mut input) = (String::new(), 0);
    for json in requests.iter().map(Value::to_string) {
        let request = JsonRequest::parse(&json).unwrap();
        let Fit::Done(patch, report) = block_on(window.fit(&request, &FitOptions::default())).unwrap() else {
            panic!("{policy} refused a call");
        };
        log += &(request.patched(patch).unwrap() + "\n");
        input += report.after as u64;
    }
    (log, input)
}

#[test]
fn a_replay_agrees_with_live_fits_of_the_same_run_counted_and_priced_by_the_report() {
    // Without identifiers in replies there is nothing to re-fetch.
    let with_plain_reply = |mut event: Event| {
        if let Some(text) = event.step.as_mut().and_then(|step| step.text.as_mut()) {
            *text = "Done.".into();
        }
        event
    };
    for (format, fields) in [(Anthropic, json!({"cache_control": marker()})), (Chat, json!({}))] {
        let events = RandomRun::new(8).without_images().take(90).map(with_plain_reply);
        let requests = requests(format, merged(&format.empty_request(), fields), events);
        let run = open(json_lines(&requests));
        for (policy, budget, input_error, read_error) in [
            ("full", 100_000, 0.002, Some(0.01)),
            ("default", 12_000, 0.05, Some(0.06)),
            ("sliding-window", 12_000, 0.05, None),
        ] {
            let (sent, input) = fit_live(&requests, budget, policy);
            let replayed = row(&run, json!({"budget": budget, "policy": policy}));
            assert_near(replayed.input_tokens, input, input_error, policy);
            if let Some(read_error) = read_error {
                let calls = open(sent).report(None, false).unwrap().calls;
                let read = calls.into_iter().map(|call| call.cache.unwrap().read_tokens).sum();
                assert_near(replayed.cache_read_tokens, read, read_error, policy);
            }
        }
    }
}

#[test]
fn a_cleared_result_that_a_later_reply_uses_is_priced_as_a_refetch() {
    let refetches = |reply: &str, policy: &Value| {
        let ending =
            [json!({"role": "assistant", "content": reply}), json!({"role": "user", "content": "Go on."})];
        let mut request = Chat.with_more(Chat.tool_loop("Read", 12), ending);
        append_to_first_result(&mut request, "const orderLedger_v2 = shardMap_77;");
        row(&open_messages(&request), json!({"policy": policy})).refetches
    };
    let (using, clearing) = (
        "Rename orderLedger_v2 and shardMap_77.",
        json!({"use": "clearResults", "when": "always", "extractTokens": 0}),
    );
    let priced = refetches(using, &clearing);
    assert!(priced.calls == 1 && priced.cost_usd > Some(0.0), "{priced:?}");
    assert_eq!(refetches("Nothing to rename.", &clearing).calls, 0);
    assert_eq!(refetches(using, &json!("full")).calls, 0);
}

struct Says(&'static str);

#[async_trait(?Send)]
impl Summarizer for Says {
    async fn summarize(&self, _: SummaryRequest) -> std::result::Result<String, String> {
        Ok(self.0.into())
    }
}

#[test]
fn a_summarisers_text_decides_which_facts_stay_and_its_calls_are_priced() {
    let mut request = Chat.tool_loop("sendEmail", 30);
    append_to_first_result(&mut request, "Ticket 5512.");
    let run = open_messages(&request);
    let [kept, lost] = ["It was ticket 5512.", "Nothing happened."].map(|summary| {
        let options = json!({"budget": 4_000, "policy": "default", "facts": ["5512", "absent"]});
        rows(&run, options, Helpers { summarizer: Some(&Says(summary)), trimmers: None }).remove(0)
    });
    assert_eq!(kept.fact_calls, [vec![(2, 31)], vec![]]);
    assert_eq!([kept.facts_kept, lost.facts_kept], [1, 0]);
    assert!(lost.fact_shares.tool_results.unwrap() < 0.5);
    assert!(kept.summarizer.calls > 1 && kept.summarizer.cost_usd > Some(0.0));
}

/// The first row keeps everything, and any other drops the tool results.
struct ByRow;

#[async_trait(?Send)]
impl Trimmers for ByRow {
    async fn trim(&self, row: usize, items: Vec<TrimItem>, _: i64) -> Result<Vec<usize>> {
        Ok((0..items.len()).filter(|&place| row == 0 || items[place].role != "tool").collect())
    }
}

#[test]
fn a_trimmer_of_the_callers_own_is_billed_for_what_it_keeps() {
    let policies = json!([{"trimmer": "all"}, {"trimmer": "no results"}, "full"]);
    let helpers = Helpers { summarizer: None, trimmers: Some(&ByRow) };
    let rows = rows(&open_messages(&Chat.tool_loop("Read", 12)), json!({"policies": policies}), helpers);
    let [all, bare, full] = &rows[..] else { panic!("{} rows", rows.len()) };
    assert_eq!((&*all.name, all.input_tokens, all.cost_usd), ("all", full.input_tokens, full.cost_usd));
    assert!(bare.input_tokens < full.input_tokens / 4);
    assert_eq!([all, bare].map(|row| row.fact_shares.tool_results), [Some(1.0), Some(0.0)]);
}

#[test]
fn interleaved_conversations_are_replayed_apart() {
    let [first, second] = [1, 2].map(|seed| {
        let events =
            [Event::said(&format!("Chat {seed}"))].into_iter().chain(RandomRun::new(seed).take(20).skip(1));
        requests(Chat, Chat.empty_request(), events)
    });
    let input = |log: String| {
        row(&open(log), json!({"budget": 4_000, "policy": "user-messages", "plant": 0})).input_tokens
    };
    let interleaved = json_lines(first.iter().zip(&second).flat_map(|(a, b)| [a, b]));
    assert_near(input(interleaved), input(json_lines(&first)) + input(json_lines(&second)), 0.01, "input");
}
