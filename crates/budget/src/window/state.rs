//! All that a window needs to go on in another process. This is a saved format.

use std::collections::BTreeMap;
use std::sync::Arc;

use ctxscope_core::source::json_text;
use ctxscope_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::calibration::Calibration;
use crate::planner_state::PlannerState;

const VERSION: u32 = 1;
const DEEPEST_SUBAGENT: u32 = 5;

/// Its parts are shared between copies, so a copy is cheap, and so is finding out what has changed since.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WindowState {
    version: u32,
    #[serde(flatten)]
    pub(super) planner: Arc<PlannerState>,
    #[serde(default)]
    pub(super) notes: Arc<Notes>,
    /// Offloaded texts by ID, where no store keeps them.
    #[serde(default)]
    pub(super) stored: Arc<BTreeMap<String, Arc<str>>>,
    #[serde(default)]
    pub(super) calibration: Calibration,
    #[serde(default)]
    lineage: Lineage,
}

/// The fields of a state's JSON that differ from an earlier one's.
#[derive(Serialize)]
struct Changes<'a> {
    #[serde(flatten)]
    planner: Option<&'a PlannerState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notes: Option<&'a Notes>,
    /// Only the new entries. None is ever changed or removed.
    stored: BTreeMap<&'a String, &'a Arc<str>>,
    calibration: &'a Calibration,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// Until a handoff.
    pub window: Vec<String>,
    pub run: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Lineage {
    depth: u32,
    is_fork: bool,
}

impl Default for WindowState {
    fn default() -> Self {
        Self {
            version: VERSION,
            planner: Arc::default(),
            notes: Arc::default(),
            stored: Arc::default(),
            calibration: Calibration::default(),
            lineage: Lineage::default(),
        }
    }
}

impl WindowState {
    pub fn parse(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<u32>,
        }
        let invalid = |cause: &str| Error::bad_input(format!("The window's state {cause}."));
        // JavaScript can save half a character.
        let mut bytes = json.as_bytes().to_vec();
        let json = json_text(&mut bytes);
        // A parser's message could quote the conversation.
        let damaged = |_| invalid("is damaged");
        match serde_json::from_str::<Versioned>(json).map_err(damaged)?.version {
            Some(VERSION) => serde_json::from_str(json).map_err(damaged),
            None | Some(0) => Err(invalid("has no version, so it is not one that a window gave")),
            Some(_) => Err(invalid("was saved by a newer ctxscope")),
        }
    }

    /// The fields to set in the JSON of `earlier`, a state of the same window, to make it this one's. The
    /// entries of `stored` are to be added to the earlier ones.
    pub fn changes_since<'a>(&'a self, earlier: &Self) -> impl Serialize + use<'a> {
        fn if_changed<'a, T>(now: &'a Arc<T>, earlier: &Arc<T>) -> Option<&'a T> {
            if Arc::ptr_eq(now, earlier) { None } else { Some(now) }
        }
        Changes {
            planner: if_changed(&self.planner, &earlier.planner),
            notes: if_changed(&self.notes, &earlier.notes),
            stored: self.stored.iter().filter(|(id, _)| !earlier.stored.contains_key(*id)).collect(),
            calibration: &self.calibration,
        }
    }

    /// About what it takes in memory.
    pub(super) fn bytes(&self) -> usize {
        let targets = self.planner.edits.iter().flat_map(|edit| &edit.targets);
        let edits: usize =
            targets.map(|target| size_of_val(target) + target.text.as_deref().map_or(0, str::len)).sum();
        edits + self.planner.backlog.len() + self.stored.values().map(|text| text.len()).sum::<usize>()
    }

    /// The state that a sub-agent starts with, but for the planner's part.
    pub(super) fn for_subagent(&self, is_fork: bool) -> Result<Self> {
        if self.lineage.depth >= DEEPEST_SUBAGENT || (is_fork && self.lineage.is_fork) {
            return Err(Error::bad_input(format!(
                "A fork cannot fork again, and sub-agents nest at most {DEEPEST_SUBAGENT} deep."
            )));
        }
        let mut state = Self { lineage: Lineage { depth: self.lineage.depth + 1, is_fork }, ..self.clone() };
        if !is_fork {
            Arc::make_mut(&mut state.notes).window.clear();
        }
        Ok(state)
    }
}
