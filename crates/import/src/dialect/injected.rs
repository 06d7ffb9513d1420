//! Recognises text that an agent put in a user's message.

use ctxscope_core::Kind;

use crate::json::Raw;

pub const INJECTED: Kind = Kind::Injected { unlogged_bytes: 0 };

const OPENINGS: [(&str, &str); 19] = [
    ("<session_context>", "Environment"),
    ("<environment_details>", "Environment"),
    ("<system-reminder>", "System reminder"),
    ("<local-command-", "Command output"),
    ("<bash-stdout>", "Command output"),
    ("<user_shell_command>", "Command output"),
    ("<task-notification>", "Task notification"),
    ("<subagent_notification>", "Task notification"),
    ("<teammate-message", "Teammate message"),
    ("<ide_", "Editor state"),
    ("<user-prompt-submit-hook>", "Hook output"),
    ("<session-start-hook>", "Hook output"),
    ("<environment_context>", "Environment"),
    ("<user_instructions>", "Memory file"),
    ("# AGENTS.md instructions", "Memory file"),
    ("<skill>", "Skill"),
    ("<recommended_plugins>", "Plugin listing"),
    ("<turn_aborted>", "Interruption"),
    ("[Request interrupted by user", "Interruption"),
];

const SUMMARY_OPENINGS: [&str; 3] = [
    "<state_snapshot>",
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
];

/// The kind of a user's text, and a name for it if it was injected.
pub fn classify(text: Raw) -> (Kind, Option<&'static str>) {
    // Go's JSON encoder escapes angle brackets.
    let opening = text.opening().replace("\\u003c", "<").replace("\\u003e", ">");
    if SUMMARY_OPENINGS.iter().any(|start| opening.starts_with(start)) {
        return (Kind::Summary { sealed_bytes: 0 }, None);
    }
    match OPENINGS.iter().find(|(start, _)| opening.starts_with(start)) {
        Some((_, name)) => (INJECTED, Some(name)),
        None => (Kind::Text, None),
    }
}
