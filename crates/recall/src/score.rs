//! What an answer amounts to.

use serde::{Deserialize, Serialize};

use crate::plan::Trial;

const ABSTENTIONS: [&str; 20] = [
    "not know",
    "don't know",
    "not listed",
    "not found",
    "not in the",
    "not available",
    "not provided",
    "not mentioned",
    "not specified",
    "not given",
    "not sure",
    "not have",
    "don't have",
    "doesn't",
    "does not",
    "unknown",
    "unable",
    "cannot",
    "can't",
    "no information",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Hit,
    /// A value from elsewhere in the prompt, such as another record's.
    Neighbour,
    Invented,
    Abstained,
    /// It reached the limit of tokens, or ended, before it said anything to judge.
    Unanswered,
    /// The prompt is longer than the model takes.
    NotRun,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Neighbour {
    /// The line that the value is from.
    pub line: String,
    /// How many lines after the right one that is; null if the prompt lacks the right one.
    pub distance: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    pub neighbour: Option<Neighbour>,
}

impl Outcome {
    pub const ALL: [Self; 6] =
        [Self::Hit, Self::Neighbour, Self::Invented, Self::Abstained, Self::Unanswered, Self::NotRun];

    pub fn label(self) -> &'static str {
        ["hit", "another value", "invented", "abstained", "no answer", "not run"][self as usize]
    }
}

/// Whether `text` has `value`, and not as part of a longer word or number.
pub(crate) fn holds(text: &str, value: &str) -> bool {
    let (text, value) = (text.to_lowercase(), value.to_lowercase());
    let joins = |c: char| c.is_ascii_alphanumeric();
    text.match_indices(&value)
        .any(|(at, _)| !text[..at].ends_with(joins) && !text[at + value.len()..].starts_with(joins))
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The values in an answer that could be meant as `expected`: numbers for a number, else words with a digit.
fn values<'a>(answer: &'a str, expected: &'a str) -> impl Iterator<Item = &'a str> {
    let is_part = |c: char| {
        if is_number(expected) { c.is_ascii_digit() } else { c.is_alphanumeric() || "-_".contains(c) }
    };
    answer
        .split(move |c| !is_part(c))
        .filter(|word| word.len() >= expected.len().min(3) && word.contains(|c: char| c.is_ascii_digit()))
}

/// Whether more tokens could not change the outcome.
pub fn is_decided(answer: &str, expected: &str) -> bool {
    // The last word may yet grow.
    let settled = answer.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    if is_number(expected) {
        values(settled, expected).any(|value| value.len() == expected.len())
    } else {
        holds(settled, expected)
    }
}

/// `is_cut_off` if the answer reached the limit of tokens.
pub fn judge(trial: &Trial, answer: &str, is_cut_off: bool) -> Verdict {
    let expected = trial.expected.as_str();
    // Of several numbers, the first of the right length is the answer; one before it may be a case's.
    let fitting = values(answer, expected).find(|value| is_number(expected) && value.len() == expected.len());
    let said = fitting.or_else(|| values(answer, expected).next());
    let lines: Vec<&str> = trial.messages.iter().flat_map(|message| message.content.lines()).collect();
    let line_of = |value: &str| lines.iter().position(|line| holds(line, value));
    let lower = answer.to_lowercase().replace('’', "'");
    let (outcome, line) = match said.map(line_of) {
        _ if fitting.map_or(holds(answer, expected), |value| value == expected) => (Outcome::Hit, None),
        _ if fitting.is_none() && ABSTENTIONS.iter().any(|words| lower.contains(words)) => {
            (Outcome::Abstained, None)
        }
        Some(Some(line)) => (Outcome::Neighbour, Some(line)),
        None if is_cut_off || !answer.contains(char::is_alphanumeric) => (Outcome::Unanswered, None),
        _ => (Outcome::Invented, None),
    };
    let neighbour = line.map(|line| Neighbour {
        line: lines[line].chars().take(200).collect(),
        distance: line_of(expected).map(|right| line as i64 - right as i64),
    });
    Verdict { outcome, neighbour }
}

#[cfg(test)]
mod tests {
    use ctxscope_budget::replay::ChatMessage;

    use super::*;

    fn verdict(expected: &str, answer: &str, is_cut_off: bool) -> (Outcome, Option<i64>) {
        let text = "Case 55501 is on 1111.\nCase 55502 is on 2222, shard pay-7a.\nCase 55503 is on 3333, shard pay-9.";
        let trial = Trial {
            condition: 0,
            messages: vec![ChatMessage::new("user", text.into())],
            answer_prefix: String::new(),
            expected: expected.into(),
        };
        let Verdict { outcome, neighbour } = judge(&trial, answer, is_cut_off);
        (outcome, neighbour.and_then(|neighbour| neighbour.distance))
    }

    #[test]
    fn each_kind_of_answer_has_its_outcome() {
        use Outcome::*;
        for (expected, answer, outcome) in [
            ("3333", " 3333.", (Hit, None)),
            ("3333", "Case 55503 is on 3333", (Hit, None)),
            ("3333", "1111, or 3333", (Neighbour, Some(-2))),
            ("3333", " 33334", (Invented, None)),
            ("3333", " 5550", (Invented, None)),
            ("3333", "I don’t know; case 55501 is another's.", (Abstained, None)),
            ("pay-7a", "It is PAY-7A.", (Hit, None)),
            ("pay-7a", "pay-9", (Neighbour, Some(1))),
            ("pay-7a", "pay-7ab", (Invented, None)),
            ("pay-7a", " the pool.", (Invented, None)),
            ("pay-7a", "", (Unanswered, None)),
        ] {
            assert_eq!(verdict(expected, answer, false), outcome, "{answer}");
        }
        assert_eq!(verdict("3333", "The extension that you asked", true).0, Unanswered);
    }

    #[test]
    fn stopping_early_never_changes_an_outcome() {
        for (expected, answer) in [
            ("3333", " 33334 or 3333."),
            ("3333", "Case 55503: 2222, not 3333"),
            ("pay-7a", "pay-7ab, no, pay-7a. I cannot be sure"),
        ] {
            let end =
                (0..answer.len()).find(|&end| is_decided(&answer[..end], expected)).unwrap_or(answer.len());
            assert_eq!(
                verdict(expected, &answer[..end], false),
                verdict(expected, answer, false),
                "{answer}"
            );
        }
        assert!(is_decided(" 3333.", "3333") && !is_decided(" 3333", "3333"));
    }
}
