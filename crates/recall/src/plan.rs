//! What is to be asked, in what order.

use ctxscope_core::Result;
use ctxscope_core::replay::{ChatMessage, Replay};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Directory, OwnFact, cases, probes};

/// Counts tokens as the model under test does.
pub type Count<'a> = &'a dyn Fn(&str) -> usize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Experiment {
    Directory(Directory),
    Own(OwnFact),
    /// The text of a file.
    Cases(String),
    /// Made with the `windows` option. `isPrivate` unless the transcript is our own example.
    #[serde(rename_all = "camelCase")]
    Policies {
        replay: Box<Replay>,
        is_private: bool,
    },
}

/// What a run's conditions vary in.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "RecallAxis")]
pub enum Axis {
    Depth,
    Records,
    /// Depth, with a series for each length.
    Grid,
    Policy,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "RecallCondition")]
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "RecallTrial")]
pub struct Trial {
    pub condition: usize,
    pub messages: Vec<ChatMessage>,
    /// How the answer may be begun for the model.
    pub answer_prefix: String,
    pub expected: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "RecallPlan")]
pub struct Plan {
    pub title: String,
    pub axis: Axis,
    /// Its prompts hold the user's own text.
    pub is_private: bool,
    pub conditions: Vec<Condition>,
    /// A group's prompts start alike, so one model should answer them in order.
    pub groups: Vec<Vec<Trial>>,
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

impl Experiment {
    pub fn plan(&self, count: Count) -> Result<Plan> {
        match self {
            Self::Directory(directory) => directory.plan(count),
            Self::Own(own) => own.plan(),
            Self::Cases(text) => cases::plan(text),
            Self::Policies { replay, is_private } => probes::of_policies(replay, *is_private),
        }
    }
}

/// Evenly from the start to the end; one alone is in the middle.
pub(crate) fn depths(count: usize) -> impl Iterator<Item = f64> + Clone {
    (0..count).map(move |step| if count == 1 { 0.5 } else { step as f64 / (count - 1) as f64 })
}

pub(crate) fn depth_label(depth: f64) -> String {
    format!("{:.0}% deep", depth * 100.0)
}
