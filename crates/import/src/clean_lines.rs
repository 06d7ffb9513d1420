//! The fast way through a log: while each line is one good record, lines are parsed on several cores and added in
//! order. [`records`](crate::records) takes over at the first line that is not.

use std::ops::{ControlFlow, Range};

use ctxscope_core::source::{FileId, Sources, json_text};
use ctxscope_core::turns::take_turns;

use crate::json::Parsed;
use crate::records::{Position, Record};

/// It stays in a core's cache from its reading to its turn.
pub const WINDOW: usize = 256 << 10;
/// Enough for most last lines of a window to end in.
const FIRST_OVERHANG: usize = 8 << 10;
/// Each thread holds a line, so a longer one is left to the reader that has one thread.
const MOST_OVERHANG: usize = 8 << 20;
const USUAL_LINE: usize = 2 << 10;

/// Reads a record in two steps, of which the first needs nothing from the records before.
pub trait Parser: Sync {
    type Record<'a>;

    /// It is asked before the line is made valid text.
    fn passes_over(&self, line: &[u8]) -> bool;

    fn parse<'a>(&self, json: &'a str) -> Parsed<Self::Record<'a>>;
}

/// Returns how far it got. A fault in reading only stops it, and is left for the next reader to meet.
pub fn read<P: Parser>(
    sources: &dyn Sources,
    file: FileId,
    window: usize,
    parser: &P,
    add: impl FnMut(Record, &P::Record<'_>) -> Parsed + Send,
) -> Position {
    let windows = sources.size(file).div_ceil(window as u64) as usize;
    let (reached, _) = take_turns(windows, (Position::START, add), |index, bytes, turn| {
        let Some(lines) = read_lines(sources, file, index as u64 * window as u64, window, bytes) else {
            return turn.take(|_| ControlFlow::Break(()));
        };
        let batch = Batch::parse(&mut bytes[lines], parser);
        turn.take(|(reached, add)| {
            let first = *reached;
            for (within, json, parsed) in &batch.records {
                *reached = first.after(*within);
                if add(Record { json, offset: reached.offset }, parsed).is_err() {
                    return ControlFlow::Break(());
                }
            }
            *reached = first.after(batch.clean);
            if batch.is_whole { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
    });
    reached
}

/// A window's lines are those that follow a newline in it, and the file's first. Returns where they are in `bytes`.
fn read_lines(
    sources: &dyn Sources,
    file: FileId,
    offset: u64,
    window: usize,
    bytes: &mut Vec<u8>,
) -> Option<Range<usize>> {
    let rest = sources.size(file) - offset;
    let (mut filled, mut overhang) = (0, FIRST_OVERHANG.min(window));
    while overhang <= MOST_OVERHANG {
        let len = rest.min((window + overhang) as u64) as usize;
        bytes.resize(bytes.len().max(len), 0);
        sources.read(file, offset + filled as u64, &mut bytes[filled..len]).ok()?;
        let (own, beyond) = bytes[..len].split_at(window.min(len));
        let start = match memchr::memchr(b'\n', own) {
            _ if offset == 0 => 0,
            Some(newline) => newline + 1,
            None => return Some(0..0),
        };
        if let Some(newline) = memchr::memchr(b'\n', beyond) {
            return Some(start..window + newline + 1);
        }
        if len as u64 == rest {
            return Some(start..len);
        }
        (filled, overhang) = (len, overhang * 4);
    }
    None
}

#[derive(Clone, Copy, Default)]
struct Distance {
    bytes: usize,
    lines: u64,
}

impl Position {
    fn after(self, distance: Distance) -> Self {
        Self { offset: self.offset + distance.bytes as u64, line: self.line + distance.lines }
    }
}

/// The records of a window, up to its first line that is not one.
struct Batch<'a, P: Parser> {
    /// Each with how far into the window it starts, and its JSON.
    records: Vec<(Distance, &'a str, P::Record<'a>)>,
    clean: Distance,
    is_whole: bool,
}

impl<'a, P: Parser> Batch<'a, P> {
    fn parse(mut rest: &'a mut [u8], parser: &P) -> Self {
        let (size, mut clean) = (rest.len(), Distance::default());
        let mut records = Vec::with_capacity(size / USUAL_LINE);
        while rest.starts_with(b"{") {
            let (len, with_newline) = match memchr::memchr(b'\n', rest) {
                Some(newline) => (newline, newline + 1),
                None => (rest.len(), rest.len()),
            };
            let (line, later) = rest.split_at_mut(with_newline);
            if !parser.passes_over(&line[..len]) {
                let json = json_text(&mut line[..len]);
                let Ok(record) = parser.parse(json) else { break };
                records.push((clean, json, record));
            }
            clean = Distance { bytes: clean.bytes + with_newline, lines: clean.lines + 1 };
            rest = later;
        }
        Self { records, clean, is_whole: clean.bytes == size }
    }
}

#[cfg(test)]
mod tests {
    use ctxscope_core::source::InMemory;
    use proptest::prelude::*;
    use serde_json::{Map, Value};

    use super::*;
    use crate::records::{self, Sink};

    struct Objects;

    impl Parser for Objects {
        type Record<'a> = Map<String, Value>;

        fn passes_over(&self, line: &[u8]) -> bool {
            line == b"{\"idle\":1}"
        }

        fn parse(&self, json: &str) -> Parsed<Map<String, Value>> {
            serde_json::from_str(json)
        }
    }

    #[derive(Debug, Default, PartialEq)]
    struct Seen(Vec<(u64, String)>);

    impl Seen {
        fn add(&mut self, record: Record, object: &Map<String, Value>) -> Parsed {
            if object.contains_key("refused") {
                return Err(crate::json::wrong_shape());
            }
            self.0.push((record.offset, record.json.into()));
            Ok(())
        }
    }

    impl Sink for Seen {
        fn record(&mut self, record: Record) -> Parsed {
            if Objects.passes_over(record.json.as_bytes()) {
                return Ok(());
            }
            self.add(record, &Objects.parse(record.json)?)
        }
    }

    fn line() -> impl Strategy<Value = Vec<u8>> {
        const ODD: [&[u8]; 11] = [
            b"\n",
            b"\xef\xbb\xbf{}\n",
            b"  {}\n",
            b"{}\r\n",
            b"{}{}\n",
            b"{\n  \"a\": 1\n}\n",
            b"{\"cut\":\"o",
            b"{\"refused\":1}\n",
            b"{\"stray\":\"\xe9 \\ud83d\"}\n",
            b"[{},{}]\n",
            b"{}",
        ];
        prop_oneof![
            12 => "[a-z é€]{0,90}".prop_map(|text| format!("{{\"text\":\"{text}\"}}\n").into_bytes()),
            3 => Just(b"{\"idle\":1}\n".to_vec()),
            1 => prop::sample::select(&ODD[..]).prop_map(<[u8]>::to_vec),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_head_start_changes_nothing(lines in prop::collection::vec(line(), 0..30), window in 1..200usize) {
            let bytes = lines.concat();
            let sources = InMemory::single(&bytes);
            let (mut fast, mut plain) = (Seen::default(), Seen::default());
            let reached = read(&sources, 0, window, &Objects, |record, object| fast.add(record, object));
            let skipped = records::read_from(reached, &sources, 0, &mut fast).unwrap();
            prop_assert_eq!(skipped, records::read(&sources, 0, &mut plain).unwrap());
            prop_assert_eq!(fast, plain);
        }

        #[test]
        fn a_clean_log_is_read_to_its_end(sizes in prop::collection::vec(0..300usize, 0..30), window in 1..200usize) {
            let text: String = sizes.iter().map(|&size| format!("{{\"a\":\"{}\"}}\n", "x".repeat(size))).collect();
            let reached = read(&InMemory::single(text.as_bytes()), 0, window, &Objects, |_, _| Ok(()));
            prop_assert_eq!((reached.offset, reached.line), (text.len() as u64, sizes.len() as u64 + 1));
        }
    }
}
