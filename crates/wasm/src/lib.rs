//! Bindings only: values cross as JSON, and files as objects that are read on demand.

mod folder;
mod host;
#[cfg(feature = "open")]
mod recall;
mod run;
mod task;
mod text;
mod window;

use ctxscope_core::source::json_text;
use ctxscope_core::{Error, ErrorCode, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

use host::{HostFile, HostFiles};

/// Failures become JavaScript errors with a `code`.
type JsResult<T> = std::result::Result<T, JsValue>;

fn to_js<T>(result: Result<T>) -> JsResult<T> {
    result.map_err(|error| {
        let thrown = js_sys::Error::new(&error.message);
        let _ = js_sys::Reflect::set(&thrown, &"code".into(), &json(&error.code).trim_matches('"').into());
        thrown.into()
    })
}

fn parse<T: DeserializeOwned>(json: String) -> JsResult<T> {
    let invalid = |error| Error::new(ErrorCode::BadInput, format!("An option is invalid: {error}."));
    to_js(serde_json::from_str(json_text(&mut json.into_bytes())).map_err(invalid))
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("our types always serialise")
}

#[wasm_bindgen(js_name = groupIntoRuns)]
pub fn group_into_runs(files: Vec<HostFile>, first_is_root: bool) -> String {
    json(&ctxscope_import::group_into_runs(&HostFiles(files), first_is_root))
}

#[wasm_bindgen(js_name = parseTokens)]
pub fn parse_tokens(text: &str) -> Option<u32> {
    ctxscope_core::report::parse_tokens(text)
}

#[wasm_bindgen(js_name = checkConfig)]
pub fn check_config(json: &str) -> JsResult<()> {
    to_js(ctxscope_core::Config::parse(json)).map(drop)
}
