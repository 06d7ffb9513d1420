//! Finding runs through JavaScript's file system.

use std::sync::Arc;

use ctxscope_bridge::{JsResult, from_js, js_error, thrown_error, to_js};
use ctxscope_core::{Error, Result};
use ctxscope_engine::{Disk, Entry, File, Found, OnDisk};
use serde::Serialize;
use wasm_bindgen::prelude::*;

use crate::files::{HostFile, file};

#[wasm_bindgen(typescript_custom_section)]
const HOST_DISK: &str = r#"
/** `path` is absolute, and ends with `name`. */
export interface DiskEntry { path: string; name: string; kind: "file" | "folder" | "other"; size: number; modified: number }
export interface HostDisk {
  lookAt(path: string): DiskEntry;
  list(folder: string): [name: string, isFolder: boolean][];
  open(entry: DiskEntry, name: string): HostFile;
}
/** `name` is that of its log within the folder. */
export interface FoundRun { name: string; files: DiskEntry[] }"#;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "HostDisk")]
    pub type HostDisk;

    #[wasm_bindgen(method, catch, js_name = lookAt)]
    fn js_look_at(this: &HostDisk, path: &str) -> JsResult<JsValue>;

    #[wasm_bindgen(method, catch, js_name = list)]
    fn js_list(this: &HostDisk, folder: &str) -> JsResult<JsValue>;

    #[wasm_bindgen(method, js_name = open)]
    fn js_open(this: &HostDisk, entry: JsValue, name: &str) -> HostFile;
}

fn failure(path: &str, thrown: &JsValue) -> Error {
    thrown_error(thrown).unwrap_or_else(|| Error::unreadable(path, "the file system failed."))
}

impl Disk for HostDisk {
    fn look_at(&self, path: &str) -> Result<Entry> {
        from_js(self.js_look_at(path).map_err(|thrown| failure(path, &thrown))?)
    }

    fn list(&self, folder: &str) -> Result<Vec<(String, bool)>> {
        from_js(self.js_list(folder).map_err(|thrown| failure(folder, &thrown))?)
    }

    fn open(&self, entry: &Entry, name: &str) -> Arc<dyn File> {
        file(self.js_open(to_js(entry), name))
    }
}

#[derive(Serialize)]
struct FoundRun<'a> {
    name: &'a str,
    files: Vec<&'a Entry>,
}

impl<'a> FoundRun<'a> {
    fn new(files: &'a [OnDisk]) -> Self {
        Self { name: &files[0].name, files: files.iter().map(|file| &file.entry).collect() }
    }
}

fn find<'a>(disk: &'a HostDisk, path: &str, bodies: Option<String>) -> Result<Found<OnDisk<'a>>> {
    ctxscope_engine::runs_at(disk, &disk.look_at(path)?, bodies.as_deref())
}

#[wasm_bindgen(js_name = runsAt, unchecked_return_type = "[runs: FoundRun[], problems: string[]]")]
pub fn runs_at(disk: &HostDisk, path: &str) -> JsResult<JsValue> {
    let found = find(disk, path, None).map_err(js_error)?;
    let runs: Vec<FoundRun> = found.runs.iter().map(|files| FoundRun::new(files)).collect();
    Ok(to_js(&(runs, &found.problems)))
}

/// Fails if there are several. `bodies` is the folder where Claude Code saved its requests.
#[wasm_bindgen(js_name = runAt, unchecked_return_type = "FoundRun")]
pub fn run_at(disk: &HostDisk, path: &str, bodies: Option<String>) -> JsResult<JsValue> {
    let found = find(disk, path, bodies).map_err(js_error)?;
    found.only_run(path).map_err(js_error)?;
    Ok(to_js(&FoundRun::new(&found.runs[0])))
}
