//! The `ctxscope` program: files, threads, the terminal and the viewer's server. The figures are the engine's.

mod commands;
mod disk;
mod input;
mod machine;
mod options;
mod outcome;
mod output;
mod progress;
mod terminal;
mod text;
mod tokenizers;

#[cfg(unix)]
use std::os::unix::process::parent_id;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use ctxscope_core::Error;

use crate::outcome::{Outcome, catching_panics, print_line};
use commands::{compare, count, diff, export, fit, lint, policies, recall, replay, report, search, view};

const ABOUT_PATHS: &str =
    "PATH is an agent's transcript, an API log, a HAR, a cassette, a trace, a folder, or - for \
    standard input. Claude Code keeps its transcripts in ~/.claude/projects, and Codex in ~/.codex/sessions.

The exit status is 0 on success, 1 if a gate trips or a budget cannot be met, and 2 for bad input or usage.";

/// Shows what fills an LLM agent's context window, and why its prompt cache broke
#[derive(Parser)]
#[command(name = "ctxscope", after_help = ABOUT_PATHS, args_override_self = true, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,

    /// Print the version
    #[arg(long)]
    version: bool,
}

#[derive(Subcommand)]
enum Command {
    /// What a run cost, what to change, and what filled its window; for a folder, a table of its runs
    #[command(after_help = ABOUT_PATHS)]
    Report(report::Arguments),
    /// In which calls a text was in the window, and what removed it
    Search(search::Arguments),
    /// Two runs side by side
    Compare(compare::Arguments),
    /// Write calls.csv and blocks.csv, for one run or a folder
    Export(export::Arguments),
    /// The size of a request body, or of one a line
    Count(count::Arguments),
    /// Whether request B keeps A's cached prefix, and where it does not
    Diff(diff::Arguments),
    /// What in a request wastes the cache, or will be refused
    Lint(lint::Arguments),
    /// Trim a request to a budget
    Fit(fit::Arguments),
    /// What other policies would have cost and forgotten
    Replay(replay::Arguments),
    /// The preset policies
    Policies(policies::Arguments),
    /// Measure what a model still finds in its window
    Recall(recall::Arguments),
    /// Open the viewer in a browser, and follow a log as it grows
    View(view::Arguments),
    /// Print a script that completes commands and options in your shell
    #[command(after_help = "For example, put this line in ~/.bashrc:  source <(ctxscope completions bash)")]
    Completions { shell: clap_complete::Shell },
}

async fn run(arguments: Arguments) -> Outcome {
    let Some(command) = arguments.command else {
        if arguments.version {
            return print_line(env!("CARGO_PKG_VERSION"));
        }
        return Err(
            Error::bad_input(format!("Name a command.\n\n{}", Arguments::command().render_help())).into()
        );
    };
    match command {
        Command::Report(arguments) => report::run(arguments).await,
        Command::Search(arguments) => search::run(arguments).await,
        Command::Compare(arguments) => compare::run(arguments).await,
        Command::Export(arguments) => export::run(arguments).await,
        Command::Count(arguments) => count::run(arguments).await,
        Command::Diff(arguments) => diff::run(arguments).await,
        Command::Lint(arguments) => lint::run(arguments).await,
        Command::Fit(arguments) => fit::run(arguments).await,
        Command::Replay(arguments) => replay::run(arguments).await,
        Command::Policies(arguments) => policies::run(arguments),
        Command::Recall(arguments) => recall::run(arguments).await,
        Command::View(arguments) => view::run(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "ctxscope", &mut script);
            print_line(String::from_utf8_lossy(&script).trim_end())
        }
    }
}

/// The npm package's launcher passes signals on, but cannot pass on one that kills it. On Windows, Node sees to this.
#[cfg(unix)]
fn end_with_launcher() {
    let launcher = std::env::var("CTXSCOPE_LAUNCHER").ok().and_then(|id| id.parse::<u32>().ok());
    if launcher != Some(parent_id()) {
        return;
    }
    std::thread::spawn(move || {
        while launcher == Some(parent_id()) {
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        std::process::exit(2);
    });
}

fn main() -> ExitCode {
    #[cfg(unix)]
    end_with_launcher();
    let arguments = Arguments::parse();
    let outcome = catching_panics(|| futures_executor::block_on(run(arguments)));
    match outcome.unwrap_or_else(|error| Err(error.into())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
