//! Short ways to a run, its report, and a folder's.

use std::path::Path;
use std::sync::Arc;

use ctxscope_core::Result;
use ctxscope_engine::{Counting, Depth, File, Files, Folder, Listed, MemoryFile, Run, survey};
use ctxscope_fixtures::block_on;
use ctxscope_report::{FolderReport, Report, RunOrder};

use crate::local_disk::find_runs;

pub fn file(content: impl AsRef<[u8]>) -> Arc<dyn File> {
    Arc::new(MemoryFile::new("log", content.as_ref()))
}

pub fn try_open(content: impl AsRef<[u8]>) -> Result<Run> {
    block_on(Run::open(Files(vec![file(content)]), &Counting::default()))
}

pub fn open_files(files: Files) -> Run {
    block_on(Run::open(files, &Counting::default())).unwrap()
}

/// With the sub-agents that are found for it.
pub fn open_path(path: &Path) -> Run {
    open_files(find_runs(path, None).unwrap().only_run("the path").unwrap())
}

/// With the transcript's text.
pub fn report_of(run: &Run) -> Report {
    run.report(None, true).unwrap()
}

pub fn report(content: impl AsRef<[u8]>) -> Report {
    report_of(&try_open(content).unwrap())
}

pub fn folder_report(path: &Path, depth: Depth) -> FolderReport {
    let found = find_runs(path, None).unwrap();
    let mut folder = Folder::new(found.problems);
    for (index, run) in found.runs.iter().enumerate() {
        let (name, files) = (&run[0].name, Files(run.iter().map(Listed::open).collect()));
        folder.add(name, block_on(survey(files, index, name, depth, &Counting::default())));
    }
    folder.report(RunOrder::Cost)
}

#[track_caller]
pub fn assert_buckets_add_up(report: &Report, name: &str) {
    for call in &report.calls {
        let billed = call.usage.map(|usage| usage.input_tokens as i64).filter(|&tokens| tokens > 0);
        assert_eq!(call.buckets.total(), billed.unwrap_or(call.counted), "{name}");
    }
}
