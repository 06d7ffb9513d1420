//! Logs with a few values or one byte changed at random. Set `SEEDS` to multiply their number.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ctxscope_budget::replay::ReplayOptions;
use ctxscope_core::{CallRef, Config, ErrorCode, Result};
use ctxscope_engine::{Files, Helpers, Log};
use ctxscope_fixtures::samples::{self, Content, Sample};
use ctxscope_fixtures::{Seeded, block_on, remove, session};
use serde_json::{Value, json};

use crate::open::{assert_buckets_add_up, file, try_open};

/// Stands for a lone surrogate, which a Rust string cannot hold.
const SURROGATE: &str = "<surrogate>";

/// The JSON pointer of everything within a value.
fn pointers(value: &Value, path: &str, found: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, inner)| (key.clone(), inner)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, inner)| (index.to_string(), inner)).collect()
        }
        _ => Vec::new(),
    };
    for (key, inner) in children {
        let pointer = format!("{path}/{key}");
        pointers(inner, &pointer, found);
        found.push(pointer);
    }
}

/// Puts something else in place of one value, or takes it out.
fn mutate(root: &mut Value, random: &mut Seeded) {
    let mut places = Vec::new();
    pointers(root, "", &mut places);
    if places.is_empty() {
        return;
    }
    let [place, other] = [(); 2].map(|()| &places[random.below(places.len())]);
    let strangers = json!([
        null, "", format!("é{SURROGATE}"), "[", -1, 1e300, true, [], {}, [[]], [null], { "type": "text" },
        root.pointer(other),
    ]);
    let strangers = strangers.as_array().unwrap();
    let (holder, key) = place.rsplit_once('/').unwrap();
    match strangers.get(random.below(strangers.len() + 1)) {
        None if root.pointer(holder).unwrap().is_object() => {
            remove(root.pointer_mut(holder).unwrap(), key);
        }
        stranger => *root.pointer_mut(place).unwrap() = stranger.cloned().unwrap_or_default(),
    }
}

fn mutated(sample: &Sample, seed: u64) -> Vec<u8> {
    let mut random = Seeded::new(seed);
    let mut mutated_json = || {
        let mut value = sample.json();
        for _ in 0..=random.below(3) {
            mutate(&mut value, &mut random);
        }
        value
    };
    let content = match &sample.content {
        Content::Value(_) => Content::Value(mutated_json()),
        Content::Lines(_) => Content::Lines(mutated_json().as_array().unwrap().clone()),
        yaml => yaml.clone(),
    };
    let changes_a_byte = matches!(content, Content::Yaml(_)) || seed.is_multiple_of(4);
    let mut bytes = Sample { content, ..*sample }.saved().replace(SURROGATE, r"\ud800").into_bytes();
    if changes_a_byte {
        let place = random.below(bytes.len());
        bytes[place] = random.below(256) as u8;
    }
    bytes
}

fn use_every_way(log: &[u8], replays: bool) -> Result<()> {
    let totals = Log::totals(Files(vec![file(log)]), &Config::default());
    let run = try_open(log)?;
    assert!(totals.is_ok(), "{totals:?}");
    let report = run.report(None, true)?;
    assert_buckets_add_up(&report, "a mutated log");
    assert!(run.search("e", true)?.calls as u64 <= report.totals.calls);
    assert!(run.html(true)?.ends_with("</html>"));
    for call in report.calls {
        run.detail(&CallRef { thread: call.thread, number: call.number }, usize::MAX, true)?;
    }
    if replays {
        let options = ReplayOptions::parse(&json!({ "policies": ["as-recorded", "default"] })).unwrap();
        block_on(run.replay(&options, Helpers::default()))?;
    }
    Ok(())
}

#[test]
fn mutated_logs_are_read_or_refused_and_nothing_panics() {
    let seeds = 40 * std::env::var("SEEDS").map_or(1, |times| times.parse().unwrap());
    let content = Content::Lines(session().records);
    let claude_code = Sample { name: "Claude Code", format: "claude-code", content, has_usage: true };
    for sample in samples::all().iter().chain([&claude_code]) {
        let mut read = 0;
        for seed in 1..=seeds {
            let log = mutated(sample, seed);
            match catch_unwind(AssertUnwindSafe(|| use_every_way(&log, seed % 4 == 1))) {
                Ok(Ok(())) => read += 1,
                Ok(Err(error)) => assert_ne!(error.code, ErrorCode::Internal, "{}, seed {seed}", sample.name),
                Err(_) => panic!("{}, seed {seed}:\n{}", sample.name, String::from_utf8_lossy(&log)),
            }
        }
        assert!(read > 0, "{}: every log was refused", sample.name);
    }
}
