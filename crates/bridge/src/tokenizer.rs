//! Open models' tokenizers are as large as all the rest, so they are a module of their own, loaded only when needed.

use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_tokenize::{OpenModel, TokenizerFiles};
use js_sys::Promise;
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::errors::{JsResult, thrown_error};
use crate::values::to_js;

#[wasm_bindgen]
extern "C" {
    /// An `OpenTokenizer` of the tokenizer module.
    #[derive(Clone)]
    pub type JsTokenizer;

    #[wasm_bindgen(method, catch, js_name = count)]
    fn js_count(this: &JsTokenizer, text: &str) -> JsResult<usize>;

    #[wasm_bindgen(method, catch, js_name = encodePrompt)]
    fn js_encode_prompt(this: &JsTokenizer, messages: &str, tools: &str, answer: &str) -> JsResult<Vec<u32>>;

    #[wasm_bindgen(method, catch, js_name = decode)]
    fn js_decode(this: &JsTokenizer, tokens: &[u32]) -> JsResult<String>;

    #[wasm_bindgen(method, js_name = token)]
    fn js_token(this: &JsTokenizer, text: &str) -> Option<u32>;

    /// Releases its memory, which is tens of megabytes, without waiting for the garbage collector.
    #[wasm_bindgen(method)]
    pub fn free(this: &JsTokenizer);

    type Module;

    #[wasm_bindgen(js_name = import)]
    fn import_module(url: &str) -> Promise;

    #[wasm_bindgen(method, js_name = default)]
    fn start(this: &Module, options: JsValue) -> Promise;

    #[wasm_bindgen(method, catch, js_name = openTokenizer)]
    fn open_tokenizer(this: &Module, files: JsValue) -> JsResult<JsTokenizer>;
}

impl JsTokenizer {
    /// For a worker. `folder` is the absolute URL of `lib/generated/`, with its last slash.
    pub async fn load(folder: &str, files: &TokenizerFiles) -> Result<Self> {
        let missing =
            |_| Error::new(ErrorCode::Unreadable, "The module for open models' tokenizers cannot be loaded.");
        let module =
            JsFuture::from(import_module(&format!("{folder}tokenizer.js"))).await.map_err(missing)?;
        let module: Module = module.unchecked_into();
        let options = to_js(&json!({"module_or_path": format!("{folder}tokenizer_bg.wasm")}));
        JsFuture::from(module.start(options)).await.map_err(missing)?;
        module.open_tokenizer(to_js(files)).map_err(failure)
    }
}

/// What is not one of our errors is a crash of that module, which must reach whoever can start it afresh.
fn failure(thrown: JsValue) -> Error {
    thrown_error(&thrown).unwrap_or_else(|| wasm_bindgen::throw_val(thrown))
}

impl OpenModel for JsTokenizer {
    fn count_text(&self, text: &str) -> Result<usize> {
        self.js_count(text).map_err(failure)
    }

    fn encode_prompt(&self, messages: &[Value], tools: &[Value], answer: &str) -> Result<Vec<u32>> {
        self.js_encode_prompt(&json!(messages).to_string(), &json!(tools).to_string(), answer)
            .map_err(failure)
    }

    fn decode(&self, tokens: &[u32]) -> Result<String> {
        self.js_decode(tokens).map_err(failure)
    }

    fn token(&self, text: &str) -> Option<u32> {
        self.js_token(text)
    }
}
