use ctxscope_core::Error;
use js_sys::Object;
use wasm_bindgen::{JsCast, JsValue};

use crate::values::to_js;

pub type JsResult<T> = Result<T, JsValue>;

/// A JavaScript error with our `code` and `path`.
pub fn js_error(error: Error) -> JsValue {
    let thrown = js_sys::Error::new(&error.message);
    Object::assign(thrown.unchecked_ref::<Object>(), to_js(&error).unchecked_ref()).into()
}

/// The reverse of [`js_error`]. None for any other value.
pub fn thrown_error(thrown: &JsValue) -> Option<Error> {
    serde_wasm_bindgen::from_value(thrown.clone()).ok()
}
