//! Files that JavaScript holds.

use ctxscope_core::source::Sources;
use ctxscope_core::{Error, ErrorCode, FileId, Result};
use wasm_bindgen::prelude::*;

#[wasm_bindgen(typescript_custom_section)]
const HOST_FILE: &str =
    "export interface HostFile { name: string; size: number; read(offset: number, into: Uint8Array): void }";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "HostFile")]
    pub type HostFile;

    #[wasm_bindgen(method, getter)]
    fn name(this: &HostFile) -> String;

    #[wasm_bindgen(method, getter)]
    fn size(this: &HostFile) -> f64;

    #[wasm_bindgen(method, catch)]
    fn read(this: &HostFile, offset: f64, into: &mut [u8]) -> std::result::Result<(), js_sys::Error>;
}

pub struct HostFiles(pub Vec<HostFile>);

impl Sources for HostFiles {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn name(&self, file: FileId) -> String {
        self.0[file].name()
    }

    fn size(&self, file: FileId) -> u64 {
        self.0[file].size() as u64
    }

    fn read(&self, file: FileId, offset: u64, into: &mut [u8]) -> Result<()> {
        self.0[file].read(offset as f64, into).map_err(|error| {
            Error::new(
                ErrorCode::Unreadable,
                format!("{} cannot be read: {}", self.name(file), error.message()),
            )
        })
    }
}
