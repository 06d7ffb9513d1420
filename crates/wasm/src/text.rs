//! The built-in tokenizers.

use std::cell::RefCell;

use ctxscope_bridge::{JsResult, js_error, to_js};
use ctxscope_core::Api;
use ctxscope_tokenize::Family;
use ctxscope_tokenize::text::{self, Vocabulary};
use wasm_bindgen::prelude::*;

use crate::task::{Task, ask};

thread_local! {
    static BUFFER: RefCell<Box<[u8]>> = RefCell::new(vec![0; 1 << 18].into());
}

/// From now on a task asks for a vocabulary that it lacks, and JavaScript calls [`install_vocabulary`].
pub fn ask_for_vocabularies() {
    text::fetch_with(|vocabulary| {
        Box::pin(async move {
            ask("vocabulary", vocabulary.file_name()).await;
            Ok(())
        })
    });
}

#[wasm_bindgen(js_name = installVocabulary)]
pub fn install_vocabulary(name: &str, file: &[u8]) -> JsResult<()> {
    let vocabulary =
        Vocabulary::ALL.into_iter().find(|known| known.file_name() == name).ok_or("no such vocabulary")?;
    text::install(vocabulary, file).map_err(js_error)
}

/// For `countBuffered`. It becomes empty when the memory grows, and must then be asked for again.
#[wasm_bindgen(js_name = textBuffer)]
pub fn text_buffer() -> js_sys::Uint8Array {
    // SAFETY: the buffer is never moved or freed, and JavaScript writes to it only between calls.
    BUFFER.with_borrow_mut(|buffer| unsafe {
        js_sys::Uint8Array::view_mut_raw(buffer.as_mut_ptr(), buffer.len())
    })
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

    #[wasm_bindgen(unchecked_return_type = "Types.Basis")]
    pub fn basis(&self) -> JsValue {
        to_js(&self.family.text_basis(self.known))
    }

    /// Gets its vocabulary, without which it cannot count.
    pub fn load(&self) -> Task {
        let vocabulary = self.family.encoding.vocabulary();
        Task::new(async move { text::load([vocabulary]).await.map(|()| JsValue::UNDEFINED) })
    }

    /// `utf8` comes from a `TextEncoder`, which is faster on long text than the generated string passing.
    pub fn count(&self, utf8: &[u8]) -> usize {
        text::count(self.family.encoding, simdutf8::basic::from_utf8(utf8).expect("an encoder writes UTF-8"))
    }

    /// Counts the start of `textBuffer`. Passing a short text any other way takes longer than counting it.
    #[wasm_bindgen(js_name = countBuffered)]
    pub fn count_buffered(&self, bytes: usize) -> usize {
        BUFFER.with_borrow(|buffer| self.count(&buffer[..bytes]))
    }
}
