//! Gzip and UTF-16, undone before a file is imported.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use ctxscope_core::numbers::megabytes;
use ctxscope_core::{Error, ErrorCode, Result};
use encoding_rs_io::DecodeReaderBytes;
use flate2::bufread::GzDecoder;

use crate::file::{File, FileReader, MemoryFile};

const MAX_BYTES: u64 = 2_000_000_000;
/// Real logs shrink to a fiftieth at best. A small file is not held to that.
const MAX_RATIO: u64 = 200;
const ALWAYS_ALLOWED_BYTES: u64 = 64_000_000;
const CHUNK_BYTES: u64 = 1 << 20;
/// Such as UTF-16 in gzip.
const MOST_LAYERS: usize = 2;
/// Makes the importer report that the rest is missing.
const CUT_OFF: &[u8] = b"\n{";

/// A file as plain UTF-8. One that is so already is returned as it is.
pub fn unpacked(file: Arc<dyn File>) -> Result<Arc<dyn File>> {
    Ok(unpacked_start(file, u64::MAX)?.0)
}

/// Stops unpacking soon after `enough` bytes. Returns whether it did, too.
pub(crate) fn unpacked_start(mut file: Arc<dyn File>, enough: u64) -> Result<(Arc<dyn File>, bool)> {
    let mut is_partial = false;
    for _ in 0..MOST_LAYERS {
        let mut magic = [0; 2];
        if file.size() >= 2 {
            file.read(0, &mut magic)?;
        }
        let bytes = FileReader { file: file.clone(), offset: 0 };
        let plain = match magic {
            [0x1f, 0x8b] => {
                collect(&*file, GzipMembers { input: Some(BufReader::new(bytes)), member: None }, enough)?
            }
            [0xff, 0xfe] | [0xfe, 0xff] => collect(&*file, DecodeReaderBytes::new(bytes), enough)?,
            _ => break,
        };
        is_partial |= plain.size() >= enough;
        file = Arc::new(plain);
    }
    Ok((file, is_partial))
}

/// Gzip files that were joined. Unlike flate2's own reader of those, it passes over the zeros that pad one.
struct GzipMembers {
    /// One of the two holds the input, until that ends.
    input: Option<BufReader<FileReader>>,
    member: Option<GzDecoder<BufReader<FileReader>>>,
}

impl Read for GzipMembers {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(mut input) = self.input.take() {
                while input.fill_buf()?.first() == Some(&0) {
                    input.consume(1);
                }
                if !input.buffer().is_empty() {
                    self.member = Some(GzDecoder::new(input));
                }
            }
            let Some(member) = &mut self.member else { return Ok(0) };
            let len = member.read(into)?;
            if len > 0 || into.is_empty() {
                return Ok(len);
            }
            self.input = self.member.take().map(GzDecoder::into_inner);
        }
    }
}

fn collect(packed: &dyn File, mut plain: impl Read, enough: u64) -> Result<MemoryFile> {
    let name = packed.name();
    let limit = (packed.size() * MAX_RATIO).clamp(ALWAYS_ALLOWED_BYTES, MAX_BYTES);
    let mut file = MemoryFile::new(name, []);
    while file.size() < enough {
        let mut chunk = Vec::new();
        let outcome = plain.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk);
        file.append(chunk);
        match outcome {
            Ok(0) => break,
            Ok(_) => {}
            Err(_) if file.size() == 0 => {
                return Err(Error::new(
                    ErrorCode::Unreadable,
                    format!("{name} is gzip, but damaged or cut off."),
                ));
            }
            Err(_) => {
                file.append(CUT_OFF.into());
                break;
            }
        }
        if file.size() > limit {
            let message = format!(
                "{name} unpacks to over {}. The limit is {MAX_RATIO} times a file's size, and {} GB.",
                megabytes(limit),
                MAX_BYTES / 1_000_000_000
            );
            return Err(Error::new(ErrorCode::TooLarge, message));
        }
    }
    Ok(file)
}
