//! Recognises text that differs from one request to the next by its nature.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::change_kind::ChangeKind;

const MONTH: &str = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?";
const CLOCK: &str = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?";
/// How far around a place a pattern can reach.
const REACH: usize = 64;

struct Patterns {
    id: Regex,
    time: Regex,
    /// Words that mark a value as this request's own, as only an example, and as a fixed date.
    current: Regex,
    example: Regex,
    fixed: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern: &str| Regex::new(pattern).expect("the pattern is valid");
    let date = format!(
        r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{{0,6}},? )?(?:\d{{4}}[-/]\d\d[-/]\d\d|\d\d?[/.]\d\d?[/.]\d{{4}}|{MONTH} \d\d?,? \d{{4}}|\d\d? {MONTH} \d{{4}})"
    );
    Patterns {
        id: compile(
            r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{16,40}\b|\b[a-z]{2,8}_[a-z]*\d[a-z0-9]{14,}\b",
        ),
        time: compile(&format!(
            r"{date}(?:(?:T|,? | at ){CLOCK})?|{CLOCK}|\b1[5-9]\d{{8}}(?:\d{{3}}|\.\d+)?\b"
        )),
        current: compile(
            r"(?i)\b(?:(?:today|current(?:ly)?|now|date|timestamp|generated|request|session|trace|run)(?:\b|_)[^.\n]{0,24}|time\W{0,3}[:=>]\W{0,3})$",
        ),
        example: compile(r"(?i)(?:e\.g\.|\b(?:examples?|such as|like|format(?:ted)?|ISO|RFC)\b)[^\n]{0,40}$"),
        fixed: compile(r"(?i)\b(?:cut-?off|since|until|before|after|deadline|released)\b[^.\n]{0,40}$"),
    }
});

fn around(text: &str, at: usize) -> Range<usize> {
    text.floor_char_boundary(at.saturating_sub(REACH))..text.ceil_char_boundary(at + REACH)
}

/// The kind of change at `at`, the first byte in which two texts differ, if it is a volatile value.
pub fn change_at(before: &str, after: &str, at: usize) -> Option<ChangeKind> {
    let covers = |pattern: &Regex, text: &str| {
        let window = around(text, at);
        pattern
            .find_iter(&text[window.clone()])
            .any(|found| (found.start()..=found.end()).contains(&(at - window.start)))
    };
    let in_both = |pattern| covers(pattern, before) && covers(pattern, after);
    let follows_digit = before[..at].ends_with(|c: char| c.is_ascii_digit());
    let past_number = |text: &str| {
        let rest = text[at..].trim_start_matches(|c: char| c.is_ascii_digit());
        (follows_digit || at + rest.len() < text.len())
            .then(|| rest.chars().take_while(|c| !c.is_ascii_digit()).take(16).collect::<String>())
    };
    if in_both(&PATTERNS.id) {
        Some(ChangeKind::Uuid)
    } else if in_both(&PATTERNS.time) {
        Some(ChangeKind::Timestamp)
    } else {
        (past_number(before).is_some() && past_number(before) == past_number(after))
            .then_some(ChangeKind::Counter)
    }
}

pub fn is_volatile(system_block: &str) -> bool {
    find(system_block, false).is_some()
}

/// The first value in a text that probably changes between requests. A date with a time, or a UUID, does unless it
/// is an example; other dates and IDs need words that say so. In a message, which may quote a log, all do.
pub fn find(text: &str, is_message: bool) -> Option<(ChangeKind, usize)> {
    let (mut line_start, mut in_example) = (0, false);
    text.split_inclusive('\n').find_map(|line| {
        line_start += line.len();
        in_example = (in_example || line.contains("<example")) && !line.contains("</example");
        if in_example {
            return None;
        }
        // Patterns are slow, and most lines have no number.
        line.bytes().filter(u8::is_ascii_digit).nth(2)?;
        let first_in = |kind, pattern: &Regex| {
            let is_volatile = |found: &regex_lite::Match| {
                let lead = &line[around(line, found.start()).start..found.start()];
                let is_plain = found.as_str().matches('-').count() == 4
                    || (found.as_str().contains(':') && found.len() > 14);
                !PATTERNS.example.is_match(lead)
                    && !PATTERNS.fixed.is_match(lead)
                    && ((is_plain && !is_message) || PATTERNS.current.is_match(lead))
            };
            pattern
                .find_iter(line)
                .find(is_volatile)
                .map(|found| (kind, line_start - line.len() + found.start()))
        };
        first_in(ChangeKind::Timestamp, &PATTERNS.time)
            .into_iter()
            .chain(first_in(ChangeKind::Uuid, &PATTERNS.id))
            .min_by_key(|found| found.1)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn volatile_values_are_told_from_fixed_ones() {
        for text in [
            "Rules.\n2027-01-02T10:00:00Z",
            "Today is Saturday, January 2, 2027.",
            "Current time: 10:41",
            "User information - local: 2027-01-02T10:41:07Z",
            "Knowledge cutoff: 2024-06. Current date: 2027-01-02",
            "Context last updated: 2027-01-02T10:41:07Z",
            "run 0b9e4c1a-77d2-4c0e-9f55-3a1d2e6b8c90",
        ] {
            assert!(find(text, false).is_some(), "{text}");
        }
        for text in [
            "Your knowledge cutoff date is 2025-01-31.",
            "Write times like 2024-05-01T09:00:00Z.",
            "We open at 9:00 and close at 17:30.",
            "Refund within 100 days.",
            "Lunch time is 12:30.",
            "In ISO 8601 (2024-01-15T09:00:00Z)",
            "<example>\n2024-05-02T15:00:00\n</example>",
        ] {
            assert_eq!(find(text, false), None, "{text}");
        }
    }
}
