//! Reads a run, and keeps the page told of how far that has come.

use std::cell::Cell;
use std::sync::Arc;

use ctxscope_core::Result;
use ctxscope_engine::{Counting, File, Files, Log, Run};
use ctxscope_report::Overview;
use ctxscope_web::mailbox::emit;
use ctxscope_web::protocol::{Event, Progress};
use js_sys::Date;

const PROGRESS_INTERVAL_MS: f64 = 80.0;
const PREVIEW_BYTES: u64 = 8 << 20;

/// One pass over the files. Each fills half of the progress bar.
#[derive(Clone, Copy)]
struct Pass {
    label: &'static str,
    start: f64,
}

const READING: Pass = Pass { label: "Reading the log", start: 0.0 };
const COUNTING: Pass = Pass { label: "Counting tokens", start: 0.5 };

thread_local! {
    /// The pass that is under way, and when the page was last told of it.
    static UNDER_WAY: Cell<Option<(Pass, f64)>> = const { Cell::new(None) };
}

pub fn announce(label: &str, share: f64) {
    emit(Event::Progress(Progress { label: label.into(), share: Some(share) }));
}

/// For the time that it takes to get the files.
pub fn announce_reading() {
    announce(READING.label, READING.start);
}

pub async fn read(files: &Files, counting: &Counting) -> Result<(Run, Overview)> {
    preview_start(&files.0[0]);
    let outcome = read_in_passes(watched(files), counting).await;
    UNDER_WAY.set(None);
    outcome
}

async fn read_in_passes(files: Files, counting: &Counting) -> Result<(Run, Overview)> {
    UNDER_WAY.set(Some((READING, Date::now())));
    let log = Log::read(files)?;
    emit(Event::Preview(log.preview()));

    announce(COUNTING.label, COUNTING.start);
    UNDER_WAY.set(Some((COUNTING, Date::now())));
    let run = log.count(counting).await?;
    let overview = run.overview(None)?;
    Ok((run, overview))
}

/// A long log's first calls are drawn while the rest is read.
fn preview_start(file: &Arc<dyn File>) {
    if file.size() < 4 * PREVIEW_BYTES {
        return;
    }
    // A file that is one JSON value has no readable start, and reading all of it reports any real fault.
    if let Ok(start) = Log::read(Files::single(Start(file.clone()))) {
        emit(Event::Preview(start.preview()));
    }
}

struct Start(Arc<dyn File>);

impl File for Start {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn size(&self) -> u64 {
        PREVIEW_BYTES
    }

    fn read(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        self.0.read(offset, into)
    }
}

/// A file whose reads tell how far a pass has come.
struct Watched {
    file: Arc<dyn File>,
    /// The bytes in the run's earlier files, and in all of them.
    before: u64,
    total: u64,
}

fn watched(files: &Files) -> Files {
    let total = files.0.iter().map(|file| file.size()).sum();
    let mut watched: Vec<Arc<dyn File>> = Vec::new();
    let mut before = 0;
    for file in &files.0 {
        watched.push(Arc::new(Watched { file: file.clone(), before, total }));
        before += file.size();
    }
    Files(watched)
}

impl File for Watched {
    fn name(&self) -> &str {
        self.file.name()
    }

    fn size(&self) -> u64 {
        self.file.size()
    }

    fn read(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        if let Some((pass, told)) = UNDER_WAY.get()
            && Date::now() - told > PROGRESS_INTERVAL_MS
        {
            UNDER_WAY.set(Some((pass, Date::now())));
            let done = (self.before + offset) as f64 / self.total.max(1) as f64;
            announce(pass.label, pass.start + done / 2.0);
        }
        self.file.read(offset, into)
    }
}
