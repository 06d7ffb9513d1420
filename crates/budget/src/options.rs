//! What a caller can set on a window. A replay takes the same options.

use ctxscope_core::{Error, ErrorCode, Kind, Result, Role};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::limits::Slots;
use crate::piece::Piece;

/// Picks out blocks of a request.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct Marks {
    /// The results of these tools.
    pub tools: Option<Vec<String>>,
    /// Blocks that hold any of these strings.
    pub containing: Option<Vec<String>>,
}

/// What survives every edit, beside the system prompt and the current task.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct Keep {
    /// The latest replies, each with its tool results. By default two, or one if two cannot fit. A step that
    /// is not over stays even with 0.
    pub steps: Option<usize>,
    /// The latest user messages, each with all that follows it.
    pub turns: Option<usize>,
    /// The results of these tools.
    pub tools: Option<Vec<String>>,
    /// Blocks that hold any of these strings.
    pub containing: Option<Vec<String>>,
}

/// What to do if an edit inside a tool loop would invalidate the thinking of the reply that is being answered.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum OpenLoop {
    StripThinking,
    Refuse,
}

#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[ts(optional_fields, rename = "BudgetOptions")]
pub struct WindowOptions {
    /// Input tokens. The default is the compaction threshold of the model's window.
    #[ts(optional, type = "number | \"split-60k\" | Slots")]
    pub budget: Option<Value>,
    /// The model's context window, if it is not the published one.
    pub context_window: Option<u32>,
    /// Kept free for the reply. The default is the request's own limit.
    pub output_tokens: Option<u32>,
    pub keep: Option<Keep>,
    pub retrieved: Option<Marks>,
    /// Tools that are safe to call twice, beside the known read-only ones.
    pub repeatable: Option<Vec<String>>,
    /// The agent's tool that takes an `id` and returns `window.fetch(id)`. Without one nothing is offloaded.
    pub fetch_tool: Option<String>,
    pub open_loop: Option<OpenLoop>,
}

impl WindowOptions {
    pub fn parse(options: &Value) -> Result<Self> {
        let invalid = |error: serde_json::Error| {
            Error::new(
                ErrorCode::BadInput,
                format!(
                    "An option is invalid: {}.",
                    error.to_string().split(", expected one of").next().unwrap_or_default()
                ),
            )
        };
        let is_at_fault = |(name, value): &(&String, &Value)| {
            Self::deserialize(&serde_json::json!({*name: value})).is_err()
        };
        let fault = || options.as_object()?.iter().find(is_at_fault).map(|(name, _)| name.clone());
        let options =
            Self::deserialize(options).map_err(|error| Error { path: fault(), ..invalid(error) })?;
        options.slots().map(|_| options).map_err(|error| error.at("budget"))
    }

    pub fn slots(&self) -> Result<Slots> {
        self.budget.as_ref().map_or(Ok(Slots::default()), Slots::parse)
    }

    pub fn marks_by_text(&self) -> bool {
        self.keep.iter().any(|keep| keep.containing.is_some())
            || self.retrieved.iter().any(|marks| marks.containing.is_some())
    }

    pub fn mark(&self, piece: &mut Piece, text: &str) {
        let matches = |tools: &Option<Vec<String>>, containing: &Option<Vec<String>>| {
            let is_named = |tool: &String| piece.name.as_deref() == Some(tool);
            piece.ours.is_none()
                && ((piece.role == Role::Tool && tools.iter().flatten().any(is_named))
                    || containing.iter().flatten().any(|wanted| holds(text, wanted)))
        };
        let is_pinned = self.keep.as_ref().is_some_and(|keep| matches(&keep.tools, &keep.containing));
        let is_retrieved =
            self.retrieved.as_ref().is_some_and(|marks| matches(&marks.tools, &marks.containing));
        piece.is_pinned = is_pinned;
        piece.is_retrieved = is_retrieved && !matches!(piece.kind, Kind::Tool(_));
    }
}

/// Also where the text is JSON, in which the string is escaped.
fn holds(text: &str, wanted: &str) -> bool {
    let escaped = Value::from(wanted).to_string();
    text.contains(wanted) || text.contains(&escaped[1..escaped.len() - 1])
}
