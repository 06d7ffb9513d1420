//! For the adapters, which see calls as they happen.

use std::cell::RefCell;

use ctxscope_core::mask::JsonMasker;
use ctxscope_core::report::HitRateWatch;
use wasm_bindgen::prelude::*;

use crate::{JsResult, json, parse};

thread_local! {
    static MASKER: RefCell<JsonMasker> = RefCell::default();
}

#[wasm_bindgen(js_name = maskJson)]
pub fn mask_json(text: String) -> JsResult<String> {
    let mut value = parse(text)?;
    MASKER.with_borrow_mut(|masker| masker.mask(&mut value));
    Ok(json(&value))
}

/// The JSON of the body that a stream adds up to.
#[wasm_bindgen(js_name = wholeResponse)]
pub fn whole_response(stream: &str) -> Option<String> {
    ctxscope_import::whole_response(stream).as_ref().map(json)
}

/// `calls` is the JSON of a watch's state, or null. Returns that of `[fall, state]`.
#[wasm_bindgen(js_name = watchHitRate)]
pub fn watch_hit_rate(calls: String, read: u32, input: u32) -> JsResult<String> {
    let mut watch = parse::<Option<HitRateWatch>>(calls)?.unwrap_or_default();
    let fall = watch.add(read.into(), input.into());
    Ok(json(&(fall, watch)))
}
