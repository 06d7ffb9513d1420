//! Splits a file into JSON records: one a line, pretty-printed, run together, or the elements of an array.

use std::ops::ControlFlow;

use ctxscope_core::source::{FileId, Sources, json_text};
use ctxscope_core::{Error, ErrorCode, Result};
use serde::de::IgnoredAny;

use crate::json::{Extent, Parsed, Raw};

/// The largest single record. A file may hold any number of them.
const MAX_RECORD_BYTES: usize = 512 << 20;
/// Telling a file's format mostly takes one record.
const FIRST_WINDOW: usize = 8 << 10;
const WINDOW: usize = 1 << 20;

const INVALID: &str = "not valid JSON";
const CUT_OFF: &str = "the JSON is cut off";
const TOO_DEEP: &str = "nested more than 128 deep, which is the limit";
const UNEXPECTED: &str = "valid JSON, but not in the expected shape";

/// Whether a line that was skipped for this reason may have held a good record.
pub fn is_damage(reason: &str) -> bool {
    [CUT_OFF, TOO_DEEP].contains(&reason)
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub json: &'a str,
    /// Where `json` starts in the file.
    pub offset: u64,
}

pub trait Sink {
    /// Must change nothing if `record` turns out not to be valid JSON: it may be offered a fragment.
    fn record(&mut self, record: Record) -> Parsed;

    /// Whether to stop reading.
    fn done(&self) -> bool {
        false
    }

    /// Whether an array with this first element is one record, and not a list of records.
    fn takes_array(&self, _first: Raw) -> bool {
        false
    }
}

pub type Skipped = Vec<(u64, &'static str)>;

/// The start of a line.
#[derive(Clone, Copy)]
pub struct Position {
    pub offset: u64,
    pub line: u64,
}

impl Position {
    pub const START: Self = Self { offset: 0, line: 1 };
}

/// Feeds a file's records to `sink`, and returns the lines that it had to skip.
pub fn read(sources: &dyn Sources, file: FileId, sink: &mut dyn Sink) -> Result<Skipped> {
    read_from(Position::START, sources, file, sink)
}

pub fn read_from(
    from: Position,
    sources: &dyn Sources,
    file: FileId,
    sink: &mut dyn Sink,
) -> Result<Skipped> {
    let Position { offset, line } = from;
    let size = sources.size(file);
    let mut splitter = Splitter { sink, skipped: Vec::new(), offset, line, broken_until: 0, in_wreck: false };
    let (mut window, mut bytes) = (FIRST_WINDOW, Vec::new());
    while splitter.offset < size && !splitter.sink.done() {
        let start = splitter.offset;
        let len = (size - start).min(window as u64) as usize;
        bytes.resize(len, 0);
        sources.read(file, start, &mut bytes)?;
        let at_end = start + len as u64 == size;
        let whole_lines = if at_end { len } else { memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1) };
        splitter.split(json_text(&mut bytes[..whole_lines]), at_end);
        window = match splitter.offset > start {
            true => (window * 4).min(WINDOW),
            false if window < MAX_RECORD_BYTES => (window * 4).min(MAX_RECORD_BYTES),
            false => {
                let (name, line, limit) = (sources.name(file), splitter.line, MAX_RECORD_BYTES >> 20);
                let message =
                    format!("{name}, line {line}: one JSON value is over the limit of {limit} MiB.");
                return Err(Error::new(ErrorCode::TooLarge, message));
            }
        };
    }
    Ok(splitter.skipped)
}

struct Splitter<'s> {
    sink: &'s mut dyn Sink,
    skipped: Skipped,
    offset: u64,
    line: u64,
    /// A value failed to parse this far ahead. Values that start before here must end on their own line,
    /// or a damaged file would be scanned once for each of its lines.
    broken_until: u64,
    /// Inside a damaged pretty-printed record, which is reported once and not line by line.
    in_wreck: bool,
}

