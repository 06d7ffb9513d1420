//! Counting a request.

use std::sync::Arc;

use ctxscope_bridge::{JsTokenizer, to_js};
use ctxscope_core::{Config, Error, Result};
use ctxscope_engine::{Counting, File, MemoryFile, count_plain_requests};
use ctxscope_tokenize::OpenModel;
use wasm_bindgen::prelude::*;

use crate::task::Task;

#[wasm_bindgen]
extern "C" {
    /// `config` is the user's JSON.
    #[wasm_bindgen(
        typescript_type = "{ model: string | undefined; tokenizer: object | undefined; config: string }"
    )]
    pub type JsCounting;

    #[wasm_bindgen(method, getter)]
    fn model(this: &JsCounting) -> Option<String>;

    #[wasm_bindgen(method, getter)]
    fn tokenizer(this: &JsCounting) -> Option<JsTokenizer>;

    #[wasm_bindgen(method, getter)]
    fn config(this: &JsCounting) -> String;
}

impl JsCounting {
    pub fn read(&self) -> Result<Counting> {
        Ok(Counting { config: Config::parse(&self.config())?, ..self.without_config() })
    }

    fn without_config(&self) -> Counting {
        let open = self.tokenizer().map(|tokenizer| Arc::new(tokenizer) as Arc<dyn OpenModel>);
        Counting { model: self.model(), open, config: Config::default() }
    }
}

pub fn request_file(json: Vec<u8>) -> Arc<dyn File> {
    Arc::new(MemoryFile::new("The request", json))
}

/// Gives a `RequestCount`.
#[wasm_bindgen(js_name = countRequest)]
pub fn count_request(json: Vec<u8>, counting: JsCounting) -> Task {
    Task::new(async move {
        match &count_plain_requests(request_file(json), &counting.without_config()).await?[..] {
            [count] => Ok(to_js(count)),
            counts => Err(Error::bad_input(format!("Expected one request, but got {}.", counts.len()))),
        }
    })
}
