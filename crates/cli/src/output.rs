//! Writes what an output option asks for, without ever destroying another file.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use atomic_write_file::AtomicWriteFile;
use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_engine::{Disk, EntryKind, File};
use same_file::{Handle, is_same_file};

use crate::disk::LocalDisk;
use crate::outcome::write_stdout;

/// As the operating system has it.
const MOST_LINKS: usize = 40;

/// What an option writes.
pub struct Product {
    /// Such as "a ctxscope report".
    pub name: &'static str,
    /// Whether a file holds an earlier one, which may be replaced.
    pub is_in: fn(&Arc<dyn File>) -> bool,
}

pub enum Output {
    Stdout,
    /// A pipe or a device, which is written through.
    Stream(PathBuf),
    /// It is replaced whole or not at all.
    File(PathBuf),
}

impl Output {
    /// Call it before the work, so that a refusal costs none. `inputs` are the paths that the command reads.
    pub fn checked(option: &str, path: &str, product: &Product, inputs: &[&str]) -> Result<Self> {
        if path == "-" {
            return Ok(Self::Stdout);
        }
        let refusal = |why: &str| {
            Error::bad_input(format!("{option} would overwrite {path}, {why}. Name another file."))
        };
        if path.is_empty() || path.ends_with(std::path::is_separator) {
            return Err(Error::bad_input(format!("{option} takes the name of a file, not \"{path}\".")));
        }
        let entry = match fs::metadata(path) {
            Ok(_) => LocalDisk.look_at(path)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Self::replaceable(path),
            Err(error) => return Err(unwritable(Path::new(path), error)),
        };
        match entry.kind {
            EntryKind::Other if is_stdouts_pipe(path) => Ok(Self::Stdout),
            EntryKind::Other => Ok(Self::Stream(path.into())),
            EntryKind::Folder => Err(refusal("which is a folder")),
            EntryKind::File if inputs.iter().any(|input| is_input(input, path)) => {
                Err(refusal("which this command reads"))
            }
            EntryKind::File if is_handle(Handle::stdout(), path) => Ok(Self::Stdout),
            EntryKind::File if entry.size == 0 || (product.is_in)(&LocalDisk.open(&entry, path)) => {
                Self::replaceable(path)
            }
            EntryKind::File => Err(refusal(&format!("which is not {}", product.name))),
        }
    }

    /// A link stays, and what it points at is written.
    fn replaceable(path: &str) -> Result<Self> {
        let mut target = PathBuf::from(path);
        for _ in 0..MOST_LINKS {
            let Ok(pointed_at) = fs::read_link(&target) else { break };
            target = target.with_file_name("").join(pointed_at);
        }
        // It is never committed, so this only finds out whether the folder can be written.
        private_draft(&target).map_err(|error| unwritable(Path::new(path), error))?;
        Ok(Self::File(target))
    }

    pub fn is_stdout(&self) -> bool {
        matches!(self, Self::Stdout)
    }

    /// Whether both write to one place.
    pub fn collides_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Stdout, Self::Stdout) => true,
            (Self::File(a), Self::File(b)) => {
                let folder = |path: &Path| path.with_file_name(".");
                a.file_name() == b.file_name() && is_same_file(folder(a), folder(b)).unwrap_or(false)
            }
            _ => false,
        }
    }

    pub fn write(&self, mut content: impl Read) -> Result<()> {
        let mut copy = |to: &mut dyn Write| io::copy(&mut content, to).map(drop);
        match self {
            Self::Stdout => write_stdout(copy),
            Self::Stream(path) => {
                let stream = fs::OpenOptions::new().write(true).open(path);
                stream.and_then(|mut stream| copy(&mut stream)).map_err(|error| unwritable(path, error))
            }
            Self::File(path) => replace(path, copy).map_err(|error| unwritable(path, error)),
        }
    }
}

/// Whether a file starts with this text.
pub fn starts_with(file: &Arc<dyn File>, start: &str) -> bool {
    start_of(file, start.len()) == start
}

pub fn start_of(file: &Arc<dyn File>, bytes: usize) -> String {
    let mut start = vec![0; file.size().min(bytes as u64) as usize];
    file.read(0, &mut start).map_or(String::new(), |()| String::from_utf8_lossy(&start).into())
}

/// The file appears whole, readable by its owner only, or the earlier one stays. On Linux the draft has no name until
/// then, so not even a kill leaves one behind.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut draft = private_draft(path)?;
    write(&mut draft)?;
    draft.commit()
}

fn private_draft(path: &Path) -> io::Result<AtomicWriteFile> {
    let mut options = AtomicWriteFile::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::OpenOptionsExt as _;

        use atomic_write_file::unix::OpenOptionsExt as _;
        options.mode(0o600).preserve_mode(false).preserve_owner(false);
    }
    options.open(path)
}

fn is_input(input: &str, path: &str) -> bool {
    if input == "-" {
        return is_handle(Handle::stdin(), path);
    }
    // Opening a pipe to compare it would wait for its writer.
    Path::new(input).is_file() && is_same_file(input, path).unwrap_or(false)
}

fn is_handle(handle: io::Result<Handle>, path: &str) -> bool {
    matches!((handle, Handle::from_path(path)), (Ok(a), Ok(b)) if a == b)
}

/// Such as `/dev/stdout`. It is not opened, since that could wait.
#[cfg(unix)]
fn is_stdouts_pipe(path: &str) -> bool {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    let (Ok(stdout), Ok(named)) = (Handle::stdout(), fs::metadata(path)) else { return false };
    !named.file_type().is_char_device() && (stdout.dev(), stdout.ino()) == (named.dev(), named.ino())
}

#[cfg(not(unix))]
fn is_stdouts_pipe(_path: &str) -> bool {
    false
}

pub fn unwritable(path: &Path, error: io::Error) -> Error {
    Error::new(ErrorCode::Unreadable, format!("{} cannot be written: {error}", path.display()))
}
