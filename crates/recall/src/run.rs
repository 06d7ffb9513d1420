//! A run's results. This is a saved format.

use ctxscope_budget::replay::ChatMessage;
use ctxscope_core::{Error, ErrorCode, Result};
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::directory::Directory;
use crate::plan::{Axis, Condition, Plan};
use crate::score::{Neighbour, Outcome};

const VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    pub id: String,
    /// The hub's commit, or the name that an endpoint gives in its replies; null if unknown.
    pub revision: Option<String>,
    pub device: String,
    /// Null for an endpoint, which does not say.
    pub precision: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answered {
    /// Its place in the plan, from 0.
    pub trial: usize,
    pub condition: usize,
    /// Null if an endpoint does not say.
    pub prompt_tokens: Option<u64>,
    /// The answer's token IDs, from a local model.
    pub tokens: Vec<u32>,
    pub answer: String,
    pub expected: String,
    pub outcome: Outcome,
    pub neighbour: Option<Neighbour>,
    pub seconds: f64,
    pub messages: Vec<ChatMessage>,
    /// How the answer was begun for the model; empty if it was not.
    pub answer_prefix: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// Of this format: 1.
    pub version: u32,
    /// In UTC, as RFC 3339.
    pub started: String,
    pub title: String,
    pub model: ModelInfo,
    /// The answers were begun for the model.
    pub is_primed: bool,
    /// Its prompts hold the user's own text.
    pub is_private: bool,
    /// What gives the same prompts again, unless they are from a transcript or the user's text.
    pub directory: Option<Directory>,
    pub axis: Axis,
    pub conditions: Vec<Condition>,
    /// The number of trials in the whole plan.
    pub planned: usize,
    pub results: Vec<Answered>,
}

impl ModelInfo {
    /// `gpu` is the name of the GPU that it runs on, if any.
    pub fn local(id: &str, revision: Option<String>, gpu: Option<&str>) -> Self {
        let device = gpu.map_or("CPU".into(), |name| format!("WebGPU ({name})"));
        Self { id: id.into(), revision, device, precision: Some("f32".into()) }
    }
}

/// With its milliseconds, since it names a run.
fn timestamp(seconds: f64) -> String {
    let millis = (seconds * 1e3).round() as i64;
    let time =
        OffsetDateTime::from_unix_timestamp(millis / 1_000).ok().and_then(|time| time.format(&Rfc3339).ok());
    format!("{}.{:03}Z", time.unwrap_or_default().trim_end_matches('Z'), millis % 1_000)
}

impl Run {
    /// `now` is in seconds since 1970.
    pub fn new(
        plan: &Plan,
        model: ModelInfo,
        may_prime: bool,
        directory: Option<Directory>,
        now: f64,
    ) -> Self {
        Self {
            version: VERSION,
            started: timestamp(now),
            title: plan.title.clone(),
            model,
            is_primed: may_prime && plan.trials().any(|trial| !trial.answer_prefix.is_empty()),
            is_private: plan.is_private,
            directory,
            axis: plan.axis,
            conditions: plan.conditions.clone(),
            planned: plan.trials().count(),
            results: Vec::new(),
        }
    }

    /// The numbers of the trials that have been answered.
    pub fn done(&self) -> Vec<usize> {
        self.results.iter().map(|result| result.trial).collect()
    }

    /// Refuses to mix another model's answers with its own.
    pub fn check_can_go_on_with(&self, model: &ModelInfo) -> Result<()> {
        let own = &self.model;
        // An endpoint tells its revision only in its replies.
        let is_same_revision = own.precision.is_none() || own.revision == model.revision;
        if own.id == model.id && own.device == model.device && is_same_revision {
            return Ok(());
        }
        Err(Error::bad_input(format!(
            "That run was made with {} on {}. Choose the same model, revision and device to go on with it.",
            own.id, own.device
        )))
    }

    pub fn parse(json: &str) -> Result<Self> {
        let invalid = |cause: &str| {
            Error::new(ErrorCode::BadInput, format!("This is not a recall run that can be opened: {cause}."))
        };
        let value: serde_json::Value =
            serde_json::from_str(json).map_err(|_| invalid("it is not whole JSON"))?;
        if value["version"].as_u64() > Some(VERSION.into()) {
            return Err(invalid("it was saved by a newer ctxscope"));
        }
        let run = Self::deserialize(value).map_err(|_| invalid("its fields are not a run's"))?;
        let is_whole = run.results.iter().all(|result| result.condition < run.conditions.len());
        is_whole.then_some(run).ok_or_else(|| invalid("a result has no condition"))
    }

    /// Without anything of the user's own text: prompts, answers, and the tokens that spell them.
    pub fn shareable(&self) -> Self {
        let mut run = self.clone();
        for result in run.results.iter_mut().filter(|_| self.is_private) {
            let neighbour =
                result.neighbour.take().map(|neighbour| Neighbour { line: String::new(), ..neighbour });
            let (answer, expected, answer_prefix) = Default::default();
            *result = Answered {
                tokens: Vec::new(),
                messages: Vec::new(),
                answer,
                expected,
                answer_prefix,
                neighbour,
                ..*result
            };
        }
        run
    }

    /// All that tells one run from another at a glance.
    pub fn provenance(&self) -> String {
        let ModelInfo { id, revision, device, precision } = &self.model;
        let is_commit =
            |revision: &str| revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        let revision = revision.as_deref().map_or("revision unknown", |revision| {
            if is_commit(revision) { &revision[..8] } else { revision }
        });
        let primed = if self.is_primed { "answers begun for it" } else { "answers not begun" };
        format!(
            "{id} · {revision} · {device} · {} · {primed}",
            precision.as_deref().unwrap_or("precision unknown")
        )
    }
}
