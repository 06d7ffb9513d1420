//! Bindings only: values cross as JSON, and files as objects that are read on demand.

#[cfg(feature = "full")]
mod folder;
mod host;
#[cfg(feature = "full")]
mod live;
#[cfg(feature = "open")]
mod recall;
mod requests;
#[cfg(feature = "full")]
mod run;
#[cfg(feature = "full")]
mod task;
mod text;
#[cfg(feature = "full")]
mod window;

use ctxscope_core::Result;
use serde::Serialize;
use wasm_bindgen::prelude::*;

/// Failures become JavaScript errors with a `code`.
type JsResult<T> = std::result::Result<T, JsValue>;

fn to_js<T>(result: Result<T>) -> JsResult<T> {
    result.map_err(|error| {
        let thrown = js_sys::Error::new(&error.message);
        let _ = js_sys::Reflect::set(&thrown, &"code".into(), &json(&error.code).trim_matches('"').into());
        let _ = js_sys::Reflect::set(&thrown, &"path".into(), &error.path.into());
        thrown.into()
    })
}

#[cfg(feature = "full")]
fn parse<T: serde::de::DeserializeOwned>(json: String) -> JsResult<T> {
    use ctxscope_core::source::json_text;
    use ctxscope_core::{Error, ErrorCode};
    let invalid = |error| Error::new(ErrorCode::BadInput, format!("An option is invalid: {error}."));
    to_js(serde_json::from_str(json_text(&mut json.into_bytes())).map_err(invalid))
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("our types always serialise")
}
