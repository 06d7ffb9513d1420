//! HTTP archives, as browsers, proxies and Polly.JS write them.

use serde::Deserialize;

use crate::builder::Builder;
use crate::clock;
use crate::json::{Fields, Parsed, Raw};
use crate::wire::{Mode, add_or_note};

#[derive(Deserialize)]
struct Archive<'a> {
    #[serde(borrow)]
    log: Log<'a>,
}

#[derive(Deserialize)]
struct Log<'a> {
    #[serde(borrow)]
    entries: Vec<Raw<'a>>,
}

pub fn recognises(fields: &Fields) -> bool {
    fields.get("log").is_some_and(|log| Fields::of(log.json()).has(&["entries"]))
}

pub fn record(builder: &mut Builder, json: &str) -> Parsed {
    let mut entries = serde_json::from_str::<Archive>(json)?.log.entries;
    entries.sort_by_cached_key(|entry| {
        Fields::of(entry.json())
            .get("startedDateTime")
            .and_then(clock::seconds_of)
            .map(|seconds| (seconds * 1e3) as i64)
    });
    entries.into_iter().for_each(|entry| add_or_note(builder, entry.json(), Mode::Traffic));
    Ok(())
}
