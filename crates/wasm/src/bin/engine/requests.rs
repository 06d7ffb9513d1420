//! Requests, looked at before they are sent.

use ctxscope_bridge::{JsResult, js_error, to_js};
use ctxscope_engine::Log;
use ctxscope_wasm::counting::{JsCounting, request_file};
use ctxscope_wasm::task::Task;
use wasm_bindgen::prelude::*;

use crate::files::{HostFile, files};

/// Says what a text is, if it is no request. The module that only counts cannot.
#[wasm_bindgen(js_name = checkRequest)]
pub fn check_request(json: Vec<u8>) -> JsResult<()> {
    Log::read_requests(request_file(json)).map(drop).map_err(js_error)
}

/// Gives a `Diff` for each request but the first.
#[wasm_bindgen(js_name = diffRequests)]
pub fn diff_requests(requests: Vec<HostFile>, counting: JsCounting, with_text: bool) -> Task {
    Task::new(async move {
        Ok(to_js(&ctxscope_engine::diff_requests(&files(requests).0, &counting.read()?, with_text).await?))
    })
}

/// Gives an `UnstablePrefix`, or null.
#[wasm_bindgen(js_name = firstUnstablePrefix)]
pub fn first_unstable_prefix(requests: Vec<HostFile>, counting: JsCounting) -> Task {
    Task::new(async move {
        Ok(to_js(&ctxscope_engine::first_unstable_prefix(&files(requests).0, &counting.read()?).await?))
    })
}

/// Gives a list of `Finding`s.
#[wasm_bindgen]
pub fn lint(request: Vec<u8>, counting: JsCounting) -> Task {
    Task::new(async move {
        let run = Log::read_requests(request_file(request))?.count(&counting.read()?).await?;
        Ok(to_js(&run.lint()?))
    })
}
