//! A run, from its files to its figures.

use std::rc::Rc;

use ctxscope_bridge::{JsResult, from_js, js_error, to_js};
use ctxscope_budget::Summarizer;
use ctxscope_budget::replay::ReplayOptions;
use ctxscope_core::{CallRef, Result};
use ctxscope_engine::Helpers;
use ctxscope_wasm::counting::JsCounting;
use ctxscope_wasm::task::Task;
use serde::Serialize;
use wasm_bindgen::prelude::*;

use crate::caller::Caller;
use crate::files::{HostFile, files};
use crate::user_json;

/// It is shared with a replay while one is under way.
#[wasm_bindgen]
pub struct Run(Rc<ctxscope_engine::Run>);

/// Gives a `Run`.
#[wasm_bindgen(js_name = openRun)]
pub fn open_run(hosts: Vec<HostFile>, counting: JsCounting) -> Task {
    Task::new(async move {
        let run = ctxscope_engine::Run::open(files(hosts), &counting.read()?).await?;
        Ok(Run(run.into()).into())
    })
}

fn converted(result: Result<impl Serialize>) -> JsResult<JsValue> {
    result.map(|value| to_js(&value)).map_err(js_error)
}

/// A number is a call of the main thread.
fn call_ref(call: JsValue) -> JsResult<CallRef> {
    let call = if call.as_f64().is_some() { from_js(call).map(CallRef::of_main) } else { from_js(call) };
    call.map_err(js_error)
}

#[wasm_bindgen]
impl Run {
    #[wasm_bindgen(unchecked_return_type = "Types.Report")]
    pub fn report(&self, limit: Option<u32>, with_text: bool) -> JsResult<JsValue> {
        converted(self.0.report(limit.map(u64::from), with_text))
    }

    /// Without a `thread`, the first.
    #[wasm_bindgen(unchecked_return_type = "Types.CallDetail")]
    pub fn detail(&self, thread: Option<String>, number: usize, with_text: bool) -> JsResult<JsValue> {
        converted(self.0.detail(&self.0.call_ref(thread, number), usize::MAX, with_text))
    }

    #[wasm_bindgen(unchecked_return_type = "Types.Diff")]
    pub fn diff(
        &self,
        #[wasm_bindgen(unchecked_param_type = "number | Types.CallRef")] before: JsValue,
        #[wasm_bindgen(unchecked_param_type = "number | Types.CallRef")] after: JsValue,
        with_text: bool,
    ) -> JsResult<JsValue> {
        converted(self.0.diff(&call_ref(before)?, &call_ref(after)?, with_text))
    }

    #[wasm_bindgen(unchecked_return_type = "Types.Search")]
    pub fn search(&self, text: &str, with_text: bool) -> JsResult<JsValue> {
        converted(self.0.search(text, with_text))
    }

    #[wasm_bindgen(js_name = blockText, unchecked_return_type = "Types.BlockText")]
    pub fn block_text(&self, block: usize, max_chars: usize) -> JsResult<JsValue> {
        converted(self.0.block_text(block, max_chars))
    }

    pub fn html(&self, with_text: bool) -> JsResult<String> {
        self.0.html(with_text).map_err(js_error)
    }

    /// Gives a `Replay`. `options` is the user's JSON.
    pub fn replay(&self, options: String, summarizes: bool) -> Task {
        let run = self.0.clone();
        Task::new(async move {
            let options = ReplayOptions::parse(&user_json::parse(options)?)?;
            let summarizer = summarizes.then_some::<&dyn Summarizer>(&Caller);
            Ok(to_js(&run.replay(&options, Helpers { summarizer, trimmers: Some(&Caller) }).await?))
        })
    }
}
