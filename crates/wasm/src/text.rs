//! Tokenizers.

use std::cell::RefCell;

use ctxscope_core::Api;
use ctxscope_tokenize::Family;
use ctxscope_tokenize::text::{Tokenizers, Vocabulary};
use wasm_bindgen::prelude::*;

use crate::{JsResult, json, to_js};

thread_local! {
    pub static TOKENIZERS: RefCell<Tokenizers> = RefCell::default();
    static BUFFER: RefCell<Box<[u8]>> = RefCell::new(vec![0; 1 << 18].into());
}

/// For `countBuffered`. It becomes empty when the memory grows, and must then be asked for again.
#[wasm_bindgen(js_name = textBuffer)]
pub fn text_buffer() -> js_sys::Uint8Array {
    // SAFETY: the buffer is never moved or freed, and JavaScript writes to it only between calls.
    BUFFER.with_borrow_mut(|buffer| unsafe {
        js_sys::Uint8Array::view_mut_raw(buffer.as_mut_ptr(), buffer.len())
    })
}

/// The file names of those that are not loaded yet.
pub fn missing(vocabularies: impl IntoIterator<Item = Vocabulary>) -> Vec<String> {
    let absent =
        vocabularies.into_iter().filter(|&wanted| !TOKENIZERS.with_borrow(|loaded| loaded.has(wanted)));
    absent.map(|vocabulary| vocabulary.file_name().into()).collect()
}

#[wasm_bindgen(js_name = loadVocabulary)]
pub fn load_vocabulary(name: &str, file: &[u8]) -> JsResult<()> {
    let vocabulary =
        Vocabulary::ALL.into_iter().find(|known| known.file_name() == name).ok_or("no such vocabulary")?;
    to_js(TOKENIZERS.with_borrow_mut(|tokenizers| tokenizers.load(vocabulary, file)))
}

#[wasm_bindgen]
pub struct BuiltInTokenizer {
    family: &'static Family,
    #[wasm_bindgen(readonly)]
    pub known: bool,
}

#[wasm_bindgen]
impl BuiltInTokenizer {
    #[wasm_bindgen(constructor)]
    pub fn new(model: &str) -> Self {
        let (family, known) = Family::nearest(Some(model), Api::default());
        Self { family, known }
    }

    pub fn family(&self) -> String {
        self.family.name.clone()
    }

    pub fn basis(&self) -> String {
        json(&self.family.text_basis(self.known))
    }

    #[wasm_bindgen(js_name = missingVocabularies)]
    pub fn missing_vocabularies(&self) -> Vec<String> {
        missing([self.family.encoding.vocabulary()])
    }

    /// `utf8` comes from a `TextEncoder`, which is faster on long text than the generated string passing.
    pub fn count(&self, utf8: &[u8]) -> usize {
        let text = simdutf8::basic::from_utf8(utf8).expect("an encoder writes UTF-8");
        TOKENIZERS.with_borrow_mut(|tokenizers| tokenizers.count(self.family.encoding, text))
    }

    /// Counts the start of `textBuffer`. Passing a short text any other way takes longer than counting it.
    #[wasm_bindgen(js_name = countBuffered)]
    pub fn count_buffered(&self, bytes: usize) -> usize {
        BUFFER.with_borrow(|buffer| self.count(&buffer[..bytes]))
    }
}

#[cfg(feature = "open")]
pub mod open {
    use std::rc::Rc;

    use ctxscope_tokenize::OpenModel;
    use ctxscope_tokenize::open::{HubModel, ModelFiles};

    use super::*;
    use crate::requests::Requests;
    use crate::run::Run;
    use crate::window::Session;

    #[wasm_bindgen]
    pub struct OpenTokenizer(Rc<HubModel>);

    #[wasm_bindgen]
    impl OpenTokenizer {
        #[wasm_bindgen(constructor)]
        pub fn new(
            tokenizer: &str,
            config: Option<String>,
            template: Option<String>,
            now: &str,
        ) -> JsResult<Self> {
            let files =
                ModelFiles { tokenizer, config: config.as_deref(), template: template.as_deref(), now };
            to_js(HubModel::new(&files)).map(|model| Self(Rc::new(model)))
        }

        pub fn count(&self, text: &str) -> JsResult<usize> {
            to_js(self.0.count_text(text))
        }

        /// The prompt for the JSON of some messages, with the reply begun.
        pub fn encode(&self, messages: String, answer: &str) -> JsResult<Vec<u32>> {
            to_js(self.0.encode_begun(&crate::parse::<Vec<_>>(messages)?, &[], answer))
        }

        pub fn decode(&self, tokens: &[u32]) -> JsResult<String> {
            to_js(self.0.decode(tokens))
        }

        pub fn token(&self, text: &str) -> Option<u32> {
            self.0.token(text)
        }

        #[wasm_bindgen(js_name = applyToSession)]
        pub fn apply_to_session(&self, session: &Session) {
            session.with(|window| window.open = Some(self.0.clone()));
        }

        #[wasm_bindgen(js_name = applyToRequests)]
        pub fn apply_to_requests(&self, requests: &mut Requests) {
            requests.open = Some(self.0.clone());
        }

        #[wasm_bindgen(js_name = applyTo)]
        pub fn apply_to(&self, run: &mut Run) {
            run.use_open_model(self.0.clone());
        }
    }
}
