//! One module for each format. Each calls [`check::sample`] for its usual shape, and then tests its others.

mod atif;
mod cassette;
mod check;
mod claude_code;
mod cline;
mod codex;
mod detect;
mod frameworks;
mod gemini_cli;
mod har;
mod imported;
mod langfuse;
mod mini_swe_agent;
mod opencode;
mod openhands;
mod otel;
mod pi;
mod sharegpt;
mod swe_agent;
mod tau_bench;
mod wire;
