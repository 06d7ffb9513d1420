//! Claude Code transcripts: a tree of records, linked by `parentUuid`, that hold Anthropic messages.
//!
//! [`records`] notes what each record adds; [`windows`] then follows the links to rebuild each call's context.

mod arguments;
mod attachments;
mod records;
mod windows;

use ctxscope_core::Result;
use ctxscope_core::source::Sources;
use serde::Deserialize;

use crate::builder::Builder;
use crate::detect::{Format, Identity};
use crate::json::Str;

/// Record types that add nothing to a prompt.
const BOOKKEEPING: [&str; 14] = [
    "agent-color",
    "agent-name",
    "agent-setting",
    "ai-title",
    "custom-title",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "summary",
    "worktree-state",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Signature<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    uuid: Option<Str<'a>>,
    session_id: Option<String>,
    is_sidechain: Option<bool>,
}

pub fn identify(json: &str) -> Option<Identity> {
    let record: Signature = serde_json::from_str(json).ok()?;
    if record.uuid.is_none() || !json.contains("\"parentUuid\"") {
        return None;
    }
    let (session, parent) =
        if record.is_sidechain == Some(true) { (None, record.session_id) } else { (record.session_id, None) };
    Some(Identity { format: Format::ClaudeCode, session, parent })
}

/// A session that never reached the model may hold nothing else.
pub fn is_bookkeeping(json: &str) -> bool {
    serde_json::from_str(json).is_ok_and(|record: Signature| BOOKKEEPING.contains(&&*record.kind))
        && ["\"sessionId\"", "\"leafUuid\"", "\"snapshot\""].iter().any(|key| json.contains(key))
}

pub fn read(sources: &dyn Sources, builder: &mut Builder) -> Result<&'static str> {
    let mut log = records::Log::default();
    builder.read_file(sources, &mut log)?;
    windows::rebuild(builder, &log);
    Ok("claude-code")
}
