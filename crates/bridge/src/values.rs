use ctxscope_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_wasm_bindgen::Serializer;
use wasm_bindgen::JsValue;

/// As `JSON.parse` would give it: with plain objects for maps, and null for what is missing.
pub fn to_js(value: &(impl Serialize + ?Sized)) -> JsValue {
    value.serialize(&Serializer::json_compatible()).expect("our types have a JavaScript form")
}

pub fn from_js<T: DeserializeOwned>(value: JsValue) -> Result<T> {
    serde_wasm_bindgen::from_value(value).map_err(|error| {
        let cause = error.to_string();
        Error::bad_input(format!("An option is invalid: {}.", cause.trim_start_matches("Error: ")))
    })
}
