//! Claude Code adds fields to some tool calls for its hooks and its log, and removes them before sending.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::Value;

use crate::json::{Parsed, Raw};

/// From this version a plan is written to a file, and copied from there into the logged call.
const PLAN_FILES_SINCE: [u32; 3] = [2, 0, 51];

/// A reply's content without the added fields, or None if it calls no tool that has them.
pub fn as_sent(content: Raw, version: Option<&str>) -> Parsed<Option<String>> {
    static TOOLS: LazyLock<[Finder; 2]> =
        LazyLock::new(|| ["\"ExitPlanMode\"", "\"SendMessage\""].map(Finder::new));
    if TOOLS.iter().all(|tool| tool.find(content.json().as_bytes()).is_none()) {
        return Ok(None);
    }
    let version: Vec<u32> =
        version.unwrap_or_default().split('.').map_while(|part| part.parse().ok()).collect();
    let mut content: Value = content.parse()?;
    for part in content.as_array_mut().into_iter().flatten() {
        let added: &[&str] = match part["name"].as_str() {
            Some("ExitPlanMode") if version[..] >= PLAN_FILES_SINCE[..] => &["plan", "planFilePath"],
            Some("SendMessage") if part["input"].get("to").is_some() => &["type", "recipient", "content"],
            _ => continue,
        };
        if let Some(input) = part["input"].as_object_mut() {
            input.retain(|key, _| !added.contains(&key.as_str()));
        }
    }
    Ok(Some(content.to_string()))
}
