//! Files whose bytes JavaScript holds or reads.

use std::sync::Arc;

use ctxscope_core::{Error, Result};
use ctxscope_engine::{File, Files};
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

struct JsFile {
    name: String,
    size: u64,
    host: HostFile,
}

impl File for JsFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        self.host.read(offset as f64, into).map_err(|error| Error::unreadable(&self.name, error.message()))
    }
}

pub fn file(host: HostFile) -> Arc<dyn File> {
    Arc::new(JsFile { name: host.name(), size: host.size() as u64, host })
}

pub fn files(hosts: Vec<HostFile>) -> Files {
    Files(hosts.into_iter().map(file).collect())
}
