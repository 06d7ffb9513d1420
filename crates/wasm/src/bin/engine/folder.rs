//! Many runs, gathered as their surveys come in from other threads.

use ctxscope_bridge::{JsResult, from_js, js_error, to_js};
use ctxscope_core::{Error, ErrorCode};
use ctxscope_engine::Depth;
use ctxscope_report::RunOrder;
use ctxscope_wasm::counting::JsCounting;
use ctxscope_wasm::task::Task;
use serde::Serialize;
use serde_wasm_bindgen::Serializer;
use wasm_bindgen::prelude::*;

use crate::files::{HostFile, files};

/// Gives what [`Folder::add`] takes.
#[wasm_bindgen]
pub fn survey(hosts: Vec<HostFile>, index: usize, name: String, totals: bool, counting: JsCounting) -> Task {
    let depth = if totals { Depth::Totals } else { Depth::Whole };
    Task::new(async move {
        let survey = ctxscope_engine::survey(files(hosts), index, &name, depth, &counting.read()?).await?;
        // A call's key has 64 bits.
        let whole = Serializer::new().serialize_large_number_types_as_bigints(true);
        Ok(survey.serialize(&whole).expect("a survey has a JavaScript form"))
    })
}

#[wasm_bindgen]
pub struct Folder {
    folder: ctxscope_engine::Folder,
    order: RunOrder,
}

#[wasm_bindgen]
impl Folder {
    /// It checks the options, so that a wrong one is refused before the work.
    #[wasm_bindgen(constructor)]
    pub fn new(
        problems: Vec<String>,
        #[wasm_bindgen(unchecked_param_type = "Types.RunOrder")] order: JsValue,
        counting: &JsCounting,
    ) -> JsResult<Self> {
        counting.read().map_err(js_error)?;
        Ok(Self { folder: ctxscope_engine::Folder::new(problems), order: from_js(order).map_err(js_error)? })
    }

    pub fn add(&mut self, name: &str, survey: JsValue) {
        self.folder.add(name, from_js(survey));
    }

    #[wasm_bindgen(js_name = addFailure)]
    pub fn add_failure(&mut self, name: &str, message: String) {
        self.folder.add(name, Err(Error::new(ErrorCode::Unreadable, message)));
    }

    #[wasm_bindgen(unchecked_return_type = "Types.FolderReport")]
    pub fn report(&self) -> JsValue {
        to_js(&self.folder.report(self.order))
    }
}
