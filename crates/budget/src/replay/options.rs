//! What a replay is asked to do.

use ctxscope_core::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::options::WindowOptions;
use crate::policy::Policy;

pub const AS_RECORDED: &str = "as-recorded";
const USUAL_POLICIES: [&str; 9] = [
    AS_RECORDED,
    "full",
    "default",
    "sliding-window",
    "stub-results",
    "compaction",
    "compaction-notes",
    "user-messages",
    "tiered",
];

#[derive(Clone, Default)]
pub struct ReplayOptions {
    pub window: WindowOptions,
    /// One row for each. None stands for the run as recorded and the usual presets.
    pub rows: Option<Vec<Row>>,
    pub facts: Vec<Marked>,
    /// How many facts to plant in user messages, and in tool results.
    pub plant: Option<usize>,
    pub thread: Option<String>,
    /// The most columns that each policy's stacks may have.
    pub columns: usize,
    /// Returns each policy's last window as text.
    pub windows: bool,
}

#[derive(Clone)]
pub struct Row {
    pub name: String,
    pub strategy: Strategy,
}

#[derive(Clone)]
pub enum Strategy {
    Recorded,
    Policy(Policy),
    /// The caller's function, by its place among the policies.
    Trimmer(usize),
}

/// A fact that the user names.
#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "a fact must be a string, or an object with text and about")]
pub enum Marked {
    Text(String),
    Described { text: String, about: String },
}

impl Marked {
    /// Whether it says what to ask a model for.
    pub fn can_be_asked(&self) -> bool {
        matches!(self, Self::Described { .. })
    }

    pub(super) fn parts(&self) -> (&str, Option<&str>) {
        match self {
            Self::Text(text) => (text, None),
            Self::Described { text, about } => (text, Some(about.trim()).filter(|about| !about.is_empty())),
        }
    }
}

/// The options as users write them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    policies: Option<Vec<Value>>,
    policy: Option<Value>,
    facts: Option<Vec<Marked>>,
    plant: Option<usize>,
    thread: Option<String>,
    columns: Option<usize>,
    windows: Option<bool>,
    #[serde(flatten)]
    window: Value,
}

impl ReplayOptions {
    pub fn parse(options: &Value) -> Result<Self> {
        let written = Written::deserialize(options)
            .map_err(|error| Error::bad_input(format!("An option is invalid: {error}.")))?;
        let policies = written.policies.or(written.policy.map(|policy| vec![policy]));
        Ok(Self {
            window: WindowOptions::parse(&written.window)?,
            rows: policies.map(|policies| Row::parse_all(&policies)).transpose()?,
            facts: written.facts.unwrap_or_default(),
            plant: written.plant,
            thread: written.thread,
            columns: written.columns.unwrap_or(0),
            windows: written.windows.unwrap_or(false),
        })
    }

    pub(super) fn rows(&self) -> Result<Vec<Row>> {
        match &self.rows {
            Some(rows) => Ok(rows.clone()),
            None => Row::parse_all(&USUAL_POLICIES.map(Value::from)),
        }
    }
}

impl Row {
    /// Each entry is a policy, `"as-recorded"`, or `{"trimmer": name}` for a function of the caller's.
    pub fn parse_all(entries: &[Value]) -> Result<Vec<Self>> {
        entries.iter().enumerate().map(|(index, entry)| Self::parse(index, entry)).collect()
    }

    fn parse(index: usize, entry: &Value) -> Result<Self> {
        if let Some(name) = entry["trimmer"].as_str() {
            return Ok(Self { name: name.into(), strategy: Strategy::Trimmer(index) });
        }
        if entry == AS_RECORDED {
            return Ok(Self { name: AS_RECORDED.into(), strategy: Strategy::Recorded });
        }
        let policy = Policy::parse(entry)?;
        let presets: Option<Vec<&str>> =
            entry.as_array().and_then(|list| list.iter().map(Value::as_str).collect());
        let name = match (&policy.name, presets) {
            (Some(name), _) => name.clone(),
            (None, Some(presets)) => presets.join("+"),
            (None, None) => format!("policy-{}", index + 1),
        };
        Ok(Self { name, strategy: Strategy::Policy(policy) })
    }
}
