//! The real file system, on which a folder named `locked` cannot be listed.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use ctxscope_core::{Error, Result};
use ctxscope_engine::{Disk, Entry, EntryKind, File, Found, MemoryFile, OnDisk, runs_at};

struct LocalDisk;

pub fn find_runs(path: &Path, bodies: Option<&Path>) -> Result<Found<OnDisk<'static>>> {
    let entry = LocalDisk.look_at(path.to_str().unwrap())?;
    runs_at(&LocalDisk, &entry, bodies.and_then(Path::to_str))
}

impl Disk for LocalDisk {
    fn look_at(&self, path: &str) -> Result<Entry> {
        let facts = fs::metadata(path).map_err(|error| Error::unreadable(path, error))?;
        Ok(Entry {
            path: path.into(),
            name: Path::new(path).file_name().unwrap().to_string_lossy().into(),
            kind: if facts.is_dir() { EntryKind::Folder } else { EntryKind::File },
            size: facts.len(),
            modified: facts.modified().unwrap().duration_since(UNIX_EPOCH).unwrap().as_secs_f64() * 1e3,
        })
    }

    fn list(&self, folder: &str) -> Result<Vec<(String, bool)>> {
        if Path::new(folder).ends_with("locked") {
            return Err(Error::unreadable("locked", "permission denied"));
        }
        let entries = fs::read_dir(folder).map_err(|error| Error::unreadable(folder, error))?;
        let describe =
            |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into(), entry.path().is_dir());
        Ok(entries.flatten().map(describe).collect())
    }

    fn open(&self, entry: &Entry, name: &str) -> Arc<dyn File> {
        Arc::new(MemoryFile::new(name, fs::read(&entry.path).unwrap()))
    }
}
