//! The kinds of difference between two prompts.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ChangeKind {
    Timestamp,
    /// Or another random ID.
    Uuid,
    Counter,
    Whitespace,
    KeyOrder,
    ToolAdded,
    ToolRemoved,
    ToolEdited,
    ToolsReordered,
    SystemEdited,
    HistoryEdited,
    HistoryTrimmed,
    HistoryCompacted,
    ThinkingStripped,
    ModelChanged,
    SettingChanged,
}
