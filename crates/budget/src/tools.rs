//! What we know of tools by their names.

/// The built-in tools of Claude Code, Codex, Gemini CLI, opencode, Cline and the MCP file server.
const FILE_READERS: [&str; 6] =
    ["Read", "NotebookRead", "read", "read_file", "read_text_file", "read_many_files"];
const OTHER_READ_ONLY: [&str; 16] = [
    "Grep",
    "Glob",
    "LS",
    "WebSearch",
    "grep",
    "glob",
    "ls",
    "grep_files",
    "grep_search",
    "search_file_content",
    "search_files",
    "list_dir",
    "list_directory",
    "list_files",
    "view_image",
    "web_search",
];
const PLANNERS: [&str; 5] = ["TodoWrite", "ExitPlanMode", "update_plan", "write_todos", "todowrite"];

pub fn reads_files(tool: &str) -> bool {
    FILE_READERS.contains(&tool)
}

pub fn is_read_only(tool: &str) -> bool {
    reads_files(tool) || OTHER_READ_ONLY.contains(&tool)
}

pub fn plans(tool: &str) -> bool {
    PLANNERS.contains(&tool)
}

/// The size in characters above which a result is offloaded, for tools that have a lower one.
pub fn own_result_limit(tool: &str) -> Option<usize> {
    match tool {
        "Bash" | "PowerShell" => Some(30_000),
        "Grep" => Some(20_000),
        _ => None,
    }
}
