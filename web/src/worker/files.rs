//! The browser's bytes, as the files that the engine reads.

use std::sync::Arc;

use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_engine::{File, Listed};
use ctxscope_workers::Dropped;
use ctxscope_workers::fetch::unreadable;
use futures_util::future::try_join_all;
use js_sys::Uint8Array;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, FileReaderSync};

const CHUNK_BYTES: u64 = 16 << 20;

/// In JavaScript's memory, since WebAssembly's is limited to 4 GB and never shrinks.
#[derive(Clone)]
pub struct HeldFile {
    name: String,
    /// Each with its offset.
    chunks: Vec<(u64, Uint8Array)>,
    size: u64,
}

impl HeldFile {
    /// It is empty, and named by the last part of `path`.
    pub fn new(path: &str) -> Self {
        Self { name: path.rsplit('/').next().unwrap_or(path).into(), chunks: Vec::new(), size: 0 }
    }

    /// A browser refuses to read a dropped file once it has changed, and a log may still be growing.
    pub async fn copy_of(Dropped { path, file }: &Dropped) -> Result<Self> {
        let mut copy = Self::new(path);
        let read =
            |start: u64| async move { JsFuture::from(slice(file, start, CHUNK_BYTES)?.array_buffer()).await };
        let starts = (0..file.size() as u64).step_by(CHUNK_BYTES as usize);
        let Ok(buffers) = try_join_all(starts.map(read)).await else {
            let message = format!("{} has changed or gone since it was chosen. Open it again.", copy.name);
            return Err(Error::new(ErrorCode::Unreadable, message));
        };
        for buffer in buffers {
            copy.append(Uint8Array::new(&buffer));
        }
        Ok(copy)
    }

    pub fn append(&mut self, bytes: Uint8Array) {
        let offset = self.size;
        self.size += u64::from(bytes.length());
        self.chunks.push((offset, bytes));
    }
}

impl File for HeldFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, mut offset: u64, mut into: &mut [u8]) -> Result<()> {
        while !into.is_empty() {
            let (start, chunk) = &self.chunks[self.chunks.partition_point(|&(start, _)| start <= offset) - 1];
            let from = (offset - start) as u32;
            let len = (chunk.length() - from).min(into.len() as u32);
            assert!(len > 0, "no read goes past the end");
            let (filled, rest) = into.split_at_mut(len as usize);
            chunk.subarray(from, from + len).copy_to(filled);
            into = rest;
            offset += u64::from(len);
        }
        Ok(())
    }
}

/// A dropped file that is looked into without a copy.
#[derive(Clone)]
pub struct InPlace(pub Dropped);

impl Listed for InPlace {
    fn name(&self) -> &str {
        &self.0.path
    }

    fn modified(&self) -> f64 {
        self.0.file.last_modified()
    }

    fn open_as(&self, name: &str) -> Arc<dyn File> {
        Arc::new(Self(Dropped { path: name.into(), file: self.0.file.clone() }))
    }
}

impl File for InPlace {
    fn name(&self) -> &str {
        &self.0.path
    }

    fn size(&self) -> u64 {
        self.0.file.size() as u64
    }

    fn read(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        let read =
            || FileReaderSync::new()?.read_as_array_buffer(&slice(&self.0.file, offset, into.len() as u64)?);
        let buffer = read().map_err(|thrown| unreadable(&self.0.path, thrown))?;
        Uint8Array::new(&buffer).copy_to(into);
        Ok(())
    }
}

pub async fn text_of(Dropped { path, file }: &Dropped) -> Result<String> {
    let text = JsFuture::from(file.text()).await.map_err(|thrown| unreadable(path, thrown))?;
    Ok(text.as_string().unwrap_or_default())
}

/// A copy that can be sent to another page.
pub fn for_browser(file: &dyn File) -> Result<web_sys::File> {
    let parts = js_sys::Array::of1(&Uint8Array::from(&file.bytes()?[..]));
    web_sys::File::new_with_u8_array_sequence(&parts, file.name())
        .map_err(|thrown| unreadable(file.name(), thrown))
}

fn slice(blob: &Blob, start: u64, len: u64) -> std::result::Result<Blob, JsValue> {
    blob.slice_with_f64_and_f64(start as f64, (start + len) as f64)
}
