//! The results of a replay, as the page keeps them.

use ctxscope_budget::replay::{AS_RECORDED, Replay};
use ctxscope_recall::PolicyRecall;
use ctxscope_web::protocol::ReplaySettings;
use serde::Deserialize;
use serde_json::json;

/// The latest results, with the settings that gave them.
#[derive(Clone)]
pub struct Replayed {
    pub settings: ReplaySettings,
    pub replay: Replay,
    /// Tells these results from earlier ones.
    pub number: usize,
    pub recall: Option<Recall>,
}

/// What the lab has measured.
#[derive(Clone, Deserialize)]
pub struct Recall {
    pub policies: Vec<PolicyRecall>,
    pub provenance: String,
}

impl Replayed {
    /// The settings that would give the same results, edited policies included.
    pub fn again(&self) -> ReplaySettings {
        let policies = self
            .replay
            .policies
            .iter()
            .map(|row| row.policy.as_ref().map_or(json!(AS_RECORDED), |policy| json!(policy)));
        ReplaySettings {
            budget: Some(self.replay.budget),
            policies: Some(policies.collect()),
            ..self.settings.clone()
        }
    }
}
