//! The files that are offered to the page, which may still be growing.

use std::sync::{Arc, Mutex};

use ctxscope_core::Result;
use ctxscope_engine::served::{Served, ServedFile};
use ctxscope_engine::{Disk, File, Found, MemoryFile, OnDisk, runs_at};
use serde::Serialize;

use crate::disk::LocalDisk;
use crate::input::{Input, file_at};

pub enum ServedRuns {
    OnDisk(Mutex<Found<OnDisk<'static>>>),
    /// It has been read to its end.
    Piped(Arc<dyn File>),
}

impl ServedRuns {
    pub fn new(input: Input) -> Self {
        match input {
            Input::OnDisk(found) => Self::OnDisk(found.into()),
            Input::Alone(file) => Self::Piped(file),
        }
    }

    /// For what follows `served/` in an address.
    pub fn file(&self, name: &str) -> Option<Arc<dyn File>> {
        match self {
            Self::OnDisk(found) => on_disk(&mut found.lock().expect("no request has panicked"), name),
            Self::Piped(file) => {
                let files = vec![ServedFile { name: file.name().into(), size: file.size(), modified: 0.0 }];
                match name {
                    "runs.json" => as_json(Served { runs: vec![files], problems: Vec::new() }),
                    "0/files.json" => as_json(files),
                    "0/0" => Some(file.clone()),
                    _ => None,
                }
            }
        }
    }
}

fn on_disk(found: &mut Found<OnDisk<'static>>, name: &str) -> Option<Arc<dyn File>> {
    if name == "runs.json" {
        return as_json(Served {
            runs: found.runs.iter().map(|run| described(run)).collect(),
            problems: found.problems.clone(),
        });
    }
    let (run, part) = name.split_once('/')?;
    let run = found.runs.get_mut(run.parse::<usize>().ok()?)?;
    if part == "files.json" {
        *run = afresh(run).ok()?;
        return as_json(described(run));
    }
    file_at(&run.get(part.parse::<usize>().ok()?)?.entry.path).ok()
}

/// The files keep their places. A sub-agent's log may have been begun since, and comes after them.
fn afresh(run: &[OnDisk<'static>]) -> Result<Vec<OnDisk<'static>>> {
    let again =
        |file: &OnDisk<'static>| Ok(OnDisk { entry: LocalDisk.look_at(&file.entry.path)?, ..file.clone() });
    let mut files = run.iter().map(again).collect::<Result<Vec<_>>>()?;
    if run.iter().all(|file| file.name.ends_with(".jsonl")) {
        let found = runs_at(&LocalDisk, &files[0].entry, None)?.runs.remove(0);
        files.extend(
            found.into_iter().filter(|new| run.iter().all(|known| known.entry.path != new.entry.path)),
        );
    }
    Ok(files)
}

fn described(run: &[OnDisk]) -> Vec<ServedFile> {
    run.iter()
        .map(|file| ServedFile {
            name: file.name.clone(),
            size: file.entry.size,
            modified: file.entry.modified,
        })
        .collect()
}

fn as_json(value: impl Serialize) -> Option<Arc<dyn File>> {
    Some(Arc::new(MemoryFile::new("", serde_json::to_vec(&value).ok()?)))
}
