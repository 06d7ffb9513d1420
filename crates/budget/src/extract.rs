//! Summaries without a model: the lines most likely to matter later, word for word.

use std::cmp::Reverse;

use ctxscope_core::{Result, parallel};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use crate::piece::Texts;

const LINE_CHARS: usize = 240;
/// A line with this score states something, and names a value or a rule or a fault.
pub const STANDS_OUT: i32 = 5;
/// The user's own words outrank any other line.
pub const USER_WEIGHT: i32 = 6;
const CUES: [&str; 13] = [
    "always",
    "because",
    "cannot",
    "confirm",
    "decid",
    "don't",
    "error",
    "fail",
    "important",
    "must",
    "never",
    "remember",
    "warn",
];

/// Whether a word tells of a rule, a decision or a fault.
fn is_cue(word: &[u8]) -> bool {
    // No cue is shorter, and these four letters rule out nearly every word.
    let Some(opening) = word.first_chunk::<4>().map(|opening| opening.map(|byte| byte.to_ascii_lowercase()))
    else {
        return false;
    };
    let starts = |cue: &&str| {
        cue.as_bytes().starts_with(&opening)
            && word.get(..cue.len()).is_some_and(|head| head.eq_ignore_ascii_case(cue.as_bytes()))
    };
    CUES.iter().any(starts) || word.ends_with(b"Error")
}

/// One piece of the history.
pub struct Passage {
    /// Who or what it is from.
    label: String,
    text: String,
    /// Added to each line's score.
    weight: i32,
    /// Its lines were picked and labelled before.
    is_extract: bool,
    is_result: bool,
}

impl Passage {
    pub fn of_extract(text: String) -> Self {
        Self { label: String::new(), text, weight: 0, is_extract: true, is_result: false }
    }

    pub fn of_result(label: String, text: String) -> Self {
        Self { is_result: true, ..Self::new(label, text, 0) }
    }

    pub fn extend(&mut self, text: &str, weight: i32) {
        self.text.push_str(text);
        self.weight += weight;
    }

    /// JSON is laid out a record to a line, with long strings on lines of their own.
    pub fn new(label: String, text: String, weight: i32) -> Self {
        fn lay_out(key: &str, value: &Value, lines: &mut String) {
            match value {
                Value::String(text) if text.contains('\n') || text.len() > LINE_CHARS / 2 => {
                    lines.extend([text, "\n"])
                }
                Value::Array(items) if !is_short(value) => {
                    items.iter().for_each(|item| lay_out(key, item, lines))
                }
                Value::Object(fields) if !is_short(value) => {
                    fields.iter().for_each(|(key, field)| lay_out(key, field, lines))
                }
                short => {
                    lines.extend([key, if key.is_empty() { "" } else { ": " }, &short.to_string(), "\n"])
                }
            }
        }
        fn is_short(value: &Value) -> bool {
            serde_json::to_writer(&mut [0; LINE_CHARS - 40][..], value).is_ok()
        }
        let Some(value) = text.starts_with(['{', '[']).then(|| serde_json::from_str(&text).ok()).flatten()
        else {
            return Self { label, text, weight, is_extract: false, is_result: false };
        };
        let mut text = String::new();
        lay_out("", &value, &mut text);
        Self { label, text, weight, is_extract: false, is_result: false }
    }
}

struct Line<'a> {
    label: &'a str,
    text: &'a str,
    score: i32,
}

/// Lines that score at least `least`, in their own order, best first as far as `max_tokens` goes.
pub fn extract(passages: &[Passage], max_tokens: i64, least: i32, texts: &dyn Texts) -> Result<String> {
    let by_passage = parallel::map(&Vec::from_iter(passages), |&passage| scored(passage));
    let mut lines: Vec<(usize, Line)> =
        by_passage.into_iter().flatten().enumerate().filter(|(_, line)| line.score >= least).collect();
    // Among equals, the newer is more likely to be still true.
    lines.sort_by_key(|(place, line)| Reverse((line.score, *place)));
    let (mut left, mut seen, mut picked) = (max_tokens, FxHashSet::default(), Vec::new());
    for (place, Line { label, text, .. }) in lines {
        if text.len() as i64 > left * 8 || !seen.insert(text) {
            continue;
        }
        let line = if label.is_empty() { text.to_owned() } else { format!("{label}: {text}") };
        let tokens = texts.count(&line)? + 1;
        if tokens <= left {
            left -= tokens;
            picked.push((place, line));
        }
        if left < 8 {
            break;
        }
    }
    picked.sort();
    Ok(picked.into_iter().map(|(_, line)| line).collect::<Vec<_>>().join("\n"))
}

