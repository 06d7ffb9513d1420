//! Work that stops to ask JavaScript a question, such as for a summary, and goes on with the answer.

use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use ctxscope_core::Result;
use ctxscope_core::budget::Caller;
use wasm_bindgen::prelude::*;

use crate::{JsResult, json, parse, to_js};

#[wasm_bindgen]
pub struct Task {
    caller: Rc<Caller>,
    work: Pin<Box<dyn Future<Output = Result<String>>>>,
}

impl Task {
    pub fn new<Work: Future<Output = Result<String>> + 'static>(
        start: impl FnOnce(Rc<Caller>) -> Work,
    ) -> Self {
        let caller = Rc::<Caller>::default();
        Self { work: Box::pin(start(caller.clone())), caller }
    }
}

#[wasm_bindgen]
impl Task {
    /// Returns the JSON of `{question}` or of `{result}`.
    pub fn resume(&mut self, answer: Option<String>) -> JsResult<String> {
        self.caller.answer.set(answer.map(parse).transpose()?);
        match self.work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Ok(format!("{{\"result\":{}}}", to_js(result)?)),
            Poll::Pending => Ok(format!("{{\"question\":{}}}", json(&self.caller.question.take()))),
        }
    }
}
