//! This machine's file system, as the engine reads it.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use ctxscope_core::{Error, Result};
use ctxscope_engine::{Disk, Entry, EntryKind, File, MemoryFile};

pub struct LocalDisk;

/// Read in place. Logs only grow, so the bytes up to the size that it was found at stay as they are.
struct DiskFile {
    name: String,
    entry: Entry,
}

pub fn unreadable(name: &str, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => Error::unreadable(name, "there is no such file."),
        io::ErrorKind::UnexpectedEof => Error::unreadable(name, "it has shrunk."),
        _ => Error::unreadable(name, error),
    }
}

/// Without a byte order mark. None if there is no such file.
pub fn text_if_present(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Ok(bytes) => MemoryFile::new("", bytes).text().map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(unreadable(&path.to_string_lossy(), error)),
    }
}

/// Where downloads are kept.
pub fn cache_folder(kind: &str, hub_id: &str) -> PathBuf {
    let own = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let base = own.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"));
    base.join("ctxscope").join(kind).join(hub_id)
}

impl Disk for LocalDisk {
    fn look_at(&self, path: &str) -> Result<Entry> {
        let look = || -> io::Result<Entry> {
            let (facts, whole) = (fs::metadata(path)?, std::path::absolute(path)?);
            let kind = match facts.file_type() {
                kind if kind.is_file() => EntryKind::File,
                kind if kind.is_dir() => EntryKind::Folder,
                _ => EntryKind::Other,
            };
            Ok(Entry {
                name: whole.file_name().unwrap_or_default().to_string_lossy().into(),
                path: whole.to_string_lossy().into(),
                kind,
                size: facts.len(),
                modified: facts.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
                    * 1e3,
            })
        };
        look().map_err(|error| unreadable(path, error))
    }

    fn list(&self, folder: &str) -> Result<Vec<(String, bool)>> {
        let described = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name().to_string_lossy().into(), entry.file_type()?.is_dir()))
        };
        fs::read_dir(folder)
            .and_then(|entries| entries.map(described).collect())
            .map_err(|error| unreadable(folder, error))
    }

    fn open(&self, entry: &Entry, name: &str) -> Arc<dyn File> {
        Arc::new(DiskFile { name: name.into(), entry: entry.clone() })
    }
}

impl File for DiskFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.entry.size
    }

    /// Opened for each read, since a folder may have more files than a process may hold open.
    fn read(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        let mut read = || {
            let mut file = fs::File::open(&self.entry.path)?;
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(into)
        };
        read().map_err(|error| unreadable(&self.name, error))
    }
}
