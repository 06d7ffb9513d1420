//! For the adapters, which see calls as they happen.

use std::cell::RefCell;

use ctxscope_bridge::{JsResult, from_js, js_error, to_js};
use ctxscope_core::mask::JsonMasker;
use ctxscope_engine::{Files, Log, MemoryFile};
use ctxscope_import::editing;
use ctxscope_report::HitRateWatch;
use ctxscope_wasm::counting::JsCounting;
use ctxscope_wasm::task::Task;
use wasm_bindgen::prelude::*;

use crate::user_json;

thread_local! {
    static MASKER: RefCell<JsonMasker> = RefCell::default();
}

#[wasm_bindgen(js_name = maskJson)]
pub fn mask_json(json: String) -> JsResult<String> {
    let mut value = user_json::parse(json).map_err(js_error)?;
    MASKER.with_borrow_mut(|masker| masker.mask(&mut value));
    Ok(value.to_string())
}

/// From the JSON of a framework's messages to that of a list of `{role, parts}`.
#[wasm_bindgen(js_name = neutralMessages)]
pub fn neutral_messages(
    #[wasm_bindgen(unchecked_param_type = "\"aiSdk\" | \"langChain\"")] framework: JsValue,
    utf8: &[u8],
) -> JsResult<String> {
    let json = simdutf8::basic::from_utf8(utf8).expect("an encoder writes UTF-8");
    from_js(framework).and_then(|framework| editing::neutral_messages(framework, json)).map_err(js_error)
}

/// The JSON of the body that a stream adds up to.
#[wasm_bindgen(js_name = wholeResponse)]
pub fn whole_response(stream: &str) -> Option<String> {
    ctxscope_import::whole_response(stream).map(|body| body.to_string())
}

/// Gives `[Judged | null, watch]`, for the last of `calls` lines of a log. It is null if a line holds no call, as when
/// the call failed. `watch` is what the last such task gave, or null.
#[wasm_bindgen(js_name = judgeLastCall)]
pub fn judge_last_call(
    lines: Vec<u8>,
    calls: usize,
    is_edited: bool,
    watch: JsValue,
    counting: JsCounting,
) -> Task {
    Task::new(async move {
        let mut watch = from_js::<Option<HitRateWatch>>(watch)?.unwrap_or_default();
        let log = Log::read(Files::single(MemoryFile::new("The call", lines)))?;
        let judged = if log.call_count() < calls {
            None
        } else {
            log.count(&counting.read()?).await?.judge_last_call(&mut watch, is_edited)?
        };
        Ok(to_js(&(judged, watch)))
    })
}
