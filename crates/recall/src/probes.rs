//! Questions about a fact in the user's own text, or in the windows that policies leave.

use ctxscope_budget::replay::{ChatMessage, Fact, FactOrigin, Replay};
use ctxscope_core::mask::mask;
use ctxscope_core::{Error, ErrorCode, Result};
use serde::{Deserialize, Serialize};

use crate::plan::{Axis, Condition, Plan, Trial, depth_label, depths};

/// Greedy decoding gives one answer to one prompt, so only other wordings make a rate.
const PHRASINGS: [&str; 6] = [
    "{}",
    "Quick check. {}",
    "{} Answer in a few words.",
    "Going by everything above: {}",
    "I have lost my notes. {}",
    "One more thing before we go on. {} Be exact.",
];
const MOST_DEPTHS: usize = 50;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OwnFact {
    /// The sentence to plant.
    pub fact: String,
    pub question: String,
    pub expected: String,
    pub answer_prefix: String,
    pub depths: usize,
}

fn invalid<T>(message: &str) -> Result<T> {
    Err(Error::new(ErrorCode::BadInput, message))
}

fn asked(context: &[ChatMessage], phrasing: &str, question: &str) -> Vec<ChatMessage> {
    let mut messages = context.to_vec();
    ChatMessage::append(&mut messages, "user", &phrasing.replace("{}", question));
    messages
}

impl OwnFact {
    /// `context` is a transcript's last window, or a text as one user message.
    pub(crate) fn plan(&self, context: &[ChatMessage]) -> Result<Plan> {
        let expected = self.expected.trim();
        let messages: Vec<ChatMessage> =
            context.iter().map(|message| ChatMessage::new(&message.role, mask(&message.content))).collect();
        if expected.is_empty() || !self.fact.contains(expected) || self.question.trim().is_empty() {
            return invalid("Give a question, its answer, and a fact that holds the answer word for word.");
        }
        let has_answer = |text: &str| crate::score::holds(text, expected);
        if messages.iter().any(|message| has_answer(&message.content))
            || has_answer(&self.question)
            || has_answer(&self.answer_prefix)
        {
            return invalid(
                "The answer is in the text or the question already, so the depth of the fact would not matter. Choose another.",
            );
        }
        if messages.iter().all(|message| message.role != "user" || message.content.trim().is_empty())
            || !(1..=MOST_DEPTHS).contains(&self.depths)
        {
            return invalid("Give some text to plant the fact in, and 1 to 50 depths.");
        }
        let mut contexts: Vec<Vec<ChatMessage>> =
            depths(self.depths).map(|depth| planted(&messages, &self.fact, depth)).collect();
        contexts.extend([vec![ChatMessage::new("user", self.fact.clone())], messages]);
        let trial = |(condition, context): (usize, &Vec<ChatMessage>), phrasing| Trial {
            condition,
            messages: asked(context, phrasing, self.question.trim()),
            answer_prefix: self.answer_prefix.clone(),
            expected: expected.into(),
        };
        let conditions =
            depths(self.depths).map(|depth| Condition::new("your fact", depth_label(depth), Some(depth)));
        Ok(Plan {
            title: "your own fact".into(),
            axis: Axis::Depth,
            is_private: true,
            conditions: conditions.chain(Condition::controls()).collect(),
            groups: contexts
                .iter()
                .enumerate()
                .map(|context| PHRASINGS.map(|phrasing| trial(context, phrasing)).into())
                .collect(),
        })
    }
}

/// The fact goes in a user's message, at the end of a line or sentence nearest to the depth.
fn planted(messages: &[ChatMessage], fact: &str, depth: f64) -> Vec<ChatMessage> {
    let (mut places, mut start) = (Vec::new(), 0);
    for (index, message) in messages.iter().enumerate().filter(|(_, message)| message.role != "system") {
        let text = &message.content;
        let ends = text
            .match_indices('\n')
            .chain(text.match_indices(". "))
            .chain(text.match_indices('。'))
            .map(|(at, mark)| at + mark.len());
        places.extend(
            ends.chain([0, text.len()]).filter(|_| message.role == "user").map(|at| (start + at, index, at)),
        );
        start += text.len();
    }
    let mut messages = messages.to_vec();
    if let Some((_, index, at)) =
        places.into_iter().min_by_key(|place| place.0.abs_diff((start as f64 * depth) as usize))
    {
        messages[index].content.insert_str(at, &format!("\n{fact}\n"));
    }
    messages
}

pub(crate) fn of_policies(replay: &Replay, is_private: bool) -> Result<Plan> {
    let facts: Vec<(usize, &Fact, &str)> = replay
        .facts
        .iter()
        .enumerate()
        .filter_map(|(index, fact)| {
            Some((index, fact, fact.about.as_deref().filter(|_| fact.origin.is_some())?))
        })
        .collect();
    if facts.is_empty() {
        return invalid(
            "There is no fact to ask about: the run has no user message or sizeable result to plant one in.",
        );
    }
    let probes = |condition: usize, context: &[ChatMessage], fact: &Fact, about: &str| {
        let answer_prefix = format!(
            "{}{} is",
            about[..about.ceil_char_boundary(1)].to_uppercase(),
            &about[about.ceil_char_boundary(1)..]
        );
        let question = format!("What is {about}?");
        PHRASINGS.map(|phrasing| Trial {
            condition,
            messages: asked(context, phrasing, &question),
            answer_prefix: answer_prefix.clone(),
            expected: fact.text.clone(),
        })
    };
    let (mut conditions, mut groups): (_, Vec<Vec<Trial>>) = (Condition::controls().to_vec(), Vec::new());
    let controls = facts.iter().flat_map(|&(_, fact, about)| {
        let alone = [ChatMessage::new("user", format!("For the record, {about} is {}.", fact.text))];
        [probes(0, &alone, fact, about), probes(1, &[], fact, about)].into_iter().flatten()
    });
    groups.push(controls.collect());
    for (place, policy) in replay.policies.iter().enumerate() {
        let mut group = Vec::new();
        for (number, &(index, fact, about)) in facts.iter().enumerate() {
            group.extend(probes(conditions.len(), &policy.last_window, fact, about));
            let origin =
                if fact.origin == Some(FactOrigin::ToolResult) { "a tool result" } else { "a message" };
            let series =
                format!("fact {}, from {origin} at call {}", number + 1, fact.first_call.unwrap_or(0));
            conditions.push(Condition {
                is_in_window: Some(
                    policy.fact_calls[index].last().is_some_and(|calls| calls.1 == replay.call_range.1),
                ),
                cost_usd: policy.cost_usd,
                ..Condition::new(&series, policy.name.clone(), Some(place as f64))
            });
        }
        groups.push(group);
    }
    Ok(Plan { title: "policies".into(), axis: Axis::Policy, is_private, conditions, groups })
}
