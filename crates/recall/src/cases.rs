//! Trials that the user has written out.

use ctxscope_budget::replay::ChatMessage;
use ctxscope_core::{Error, ErrorCode, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::plan::{Axis, Condition, Plan, Trial};

#[derive(Deserialize)]
struct Case {
    messages: Vec<ChatMessage>,
    answer_prefix: Option<String>,
    expected: Value,
}

fn trial(value: Value) -> Option<Trial> {
    let Case { messages, answer_prefix, expected } = Case::deserialize(value).ok()?;
    let expected = if expected.is_number() { expected.to_string() } else { expected.as_str()?.trim().into() };
    let is_whole = !messages.is_empty() && !expected.is_empty();
    is_whole.then(|| Trial {
        condition: 0,
        messages,
        answer_prefix: answer_prefix.unwrap_or_default(),
        expected,
    })
}

/// `text` is JSON values one after another, or an array of them.
pub(crate) fn plan(text: &str) -> Result<Plan> {
    let invalid = |message: String| Error::new(ErrorCode::BadInput, message);
    let mut trials = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        let values =
            match value.map_err(|error| invalid(format!("The cases are not whole JSON: {error}.")))? {
                Value::Array(values) => values,
                value => vec![value],
            };
        for value in values {
            let lacking = || {
                invalid(format!(
                    "Case {} needs messages with text, and an expected answer.",
                    trials.len() + 1
                ))
            };
            trials.push(trial(value).ok_or_else(lacking)?);
        }
    }
    if trials.is_empty() {
        return Err(invalid("The file of cases is empty.".into()));
    }
    Ok(Plan {
        title: "cases".into(),
        axis: Axis::Depth,
        is_private: true,
        conditions: vec![Condition::new("your cases", "all".into(), Some(0.5))],
        // Neighbours with one answer are mostly one list in several orders, so they start alike.
        groups: trials.chunk_by(|a, b| a.expected == b.expected).map(<[Trial]>::to_vec).collect(),
    })
}