impl Splitter<'_> {
    /// Consumes all of `text` but a last record that goes on beyond it.
    fn split(&mut self, mut text: &str, at_end: bool) {
        while !text.is_empty() && !self.sink.done() {
            let ControlFlow::Continue(consumed) = self.step(text, at_end) else { return };
            self.offset += consumed as u64;
            text = &text[consumed..];
        }
    }

    fn step(&mut self, text: &str, at_end: bool) -> ControlFlow<(), usize> {
        if let Some(next_line) = text.strip_prefix('\n') {
            self.line += 1;
            self.in_wreck &= !next_line.starts_with(['{', '[']);
            return ControlFlow::Continue(1);
        }
        let blank = text.len() - text.trim_start_matches([' ', '\t', '\r', '\u{feff}']).len();
        if blank > 0 {
            return ControlFlow::Continue(blank);
        }
        let line = &text[..memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len())];
        // Nearly always a line is one record, and the sink's own parse is the only pass over it.
        if self.in_wreck || (line.starts_with('{') && self.offer(line, self.offset).is_ok()) {
            return ControlFlow::Continue(line.len());
        }
        let scope = if self.offset < self.broken_until { line } else { text };
        let mut values = serde_json::Deserializer::from_str(scope).into_iter::<IgnoredAny>();
        let mut consumed = 0;
        while consumed < line.trim_end().len() && !self.sink.done() {
            match values.next() {
                Some(Ok(_)) => {
                    let json = scope[consumed..values.byte_offset()].trim_start();
                    self.value(json, self.offset + (values.byte_offset() - json.len()) as u64);
                    consumed = values.byte_offset();
                }
                _ if consumed > 0 => break,
                Some(Err(error)) if error.is_eof() && !at_end && scope.len() == text.len() => {
                    return ControlFlow::Break(());
                }
                failure => {
                    let error = failure.and_then(|result| result.err());
                    let lines = error.as_ref().map_or(0, |error| error.line().saturating_sub(1));
                    let reach: usize = scope.split_inclusive('\n').take(lines).map(str::len).sum();
                    self.broken_until = self.broken_until.max(self.offset + reach as u64);
                    self.in_wreck = matches!(line.trim_end(), "{" | "[");
                    let ends_early =
                        error.is_some_and(|error| error.is_eof()) || (lines > 0 && !self.in_wreck);
                    match ends_early {
                        true => self.skip(self.line, CUT_OFF),
                        false => self.skip(self.line + lines as u64, INVALID),
                    }
                    return ControlFlow::Continue(line.len());
                }
            }
        }
        self.line += newlines(&text[..consumed]);
        ControlFlow::Continue(consumed)
    }

    fn value(&mut self, json: &str, offset: u64) {
        let elements = if json.starts_with('[') { serde_json::from_str::<Vec<Raw>>(json).ok() } else { None };
        match elements {
            Some(elements) if elements.first().is_some_and(|&first| !self.sink.takes_array(first)) => {
                let (mut line, mut passed) = (self.line, 0);
                for element in elements.into_iter().map(Raw::json) {
                    let start = Extent::of(json).offset_of(element).expect("it was parsed from there");
                    line += newlines(&json[std::mem::replace(&mut passed, start)..start]);
                    if !self.sink.done() {
                        self.offer_or_skip(element, offset + start as u64, line);
                    }
                }
            }
            _ => self.offer_or_skip(json, offset, self.line),
        }
    }

    fn offer_or_skip(&mut self, json: &str, offset: u64, line: u64) {
        if let Err(error) = self.offer(json, offset) {
            self.skip(
                line,
                if error.to_string().starts_with("recursion limit") { TOO_DEEP } else { UNEXPECTED },
            );
        }
    }

    fn offer(&mut self, json: &str, offset: u64) -> Parsed {
        self.sink.record(Record { json, offset })
    }

    fn skip(&mut self, line: u64, reason: &'static str) {
        if self.skipped.last().is_none_or(|last| last.0 != line) {
            self.skipped.push((line, reason));
        }
    }
}

fn newlines(text: &str) -> u64 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64
}

#[cfg(test)]
mod tests {
    use ctxscope_core::source::InMemory;
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    struct Collect<'a>(&'a str, Vec<Value>);

    impl Sink for Collect<'_> {
        fn record(&mut self, record: Record) -> Parsed {
            let object: serde_json::Map<String, Value> = serde_json::from_str(record.json)?;
            assert!(self.0[record.offset as usize..].starts_with(record.json));
            self.1.push(object.into());
            Ok(())
        }
    }

    fn split(text: &str) -> (Vec<Value>, Skipped) {
        let mut sink = Collect(text, Vec::new());
        let skipped = read(&InMemory::single(text.as_bytes()), 0, &mut sink).unwrap();
        (sink.1, skipped)
    }

    #[test]
    fn a_broken_line_costs_only_itself() {
        let (records, skipped) =
            split("{\"a\":1}\n{\"b\":\n{\"c\":3}\nnoise\n\n{\"d\":4}{\"e\":5}\n7\n{\"f\":\"cu");
        assert_eq!(records, [json!({"a": 1}), json!({"c": 3}), json!({"d": 4}), json!({"e": 5})]);
        assert_eq!(skipped, [(2, CUT_OFF), (4, INVALID), (7, UNEXPECTED), (8, CUT_OFF)]);
    }

    #[test]
    fn a_damaged_pretty_printed_record_is_reported_once() {
        let (records, skipped) =
            split("{\n  \"a\": [\n    {\"b\": 1},\n    oops\n  ]\n}\n{\n  \"c\": 3\n}\n{\n  \"d\": [");
        assert_eq!(records, [json!({"c": 3})]);
        assert_eq!(skipped, [(4, INVALID), (10, CUT_OFF)]);
    }

    #[test]
    fn lines_that_never_close_are_each_reported() {
        assert_eq!(split(&"{\"a\":\n".repeat(200_000)).1.len(), 200_000);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn layout_does_not_change_the_records(texts in prop::collection::vec(("\\PC{0,12}", 0..9000usize), 1..12)) {
            let records: Vec<Value> = texts.iter().map(|(text, n)| json!({"t": text.repeat(*n), "l": [{"n": n}]})).collect();
            let each = |write: fn(&Value) -> String| records.iter().map(write).collect::<String>();
            for text in [
                each(|r| format!("{r}\n")),
                each(|r| format!("{r}")),
                each(|r| format!("{r:#}\n")),
                format!("\u{feff}{}", each(|r| format!("  {r}\r\n\r\n"))),
                format!("{:#}", Value::from(records.clone())),
            ] {
                prop_assert_eq!(split(&text), (records.clone(), vec![]));
            }
        }
    }
}
