//! Counting requests, which is all that the smallest engine does besides counting text.

use std::rc::Rc;

use ctxscope_core::Transcript;
use ctxscope_tokenize::{Counter, OpenModel};
use wasm_bindgen::prelude::*;

use crate::host::{HostFile, HostFiles};
use crate::text::{TOKENIZERS, missing};
use crate::{JsResult, json, to_js};

#[wasm_bindgen]
pub struct Requests {
    file: HostFiles,
    transcript: Transcript,
    model: Option<String>,
    pub(crate) open: Option<Rc<dyn OpenModel>>,
}

#[wasm_bindgen]
impl Requests {
    /// `model` overrides each request's own.
    #[wasm_bindgen(constructor)]
    pub fn new(file: HostFile, model: Option<String>) -> JsResult<Self> {
        let file = HostFiles(vec![file]);
        // Telling formats apart is slow, and serves only to say what is wrong.
        let read = match ctxscope_import::read_requests(&file) {
            Err(_) if cfg!(feature = "full") => ctxscope_import::import_requests(&file),
            read => read,
        };
        Ok(Self { transcript: to_js(read)?, file, model, open: None })
    }

    #[wasm_bindgen(js_name = missingVocabularies)]
    pub fn missing_vocabularies(&self) -> Vec<String> {
        missing(self.counter().vocabularies())
    }

    pub fn count(&self) -> JsResult<String> {
        to_js(TOKENIZERS.with_borrow_mut(|tokenizers| self.counter().count_requests(tokenizers)))
            .map(|counts| json(&counts))
    }

    fn counter(&self) -> Counter<'_> {
        Counter {
            transcript: &self.transcript,
            sources: &self.file,
            model: self.model.as_deref(),
            open: self.open.as_deref(),
        }
    }
}
