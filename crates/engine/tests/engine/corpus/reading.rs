//! Reads the corpus's files without the importers.

use std::fs;
use std::path::{Path, PathBuf};

use ctxscope_fixtures::parse_lines;
use serde::Deserialize;
use serde_json::Value;

pub const APIS: [&str; 4] = ["anthropic", "openai-chat", "openai-responses", "gemini"];

pub fn whole(path: &Path) -> Value {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

pub fn lines(path: &Path) -> Vec<Value> {
    parse_lines(&fs::read_to_string(path).unwrap())
}

pub fn yaml_documents(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap();
    serde_norway::Deserializer::from_str(&text)
        .map(|document| Value::deserialize(document).unwrap())
        .collect()
}

/// Requests with the usage that each was billed.
pub fn recordings(corpus: &Path, api: &str) -> Vec<Value> {
    lines(&corpus.join(format!("ground-truth/{api}.jsonl")))
}

/// The file that a recording was taken from.
pub fn source(recording: &Value) -> &str {
    string(&recording["source"]).split('#').next().unwrap()
}

/// At any depth.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().expect("an array")
}

/// Empty if it is none.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Zero if it is absent.
pub fn number(value: &Value) -> u64 {
    value.as_u64().or_else(|| string(value).parse().ok()).unwrap_or(0)
}

pub fn quantile(numbers: &[f64], share: f64) -> f64 {
    let mut sorted = numbers.to_vec();
    sorted.sort_by(f64::total_cmp);
    let place = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + place.fract() * (above - below)
}

pub fn relative_error(ours: i64, billed: i64) -> f64 {
    (ours as f64 / billed as f64 - 1.0).abs()
}
