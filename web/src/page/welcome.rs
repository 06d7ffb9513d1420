//! The empty page.

use ctxscope_web::protocol::{Command, Tokenizers};
use yew::prelude::*;

use crate::dropping;
use crate::engine;

const PLACES: [(&str, &str, &str); 3] = [
    (
        "Claude Code",
        "~/.claude/projects/",
        "A folder for each project, a .jsonl file for each session. Drop a folder for a table of its runs.",
    ),
    ("Codex", "~/.codex/sessions/", "A folder for each day, a .jsonl file for each session."),
    (
        "Your own agent",
        "{\"request\": …, \"response\": …}",
        "One call a line, or a request body. For an open model, drop its tokenizer files too.",
    ),
];

pub fn welcome(tokenizers: &Tokenizers) -> Html {
    html! {
        <section class="welcome">
            <h2>{ "See what fills your agent’s context window" }</h2>
            <p class="lead">{ "Call by call: what is in it, why the cache broke, what that cost, and what to change." }</p>
            <div class="drop-zone">
                <p><strong>{ "Drop a transcript or a folder anywhere" }</strong>{ ", or paste one" }</p>
                <div class="actions">
                    <button class="primary" onclick={|_| dropping::pick(false)}>{ "Choose files" }</button>
                    <button onclick={|_| dropping::pick(true)}>{ "Choose a folder" }</button>
                    <button onclick={|_| engine::send(Command::Sample)}>{ "Try a synthetic sample" }</button>
                    <button onclick={|_| engine::send(Command::Example)}>{ "Compare policies on an example" }</button>
                </div>
                if let Some(name) = &tokenizers.active {
                    <p role="status">{ format!("The tokenizer {name} is ready. Now open a log.") }</p>
                }
                <p class="muted">{ "Nothing leaves this machine: the page’s security policy lets it load its own files and no more." }</p>
            </div>
            <div class="places">
                for (name, place, hint) in PLACES {
                    <div class="card"><h3>{ name }</h3><code>{ place }</code><p class="muted">{ hint }</p></div>
                }
            </div>
            <p class="muted">{ "Also Gemini CLI, opencode, pi, Cline, OpenHands and SWE-agent; HAR files and cassettes; Langfuse and OpenTelemetry traces; ATIF, tau-bench and ShareGPT; and AI SDK or LangChain messages." }</p>
            <p class="muted">{ "To see hidden folders in a file picker, press ⌘⇧. on macOS or Ctrl+H on Linux." }</p>
        </section>
    }
}
