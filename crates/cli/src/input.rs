//! What a path on the command line names: a file, a run, a folder of runs, or a pipe.

use std::io::Read;
use std::sync::Arc;

use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_engine::{
    Disk, EntryKind, File, Files, Found, Listed, MemoryFile, OnDisk, Run, runs_at, unpacked,
};
use ctxscope_import::{MAX_RUN_BYTES, too_large_a_run};
use ctxscope_tokenize::Counting;
use futures_util::FutureExt;
use rayon::prelude::*;
use serde_json::Value;

use crate::disk::{LocalDisk, unreadable};
use crate::outcome::catching_panics;
use crate::progress;
use crate::terminal::warn;

const CHUNK_BYTES: u64 = 16 << 20;

pub enum Input {
    OnDisk(Found<OnDisk<'static>>),
    /// A pipe, or a file that is wanted without its sub-agents.
    Alone(Arc<dyn File>),
}

impl Input {
    /// `bodies` is the folder where Claude Code saved its requests.
    pub fn at(path: &str, with_subagents: bool, bodies: Option<&str>) -> Result<Self> {
        if path != "-" {
            let entry = LocalDisk.look_at(path)?;
            if entry.kind == EntryKind::Folder || (entry.kind == EntryKind::File && with_subagents) {
                return runs_at(&LocalDisk, &entry, bodies).map(Self::OnDisk);
            }
        }
        file_at(path).map(Self::Alone)
    }

    /// Fails for a folder of several.
    pub fn only_run(self, path: &str) -> Result<Files> {
        match self {
            Self::Alone(file) => Ok(Files(vec![file])),
            Self::OnDisk(found) => {
                let files = found.only_run(path)?;
                warn_of_unread(&found.problems);
                Ok(files)
            }
        }
    }
}

/// With its sub-agents.
pub fn run_at(path: &str, bodies: Option<&str>) -> Result<Files> {
    Input::at(path, true, bodies)?.only_run(path)
}

pub async fn open_run(files: Files, counting: &Counting) -> Result<Run> {
    let _spinner = progress::reading(&files);
    Run::open(files, counting).await
}

pub fn file_at(path: &str) -> Result<Arc<dyn File>> {
    if path == "-" {
        return drained("standard input", std::io::stdin().lock());
    }
    let entry = LocalDisk.look_at(path)?;
    match entry.kind {
        EntryKind::File => Ok(LocalDisk.open(&entry, &entry.name)),
        EntryKind::Other => {
            drained(path, std::fs::File::open(path).map_err(|error| unreadable(path, error))?)
        }
        EntryKind::Folder => {
            Err(Error::new(ErrorCode::Unreadable, format!("{path} is a folder, and a file was expected.")))
        }
    }
}

pub fn text_at(path: &str) -> Result<String> {
    unpacked(file_at(path)?)?.text()
}

pub fn json_at(path: &str) -> Result<Value> {
    // A parser's message quotes the file, which may be the wrong one and hold anything.
    serde_json::from_str(&text_at(path)?).map_err(|_| Error::bad_input(format!("{path} is not valid JSON.")))
}

/// A pipe can be read only once, so it is held in memory.
fn drained(name: &str, mut pipe: impl Read) -> Result<Arc<dyn File>> {
    let mut file = MemoryFile::new(name, []);
    loop {
        let mut chunk = Vec::new();
        if pipe.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk).map_err(|error| unreadable(name, error))?
            == 0
        {
            return Ok(Arc::new(file));
        }
        if file.size() > MAX_RUN_BYTES {
            return Err(too_large_a_run(name));
        }
        file.append(chunk);
    }
}

pub fn warn_of_unread(problems: &[String]) {
    for problem in problems {
        warn(&format!("Not read: {problem}"));
    }
}

/// Works on runs on all cores. `work` is given a run's place among them, its name and its files. A run that fails, in
/// whatever way, costs only itself.
pub fn map_runs<T: Send>(
    runs: &[Vec<OnDisk>],
    bar: &indicatif::ProgressBar,
    work: impl AsyncFn(usize, &str, Files) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    let one = |(index, run): (usize, &Vec<OnDisk>)| {
        let files = Files(run.iter().map(Listed::open).collect());
        // A thread may take up another run in the middle of this one, which an executor would not allow.
        let result = catching_panics(|| {
            work(index, &run[0].name, files).now_or_never().expect("nothing waits natively")
        });
        bar.inc(1);
        result?
    };
    runs.par_iter().with_max_len(1).enumerate().map(one).collect()
}
