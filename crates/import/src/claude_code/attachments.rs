//! `attachment` records. They hold the data of a reminder, not the words in which the model read it.

use ctxscope_core::{Kind, Role};
use serde_json::Value;

use crate::builder::Builder;
use crate::dialect::content::push_content;
use crate::dialect::place::Place;
use crate::draft::Draft;
use crate::json::{Parsed, Raw, is_opaque};

/// A type, its label, and the bytes of fixed wording around its data, sized from the growth of billed input.
const KINDS: [(&str, &str, u32); 12] = [
    ("agent_listing_delta", "Agent listing", 120),
    ("auto_mode", "Mode reminder", 300),
    ("deferred_tools_delta", "Deferred tool names", 280),
    ("edited_text_file", "File change notice", 350),
    ("file", "Attached file", 200),
    ("hook_additional_context", "Hook output", 80),
    ("mcp_instructions_delta", "MCP instructions", 160),
    ("nested_memory", "Memory file", 80),
    ("queued_command", "Queued message", 180),
    ("skill_listing", "Skill listing", 100),
    ("task_reminder", "Task reminder", 560),
    ("todo_reminder", "Task reminder", 560),
];
/// The `<system-reminder>` tags alone.
const TAG_BYTES: u32 = 37;
const TEXT_KEYS: [&str; 8] =
    ["content", "text", "prompt", "snippet", "addedLines", "addedBlocks", "planContent", "file"];

pub fn push(builder: &mut Builder, raw: Raw) -> Parsed {
    let attachment: Value = raw.parse()?;
    let kind = attachment["type"].as_str().unwrap_or_default();
    // Hooks speak to the user, except for what these two events print.
    let hook_is_heard = matches!(attachment["hookEvent"].as_str(), Some("SessionStart" | "UserPromptSubmit"));
    if kind == "hook_system_message" || (kind == "hook_success" && !hook_is_heard) {
        return Ok(());
    }
    let mut lines = Vec::new();
    gather(&attachment, &mut lines);
    let known = KINDS.iter().find(|(name, ..)| *name == kind);
    if known.is_none() && lines.is_empty() {
        return Ok(());
    }
    let (label, unlogged_bytes) = known.map_or((kind, TAG_BYTES), |&(_, label, bytes)| (label, bytes));
    builder.open(Role::User);
    builder.push(Draft::text(Kind::Injected { unlogged_bytes }, &lines.join("\n")).named(Some(label)));
    // A queued prompt can hold pasted images.
    let images: Vec<&Value> = attachment["prompt"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|part| part["type"] == "image")
        .collect();
    push_content(builder, serde_json::from_str(&serde_json::to_string(&images)?)?, Place::default())
}

fn gather(value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::String(text) if !text.is_empty() && !is_opaque(text) => lines.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| gather(item, lines)),
        Value::Object(fields) => match [&value["id"], &value["status"], &value["subject"]].map(Value::as_str)
        {
            [Some(id), Some(status), Some(subject)] => lines.push(format!("#{id}. [{status}] {subject}")),
            _ => {
                let is_list_of_things = |field: &Value| field[0].is_object();
                let worded = fields
                    .iter()
                    .filter(|(key, field)| TEXT_KEYS.contains(&key.as_str()) || is_list_of_things(field));
                worded.for_each(|(_, field)| gather(field, lines));
            }
        },
        _ => {}
    }
}
