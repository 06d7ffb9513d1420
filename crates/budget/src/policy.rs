//! Policies as data. The presets are in `data/policies.json`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use ctxscope_core::{Error, ErrorCode, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ts_rs::TS;

/// What to give up, in order.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct Policy {
    /// Of this format: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// How full a batch of edits leaves the room that history can use, from 0 to 1. The default is 0.4.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refill: Option<f64>,
    pub stages: Vec<Stage>,
}

/// What a stage does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Offload,
    DropThinking,
    DropDuplicates,
    ClearResults,
    DropUncited,
    OffloadRetrieved,
    #[default]
    Snip,
    Collapse,
    Summarize,
    Handoff,
    TakeNotes,
    ShortenTools,
    DeferTools,
    Pin,
    StableFirst,
    ProviderClear,
    ProviderCompact,
}

/// When a stage runs.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum When {
    /// On every call, as far as it can go.
    Always,
    /// In the batch that starts when the budget or a slot is exceeded.
    OverBudget,
    /// If the request is still over budget.
    LastResort,
    /// After a pause in which the cache has expired, so that an edit costs nothing.
    Cold,
    /// Above this share of the budget.
    #[serde(untagged)]
    Above(f64),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum SummarySource {
    Summary,
    /// The running notes alone, without a call to the summariser.
    Notes,
    Both,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum PinPlace {
    System,
    End,
}

macro_rules! stage {
    ($($(#[$note:meta])* $name:ident: $type:ty,)*) => {
        /// One step of a policy. Each action takes only some of the settings.
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
        #[serde(rename_all = "camelCase")]
        #[ts(optional_fields)]
        pub struct Stage {
            #[serde(rename = "use")]
            pub action: Action,
            $($(#[$note])* #[serde(skip_serializing_if = "Option::is_none")] pub $name: Option<$type>,)*
        }
    };
}

stage! {
    when: When,
    /// Leaves this many of the latest steps alone. A step is a reply with its tool results.
    keep_steps: usize,
    /// A turn is a user message and all that follows it.
    keep_turns: usize,
    keep_messages: usize,
    keep_results: usize,
    /// Leaves these tools' results or definitions alone.
    except_tools: Vec<String>,
    /// The most that a stub keeps of the lines that stand out in a result.
    extract_tokens: i64,
    /// A result with more characters is offloaded.
    chars: usize,
    /// In place of `chars`, by tool.
    tool_chars: BTreeMap<String, usize>,
    /// The most that one step's results may hold together.
    step_chars: usize,
    preview_chars: usize,
    /// User messages may go too, other than the first.
    users: bool,
    first_user: bool,
    /// Only from this turn of the window on, counting from 1.
    from_turn: usize,
    /// Only before this turn.
    up_to_turn: usize,
    source: SummarySource,
    max_tokens: i64,
    /// What the summariser should take care to keep.
    instructions: String,
    /// Spares the latest reads of this many files, and with them the plan and memory files.
    restore_files: usize,
    /// Meant for a model, so a replay prices it as a model call even without `summarize`.
    by_model: bool,
    /// Notes start once the history has this size.
    after_tokens: i64,
    every_tokens: i64,
    /// What to pin. Without it, the window's notes.
    text: String,
    at: PinPlace,
    /// The input size at which the provider acts. The default is the budget.
    trigger: i64,
}

const KEEPS: [&str; 4] = ["when", "keepSteps", "keepTurns", "keepMessages"];

impl Action {
    pub const ALL: [Self; 17] = [
        Self::Offload,
        Self::DropThinking,
        Self::DropDuplicates,
        Self::ClearResults,
        Self::DropUncited,
        Self::OffloadRetrieved,
        Self::Snip,
        Self::Collapse,
        Self::Summarize,
        Self::Handoff,
        Self::TakeNotes,
        Self::ShortenTools,
        Self::DeferTools,
        Self::Pin,
        Self::StableFirst,
        Self::ProviderClear,
        Self::ProviderCompact,
    ];

    /// The names of the settings that it takes.
    pub fn settings(self) -> Vec<&'static str> {
        let (has_keeps, own): (bool, &[&str]) = match self {
            Self::DropThinking | Self::DropUncited | Self::OffloadRetrieved => (true, &[]),
            Self::DropDuplicates => (true, &["exceptTools"]),
            Self::ClearResults => (true, &["keepResults", "extractTokens", "exceptTools"]),
            Self::Snip => (true, &["users", "firstUser", "fromTurn", "upToTurn"]),
            Self::Collapse => (true, &["maxTokens"]),
            Self::Summarize => (
                true,
                &[
                    "users",
                    "firstUser",
                    "maxTokens",
                    "restoreFiles",
                    "fromTurn",
                    "upToTurn",
                    "source",
                    "instructions",
                    "byModel",
                ],
            ),
            Self::Handoff => (true, &["maxTokens", "instructions", "byModel"]),
            Self::Offload => {
                (false, &["when", "chars", "stepChars", "previewChars", "toolChars", "exceptTools"])
            }
            Self::TakeNotes => {
                (false, &["afterTokens", "everyTokens", "maxTokens", "instructions", "byModel"])
            }
            Self::ShortenTools => (false, &["when"]),
            Self::DeferTools => (false, &["when", "exceptTools"]),
            Self::Pin => (false, &["text", "at"]),
            Self::StableFirst => (false, &[]),
            Self::ProviderClear => (false, &["trigger", "keepResults", "exceptTools"]),
            Self::ProviderCompact => (false, &["trigger", "instructions"]),
        };
        [if has_keeps { &KEEPS[..] } else { &[] }, own].concat()
    }

    /// Its edits remove whole steps, so each holds only while all that it covers is unchanged.
    pub fn cuts(self) -> bool {
        matches!(self, Self::Snip | Self::Collapse | Self::Summarize | Self::Handoff | Self::ProviderCompact)
    }
}

impl Stage {
    pub fn when(&self) -> When {
        use Action::*;
        self.when.unwrap_or(match self.action {
            Offload | TakeNotes | ShortenTools | Pin | StableFirst | ProviderClear | ProviderCompact => {
                When::Always
            }
            _ => When::OverBudget,
        })
    }

    fn parse(stage: &Value) -> std::result::Result<Self, String> {
        let action = Action::deserialize(&stage["use"]).map_err(|error| format!("\"use\": {error}"))?;
        let (name, known) = (&stage["use"], action.settings());
        for (key, value) in stage.as_object().into_iter().flatten().filter(|(key, _)| *key != "use") {
            if !known.contains(&key.as_str()) {
                return Err(format!("{name} has no setting {key:?}; it has [{}]", known.join(", ")));
            }
            let is_valid = Self::deserialize(json!({"use": name, key: value})).is_ok();
            if !is_valid || value.as_f64().is_some_and(|number| number < 0.0) {
                return Err(format!("{key:?} of {name} cannot be {value}"));
            }
        }
        Self::deserialize(stage).map_err(|error| error.to_string())
    }
}

static PRESETS: LazyLock<Vec<Policy>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../data/policies.json")).expect("the presets are valid")
});

impl Policy {
    pub fn presets() -> &'static [Self] {
        &PRESETS
    }

    /// As JSON, in their order.
    pub fn presets_by_name() -> Value {
        Self::presets()
            .iter()
            .map(|preset| (preset.name.clone().unwrap_or_default(), serde_json::json!(preset)))
            .collect()
    }

    pub fn refill(&self) -> f64 {
        self.refill.unwrap_or(0.4)
    }

    pub fn or_default(policy: &Value) -> Result<Self> {
        if policy.is_null() { Ok(PRESETS[0].clone()) } else { Self::parse(policy) }
    }

    /// Whether it counts on the agent having a tool that fetches offloaded text.
    pub fn needs_fetch_tool(&self) -> bool {
        self.stages.iter().any(|stage| stage.action == Action::Offload && stage.when() != When::LastResort)
    }

    /// From a preset's name, a stage, a list of any of these to run in order, or a whole policy.
    pub fn parse(policy: &Value) -> Result<Self> {
        Self::read(policy).map_err(|cause| {
            Error::new(ErrorCode::BadInput, format!("The policy is invalid: {cause}.")).at("policy")
        })
    }

    fn read(policy: &Value) -> std::result::Result<Self, String> {
        match policy {
            Value::String(name) => {
                let names = || PRESETS.iter().filter_map(|preset| preset.name.as_deref());
                let found = names().position(|preset| preset == name).map(|index| PRESETS[index].clone());
                found.ok_or_else(|| {
                    format!("none is named {name:?}; there are {}", names().collect::<Vec<_>>().join(", "))
                })
            }
            Value::Array(parts) => {
                let parts = parts.iter().map(Self::read).collect::<std::result::Result<Vec<_>, _>>()?;
                let refill = parts.iter().find_map(|part| part.refill);
                Ok(Self {
                    refill,
                    stages: parts.into_iter().flat_map(|part| part.stages).collect(),
                    ..Self::default()
                })
            }
            _ if policy.get("use").is_some() => {
                Ok(Self { stages: vec![Stage::parse(policy)?], ..Self::default() })
            }
            _ if policy["stages"].is_array() => {
                let mut fields = policy.clone();
                let inner = Self::read(&std::mem::replace(&mut fields["stages"], json!([])))?;
                match Self::deserialize(&fields).map_err(|error| error.to_string())? {
                    Self { version: Some(0 | 2..), .. } => Err("only version 1 is known".into()),
                    own if !(0.0..=1.0).contains(&own.refill()) => {
                        Err("\"refill\" must be from 0 to 1".into())
                    }
                    own => Ok(Self { refill: own.refill.or(inner.refill), stages: inner.stages, ..own }),
                }
            }
            _ => Err("it must be a name, a stage with \"use\", a list, or an object with \"stages\"".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_survives_its_json() {
        for preset in Policy::presets() {
            assert_eq!(&Policy::parse(&json!(preset)).unwrap(), preset);
        }
    }

    #[test]
    fn a_setting_that_would_do_nothing_is_refused() {
        let message = |policy: Value| Policy::parse(&policy).unwrap_err().message;
        assert!(message(json!({"use": "snip", "keepResults": 3})).contains("no setting \"keepResults\""));
        assert!(message(json!(["default", {"use": "snip", "when": "soon"}])).contains("cannot be \"soon\""));
        assert!(message(json!({"version": 2, "stages": []})).contains("version 1"));
    }
}
