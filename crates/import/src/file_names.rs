//! What a file's name says of it, and where agents keep the files of one run. What is in a file has the last word.

/// Folders that are never looked into.
pub const SKIPPED_FOLDERS: [&str; 2] = ["node_modules", ".git"];

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let name = name.to_lowercase();
    let unpacked = name.strip_suffix(".gz").unwrap_or(&name);
    unpacked.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

pub fn may_be_log(name: &str) -> bool {
    has_extension(name, &["jsonl", "json", "ndjson", "log", "har", "traj", "yaml", "yml"])
}

/// Other JSON and YAML files lie beside logs as a matter of course, and so does an index of saved requests.
pub fn is_surely_log(name: &str) -> bool {
    let own_name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    let is_index = own_name.trim_end_matches(".gz").rsplit_once('.').is_some_and(|(stem, _)| stem == "index");
    has_extension(name, &["jsonl", "ndjson", "har", "traj"]) && !is_index
}

/// Whether such a file only ever grows at its end.
pub fn is_journal(name: &str) -> bool {
    has_extension(name, &["jsonl", "ndjson", "log"]) && !name.to_lowercase().ends_with(".gz")
}

/// As Claude Code names the requests that it saves.
pub fn is_saved_request(name: &str) -> bool {
    name.ends_with(".request.json")
}

/// Beside the session's log.
pub fn subagent_folder(session_log: &str) -> String {
    let name = session_log.strip_suffix(".gz").unwrap_or(session_log);
    format!("{}/subagents", name.rsplit_once('.').map_or(name, |(stem, _)| stem))
}

pub fn may_be_subagent_in_folder(name: &str) -> bool {
    name.ends_with(".jsonl") || name.ends_with(".jsonl.gz")
}

pub fn may_be_subagent_beside(name: &str) -> bool {
    (name.starts_with("agent-") || name.starts_with("rollout-")) && name.ends_with(".jsonl")
}
