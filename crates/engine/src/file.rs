//! The files that the engine reads, wherever their bytes are.

use std::io;
use std::sync::Arc;

use ctxscope_core::Result;
use ctxscope_core::source::{FileId, Sources};

/// Its first `size` bytes must stay readable, and unchanged, for as long as it is held.
pub trait File: Send + Sync {
    fn name(&self) -> &str;

    fn size(&self) -> u64;

    /// Fills `into` from `offset`.
    fn read(&self, offset: u64, into: &mut [u8]) -> Result<()>;

    fn bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.size() as usize];
        self.read(0, &mut bytes)?;
        Ok(bytes)
    }

    /// Without a byte order mark.
    fn text(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_start_matches('\u{feff}').to_owned())
    }
}

/// The files of one run: its own log first.
#[derive(Clone)]
pub struct Files(pub Vec<Arc<dyn File>>);

impl Files {
    pub fn single(file: impl File + 'static) -> Self {
        Self(vec![Arc::new(file)])
    }

    pub fn name(&self) -> &str {
        self.0[0].name()
    }
}

impl Sources for Files {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn name(&self, file: FileId) -> String {
        self.0[file].name().to_owned()
    }

    fn size(&self, file: FileId) -> u64 {
        self.0[file].size()
    }

    fn read(&self, file: FileId, offset: u64, into: &mut [u8]) -> Result<()> {
        self.0[file].read(offset, into)
    }
}

/// In chunks, so that it grows without being copied.
#[derive(Clone)]
pub struct MemoryFile {
    name: String,
    /// Each with its offset.
    chunks: Vec<(u64, Arc<Vec<u8>>)>,
    size: u64,
}

impl MemoryFile {
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let mut file = Self { name: name.into(), chunks: Vec::new(), size: 0 };
        file.append(bytes.into());
        file
    }

    pub fn append(&mut self, bytes: Vec<u8>) {
        let offset = self.size;
        self.size += bytes.len() as u64;
        self.chunks.push((offset, bytes.into()));
    }
}

impl File for MemoryFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        let first = self.chunks.partition_point(|&(start, _)| start <= offset) - 1;
        let mut filled = 0;
        for (start, chunk) in &self.chunks[first..] {
            let rest = &chunk[(offset + filled as u64 - start) as usize..];
            let len = rest.len().min(into.len() - filled);
            into[filled..filled + len].copy_from_slice(&rest[..len]);
            filled += len;
            if filled == into.len() {
                break;
            }
        }
        Ok(())
    }
}

/// A file from an offset on.
pub struct FileReader {
    pub file: Arc<dyn File>,
    pub offset: u64,
}

impl io::Read for FileReader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let len = self.file.size().saturating_sub(self.offset).min(into.len() as u64) as usize;
        if len == 0 {
            return Ok(0);
        }
        self.file.read(self.offset, &mut into[..len]).map_err(io::Error::other)?;
        self.offset += len as u64;
        Ok(len)
    }
}
