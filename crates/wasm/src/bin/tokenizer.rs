//! The module that runs open models' tokenizers and chat templates. Others call it through `JsTokenizer`.

use ctxscope_bridge::{JsResult, from_js, js_error};
use ctxscope_core::Error;
use ctxscope_open::HubModel;
use ctxscope_tokenize::OpenModel;
use js_sys::Date;
use serde_json::Value;
use wasm_bindgen::prelude::*;

fn main() {}

#[wasm_bindgen]
pub struct OpenTokenizer(HubModel);

/// `files` has each file's contents under its name.
#[wasm_bindgen(js_name = openTokenizer)]
pub fn open_tokenizer(files: JsValue) -> JsResult<OpenTokenizer> {
    let files = from_js(files).map_err(js_error)?;
    HubModel::new(&files, &local_time()).map(OpenTokenizer).map_err(js_error)
}

fn local_time() -> String {
    let shifted = Date::now() - Date::new_0().get_timezone_offset() * 60_000.0;
    let iso = String::from(Date::new(&shifted.into()).to_iso_string());
    iso[.."2027-01-01T00:00:00".len()].into()
}

#[wasm_bindgen]
impl OpenTokenizer {
    pub fn count(&self, text: &str) -> JsResult<usize> {
        self.0.count_text(text).map_err(js_error)
    }

    /// `messages` and `tools` are the user's JSON.
    #[wasm_bindgen(js_name = encodePrompt)]
    pub fn encode_prompt(&self, messages: &str, tools: &str, answer: &str) -> JsResult<Vec<u32>> {
        self.0.encode_prompt(&list(messages)?, &list(tools)?, answer).map_err(js_error)
    }

    pub fn decode(&self, tokens: &[u32]) -> JsResult<String> {
        self.0.decode(tokens).map_err(js_error)
    }

    pub fn token(&self, text: &str) -> Option<u32> {
        self.0.token(text)
    }
}

fn list(json: &str) -> JsResult<Vec<Value>> {
    serde_json::from_str(json).map_err(|_| js_error(Error::bad_input("The request is nested too deep.")))
}
