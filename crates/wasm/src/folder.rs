//! Many runs, gathered as their surveys come in.

use ctxscope_core::report::{FolderReport, Survey, side_by_side};
use wasm_bindgen::prelude::*;

use crate::{JsResult, json, parse};

#[wasm_bindgen]
#[derive(Default)]
pub struct Folder {
    surveys: Vec<Survey>,
    unreadable: Vec<String>,
}

#[wasm_bindgen]
impl Folder {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn add(&mut self, survey: String) -> JsResult<()> {
        parse(survey).map(|survey| self.surveys.push(survey))
    }

    #[wasm_bindgen(js_name = addUnreadable)]
    pub fn add_unreadable(&mut self, reason: String) {
        self.unreadable.insert(self.unreadable.partition_point(|other| *other < reason), reason);
    }

    /// `order` is the JSON of a `RunOrder`.
    pub fn report(&self, order: String) -> JsResult<String> {
        Ok(json(&FolderReport::new(&self.surveys, self.unreadable.clone(), parse(order)?)))
    }

    /// The first two that were added.
    #[wasm_bindgen(js_name = sideBySide)]
    pub fn side_by_side(&self) -> String {
        let runs = [0, 1].map(|index| &self.surveys[index].row);
        json(&serde_json::json!({"runs": runs, "figures": side_by_side(runs)}))
    }
}
