//! Work that stops to ask JavaScript a question, such as for a summary, and goes on with the answer.
//!
//! JavaScript calls each step itself, where a promise would run it from the event loop. So it sees a crash as an
//! exception of that call, and can start the module afresh.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use ctxscope_bridge::{JsResult, js_error, to_js};
use ctxscope_core::Result;
use serde::Serialize;
use wasm_bindgen::prelude::*;

thread_local! {
    // Both are taken within the step that sets them, so all tasks can share them.
    static QUESTION: Cell<JsValue> = const { Cell::new(JsValue::UNDEFINED) };
    static ANSWER: Cell<JsValue> = const { Cell::new(JsValue::UNDEFINED) };
}

/// `helper` names a function of the `Helpers` in `js/task.ts`. If that throws, the task is dropped.
pub async fn ask(helper: &str, about: impl Serialize) -> JsValue {
    let mut question = Some(to_js(&(helper, about)));
    poll_fn(|_| match question.take() {
        Some(question) => {
            QUESTION.set(question);
            Poll::Pending
        }
        None => Poll::Ready(ANSWER.take()),
    })
    .await
}

#[wasm_bindgen]
pub struct Task {
    work: Pin<Box<dyn Future<Output = Result<JsValue>>>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    Question(#[serde(with = "serde_wasm_bindgen::preserve")] JsValue),
    Result(#[serde(with = "serde_wasm_bindgen::preserve")] JsValue),
}

impl Task {
    pub fn new(work: impl Future<Output = Result<JsValue>> + 'static) -> Self {
        Self { work: Box::pin(work) }
    }
}

#[wasm_bindgen]
impl Task {
    #[wasm_bindgen(
        unchecked_return_type = "{ question: [helper: string, about: unknown] } | { result: unknown }"
    )]
    pub fn resume(&mut self, answer: JsValue) -> JsResult<JsValue> {
        ANSWER.set(answer);
        let step = match self.work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Step::Result(result.map_err(js_error)?),
            Poll::Pending => Step::Question(QUESTION.take()),
        };
        Ok(to_js(&step))
    }
}
