//! Progress on standard error, where that is a terminal. It leaves nothing behind.

use std::time::Duration;

use ctxscope_core::numbers::megabytes;
use ctxscope_engine::Files;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::terminal::printable;

/// Less than this is read before a spinner could be seen.
const SLOW_BYTES: u64 = 50_000_000;
const STEPS: f64 = 1_000.0;

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

pub fn of_runs(runs: usize) -> ProgressBar {
    styled(ProgressBar::new(runs as u64), "{bar:30} {human_pos} of {human_len} runs, {eta} left")
}

/// Runs until it is dropped.
pub fn reading(files: &Files) -> ProgressBar {
    let bytes: u64 = files.0.iter().map(|file| file.size()).sum();
    if bytes < SLOW_BYTES {
        return ProgressBar::hidden();
    }
    let spinner = styled(ProgressBar::new_spinner(), "{spinner} {wide_msg}");
    spinner.set_message(format!("Reading {}, {}", printable(files.name()), megabytes(bytes)));
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

/// For work in stages, each of which names itself.
pub struct Stages(ProgressBar);

impl Stages {
    pub fn new() -> Self {
        Self(styled(ProgressBar::new(STEPS as u64), "{bar:30} {wide_msg}"))
    }

    pub fn show(&self, label: &str, share: Option<f64>) {
        self.0.set_message(printable(label));
        self.0.set_position((share.unwrap_or(0.0) * STEPS) as u64);
    }

    /// Takes the bar away while `write` writes to the terminal.
    pub fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        self.0.suspend(write)
    }
}