fn scored(passage: &Passage) -> Vec<Line<'_>> {
    let lines: Vec<(&str, Traits)> =
        passage.text.lines().flat_map(sentences).map(|line| (line, Traits::of(line))).collect();
    let mut shapes: FxHashMap<u64, u32> = FxHashMap::default();
    lines.iter().for_each(|(_, traits)| *shapes.entry(traits.shape).or_default() += 1);
    let statements =
        lines.iter().filter(|(_, traits)| traits.is_statement && shapes[&traits.shape] < 3).count();
    let line = |&(text, ref traits): &(_, Traits)| {
        let when = |condition: bool, points: i32| if condition { points } else { 0 };
        let is_repeated = !passage.is_extract && shapes[&traits.shape] >= 3;
        let has_value = (1..=3).contains(&traits.values);
        let score = passage.weight
            + when(traits.is_statement, 2)
            + when(has_value, 1)
            + when(traits.is_statement && has_value, 2)
            + when(traits.is_statement && traits.has_cue, 2)
            // A sentence among code or data.
            + when(traits.is_statement && statements * 5 <= lines.len(), 1)
            + when(passage.is_extract && str::starts_with(text, "User: "), USER_WEIGHT)
            - when(is_repeated, 4);
        Line { label: &passage.label, text, score }
    };
    // Out of its context, what a tool's output tells the reader to do would pass for a standing order.
    lines.iter().filter(|(_, traits)| !(passage.is_result && traits.addresses_reader)).map(line).collect()
}

/// A line without its line number, in sentences if it is long.
fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let unnumbered =
        line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(['\t', '→']);
    let mut rest = unnumbered.unwrap_or(line).trim();
    std::iter::from_fn(move || {
        let reach = &rest[..rest.floor_char_boundary(LINE_CHARS)];
        let full_stop = || {
            let spaced =
                reach.as_bytes().windows(2).position(|pair| matches!(pair, [b'.' | b'?' | b'!', b' ']));
            spaced.map(|at| at + 2).or_else(|| reach.find('。').map(|at| at + '。'.len_utf8()))
        };
        let end = match reach.len() < rest.len() {
            true => full_stop().or(reach.rfind(' ').map(|space| space + 1)).unwrap_or(reach.len()),
            false => rest.len(),
        };
        let (sentence, later) = rest.split_at(end);
        rest = later.trim_start();
        (end > 0).then(|| sentence.trim_end())
    })
}

#[derive(Default)]
struct Traits {
    /// It reads as words, not as code or data.
    is_statement: bool,
    /// Words with a digit in them: identifiers, versions, amounts.
    values: usize,
    has_cue: bool,
    addresses_reader: bool,
    /// Equal for lines that start alike but for their numbers, as a log's do.
    shape: u64,
}

impl Traits {
    fn of(line: &str) -> Self {
        let mut traits = Self::default();
        let (mut words, mut plain) = (0, 0);
        for word in
            line.split_ascii_whitespace().map(|word| word.trim_matches(|c: char| c.is_ascii_punctuation()))
        {
            let has_digit = word.bytes().any(|byte| byte.is_ascii_digit());
            traits.values += usize::from(has_digit && word.len() >= 3);
            words += usize::from(!word.is_empty());
            traits.addresses_reader |= word.eq_ignore_ascii_case("you") || word == "MUST";
            traits.has_cue |= is_cue(word.as_bytes());
            plain += match word.is_ascii() {
                true => usize::from(
                    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'\''),
                ),
                // Scripts without spaces have about two characters to a word.
                false => word.chars().filter(|c| !c.is_ascii() && c.is_alphabetic()).count().div_ceil(2),
            };
        }
        let symbols = line
            .bytes()
            .filter(|byte| {
                matches!(
                    byte,
                    b'{' | b'}' | b'(' | b')' | b'[' | b']' | b'<' | b'>' | b'=' | b';' | b'|' | b'"'
                )
            })
            .count();
        traits.is_statement = plain >= 3 && plain * 2 >= words && symbols * 2 <= plain;
        let letters = line.bytes().filter(|byte| !byte.is_ascii_digit()).take(12);
        traits.shape = letters.fold(0, |shape, byte| shape.wrapping_mul(31).wrapping_add(byte.into()));
        traits
    }
}
