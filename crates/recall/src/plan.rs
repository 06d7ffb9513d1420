//! What is to be asked, in what order.

use ctxscope_budget::replay::ChatMessage;
use serde::{Deserialize, Serialize};

/// Counts tokens as the model under test does.
pub type Count<'a> = &'a dyn Fn(&str) -> usize;

/// What a run's conditions vary in.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Axis {
    Depth,
    Records,
    /// Depth, with a series for each length.
    Grid,
    Policy,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// Its curve; for a policy, the fact that is asked for.
    pub series: String,
    pub label: String,
    /// A depth from 0 to 1, a number of records, or a policy's place. Null for a control.
    pub x: Option<f64>,
    /// For a policy: whether the window has the fact, and what the run would have cost.
    pub is_in_window: Option<bool>,
    pub cost_usd: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    pub condition: usize,
    pub messages: Vec<ChatMessage>,
    /// How the answer may be begun for the model.
    pub answer_prefix: String,
    pub expected: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub title: String,
    pub axis: Axis,
    /// Its prompts hold the user's own text.
    pub is_private: bool,
    pub conditions: Vec<Condition>,
    /// A group's prompts start alike, so one model should answer them in order.
    pub groups: Vec<Vec<Trial>>,
}

impl Plan {
    pub fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.groups.iter().flatten()
    }

    /// The groups, without the trials whose numbers are `done`. Each trial has its number.
    pub fn remaining(&self, done: &[usize]) -> Vec<Vec<(usize, &Trial)>> {
        let done: std::collections::HashSet<&usize> = done.iter().collect();
        let (mut groups, mut first) = (Vec::new(), 0);
        for group in &self.groups {
            let left: Vec<_> = (first..).zip(group).filter(|(number, _)| !done.contains(number)).collect();
            first += group.len();
            if !left.is_empty() {
                groups.push(left);
            }
        }
        groups
    }
}

impl Condition {
    pub(crate) fn new(series: &str, label: String, x: Option<f64>) -> Self {
        Self { series: series.to_owned(), label, x, is_in_window: None, cost_usd: None }
    }

    /// Can the model do the task at all, and what does it say when it cannot know?
    pub(crate) fn controls() -> [Self; 2] {
        ["fact alone", "fact absent"].map(|label| Self::new("control", label.into(), None))
    }
}

/// Evenly from the start to the end; one alone is in the middle.
pub(crate) fn depths(count: usize) -> impl Iterator<Item = f64> + Clone {
    (0..count).map(move |step| if count == 1 { 0.5 } else { step as f64 / (count - 1) as f64 })
}

pub(crate) fn depth_label(depth: f64) -> String {
    format!("{:.0}% deep", depth * 100.0)
}
