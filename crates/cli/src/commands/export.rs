//! `ctxscope export`

use std::collections::HashSet;
use std::io::{self, Seek};
use std::path::PathBuf;

use ctxscope_core::numbers::plural;
use ctxscope_core::{Error, ErrorCode};
use ctxscope_engine::{Disk, Folder, Found, Run, runs_at};
use ctxscope_report::Rows;
use serde_json::json;

use crate::disk::LocalDisk;
use crate::input::{map_runs, warn_of_unread};
use crate::options::Common;
use crate::outcome::{Outcome, print_json, print_line};
use crate::output::{Output, Product, starts_with, unwritable};
use crate::progress;
use crate::terminal::printable;

/// So many runs' rows are held in memory at a time.
const RUNS_A_THREAD: usize = 8;
const TABLE: Product = Product { name: "a ctxscope export", is_in: |file| starts_with(file, "version,run,") };

#[derive(clap::Args)]
pub struct Arguments {
    /// A log, or a folder of them
    path: String,

    /// The folder to write to
    #[arg(long, value_name = "DIR", default_value = "ctxscope-export")]
    out: PathBuf,

    /// Add file names and each block's first words
    #[arg(long)]
    text: bool,

    /// Join the requests that Claude Code saved in this folder
    #[arg(long, value_name = "DIR")]
    bodies: Option<String>,

    #[command(flatten)]
    common: Common,
}

/// A table that is gathered in a file without a name, so that a run that is cut short leaves nothing.
struct Spool(csv::Writer<std::fs::File>);

impl Spool {
    fn new(columns: &[String]) -> io::Result<Self> {
        let mut writer =
            csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(tempfile::tempfile()?);
        writer.write_record(columns)?;
        Ok(Self(writer))
    }

    fn rewound(self) -> io::Result<std::fs::File> {
        let mut file = self.0.into_inner().map_err(|error| error.into_error())?;
        file.rewind()?;
        Ok(file)
    }
}

struct Tables {
    calls: Spool,
    blocks: Spool,
    /// The keys of the calls so far.
    seen: HashSet<u64>,
    run_count: usize,
    call_count: usize,
}

impl Tables {
    fn new(with_text: bool) -> io::Result<Self> {
        let [calls, blocks] = ctxscope_report::columns(with_text);
        Ok(Self {
            calls: Spool::new(&calls)?,
            blocks: Spool::new(&blocks)?,
            seen: HashSet::new(),
            run_count: 0,
            call_count: 0,
        })
    }

    /// A call that an earlier run has is left out, and so are the blocks of a run that has no other.
    fn add(&mut self, mut rows: Rows) -> io::Result<()> {
        rows.calls.retain(|(key, _)| key.is_none_or(|key| !self.seen.contains(&key)));
        self.run_count += 1;
        self.call_count += rows.calls.len();
        for (key, row) in &rows.calls {
            self.seen.extend(*key);
            self.calls.0.write_record(row)?;
        }
        for row in rows.blocks.iter().filter(|_| !rows.calls.is_empty()) {
            self.blocks.0.write_record(row)?;
        }
        Ok(())
    }
}

pub async fn run(Arguments { path, out, text, bodies, common }: Arguments) -> Outcome {
    let Found { mut runs, mut problems } =
        runs_at(&LocalDisk, &LocalDisk.look_at(&path)?, bodies.as_deref())?;
    let counting = common.counting().await?;
    let paths = ["calls.csv", "blocks.csv"].map(|name| out.join(name).to_string_lossy().into_owned());
    std::fs::create_dir_all(&out).map_err(|error| unwritable(&out, error))?;
    let outputs = [
        Output::checked("--out", &paths[0], &TABLE, &[])?,
        Output::checked("--out", &paths[1], &TABLE, &[])?,
    ];

    let spool_fault = |error| unwritable(&std::env::temp_dir(), error);
    let mut tables = Tables::new(text).map_err(spool_fault)?;
    // The oldest first, so that a repeated call stays with the run that made it.
    runs.reverse();
    let bar = progress::of_runs(runs.len());
    for batch in runs.chunks(RUNS_A_THREAD * rayon::current_num_threads()) {
        let work = async |_, name: &str, files| Run::open(files, &counting).await?.rows(name, text);
        for (run, rows) in batch.iter().zip(map_runs(batch, &bar, work)) {
            match rows {
                Ok(rows) => tables.add(rows).map_err(spool_fault)?,
                Err(error) => problems.push(Folder::problem(&run[0].name, &error)),
            }
        }
    }
    drop(bar);
    if tables.run_count == 0 {
        return Err(Error::new(ErrorCode::Unreadable, problems.pop().unwrap_or_default()).into());
    }
    for (output, spool) in outputs.iter().zip([tables.calls, tables.blocks]) {
        output.write(spool.rewound().map_err(spool_fault)?)?;
    }

    warn_of_unread(&problems);
    let (runs, calls) = (tables.run_count, tables.call_count);
    if common.json {
        return print_json(&json!({"runs": runs, "calls": calls, "files": paths, "unreadable": problems}));
    }
    print_line(&format!(
        "Wrote {} of {} to {}.",
        plural(calls, "call"),
        plural(runs, "run"),
        printable(&paths.join(" and "))
    ))
}
