//! `ctxscope replay`

use ctxscope_budget::replay::ReplayOptions;
use ctxscope_core::Result;
use ctxscope_engine::{Files, Helpers, Run, samples};
use serde_json::json;

use crate::input::Input;
use crate::options::{self, Budget, Common};
use crate::outcome::{Outcome, print};
use crate::{progress, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// A log, or - for standard input
    #[arg(required_unless_present = "example", conflicts_with = "example")]
    path: Option<String>,

    /// A made-up run of 40 turns, in place of PATH
    #[arg(long)]
    example: bool,

    /// Follow this text, in place of planted facts. It can be repeated
    #[arg(long, value_name = "TEXT")]
    fact: Vec<String>,

    /// Only this thread
    #[arg(long, value_name = "ID")]
    thread: Option<String>,

    #[command(flatten)]
    budget: Budget,

    #[command(flatten)]
    common: Common,
}

impl Arguments {
    fn options(&self) -> Result<ReplayOptions> {
        let mut written = if self.example { samples::example_options() } else { json!({}) };
        for (name, value) in self.budget.window_options()? {
            written[name] = value;
        }
        if let Some(policies) = options::policies(&self.budget.policy)? {
            written["policies"] = policies;
        }
        if !self.fact.is_empty() {
            written["facts"] = json!(self.fact);
        }
        Ok(ReplayOptions { thread: self.thread.clone(), ..ReplayOptions::parse(&written)? })
    }
}

pub async fn run(arguments: Arguments) -> Outcome {
    let options = arguments.options()?;
    let files = match &arguments.path {
        Some(path) => Input::at(path, options.thread.is_some(), None)?.only_run(path)?,
        None => Files::single(samples::example()),
    };
    let name = files.name().to_owned();
    let spinner = progress::reading(&files);
    let run = Run::open(files, &arguments.common.counting().await?).await?;
    let replay = run.replay(&options, Helpers::default()).await?;
    drop(spinner);
    print(&replay, arguments.common.json, |replay| text::replay::lines(&name, replay))
}
