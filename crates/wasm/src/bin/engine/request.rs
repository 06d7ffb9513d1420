//! A request that is the caller's own objects, which JavaScript turns into JSON a message at a time.

use ctxscope_bridge::{JsResult, from_js, js_error};
use ctxscope_budget::{FitOptions, Mark, Policy, Request};
use ctxscope_core::{Error, Result};
use ctxscope_import::editing::{History, JsonRequest, Patch, no_history};
use js_sys::{Array, Reflect};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::user_json;

#[wasm_bindgen(typescript_custom_section)]
const HOST_REQUEST: &str = r#"
export type HistoryKey = "messages" | "input" | "contents";
/** A message's index, or null for the system prompt; and a block's, or null for the whole message. */
export type Mark = [message: number | null, block: number | null];
export interface HostRequest {
  history: HistoryKey;
  length: number;
  bareText: string | undefined;
  isList: boolean;
  /** Since the session's last fit. `changed` is in order. */
  isFrameChanged: boolean;
  changed: number[];
  pinned: Mark[];
  retrieved: Mark[];
  /** The user's JSON of a policy for this call alone. */
  policy: string | undefined;
  /** Each of these gives JSON. */
  body(): string;
  frame(): string;
  message(index: number): Uint8Array;
}"#;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "HostRequest")]
    pub type HostRequest;

    #[wasm_bindgen(method, catch)]
    fn body(this: &HostRequest) -> std::result::Result<String, js_sys::Error>;

    #[wasm_bindgen(method, catch)]
    fn frame(this: &HostRequest) -> std::result::Result<String, js_sys::Error>;

    #[wasm_bindgen(method, catch)]
    fn message(this: &HostRequest, index: usize) -> std::result::Result<Vec<u8>, js_sys::Error>;
}

/// The plain fields of a `HostRequest`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Shape {
    history: History,
    length: usize,
    bare_text: Option<String>,
    is_list: bool,
    is_frame_changed: bool,
    changed: Vec<usize>,
    pinned: Vec<Mark>,
    retrieved: Vec<Mark>,
    policy: Option<String>,
}

pub struct JsRequest {
    host: HostRequest,
    shape: Shape,
}

impl JsRequest {
    pub fn new(host: HostRequest) -> Result<Self> {
        Ok(Self { shape: from_js(host.clone())?, host })
    }

    pub fn fit_options(&self) -> Result<FitOptions> {
        let policy = self.shape.policy.clone().map(|json| Policy::parse(&user_json::parse(json)?));
        Ok(FitOptions {
            policy: policy.transpose()?,
            pinned: self.shape.pinned.clone(),
            retrieved: self.shape.retrieved.clone(),
            now: js_sys::Date::now() / 1000.0,
        })
    }

    /// Refuses a patch that a bare list of messages has no room for.
    pub fn check(&self, patch: &Patch) -> Result<()> {
        if self.shape.is_list {
            patch.clone().for_list(self.shape.history)?;
        }
        Ok(())
    }
}

fn no_json(what: &str, error: &js_sys::Error) -> Error {
    Error::bad_input(format!("{what} has no JSON form: {}", error.message()))
}

impl Request for JsRequest {
    fn history(&self) -> History {
        self.shape.history
    }

    fn body(&self) -> Result<String> {
        self.host.body().map_err(|error| no_json("The request", &error))
    }

    fn frame(&self) -> Result<String> {
        self.host.frame().map_err(|error| no_json("The request", &error))
    }

    fn message_count(&self) -> usize {
        self.shape.length
    }

    fn message(&self, index: usize) -> Result<Vec<u8>> {
        self.host.message(index).map_err(|error| no_json(&format!("Message {index}"), &error))
    }

    fn bare_text(&self) -> Option<&str> {
        self.shape.bare_text.as_deref()
    }

    fn is_unchanged(&self, message: Option<usize>) -> bool {
        match message {
            Some(index) => self.shape.changed.binary_search(&index).is_err(),
            None => !self.shape.is_frame_changed,
        }
    }
}

/// Undefined for a field that is not there, and for a holder that is no object.
fn field(holder: &JsValue, key: &str) -> JsValue {
    Reflect::get(holder, &key.into()).unwrap_or_default()
}

/// The field that holds a body's history, or that would hold a bare list's.
#[wasm_bindgen(js_name = historyKey, unchecked_return_type = "HistoryKey")]
pub fn history_key(request: &JsValue) -> JsResult<String> {
    let has = |holder: &JsValue, key: &str| !field(holder, key).is_null_or_undefined();
    if let Some(list) = request.dyn_ref::<Array>() {
        return Ok(History::of_list(&list.to_vec(), has).key().into());
    }
    let history = History::of_body(|key| has(request, key))
        .filter(|&history| history != History::Messages || field(request, history.key()).is_array());
    history.map(|history| history.key().into()).ok_or_else(|| js_error(no_history()))
}

/// Applies the JSON of a patch to a request that was given as text. What it leaves alone keeps its spelling.
#[wasm_bindgen(js_name = patchJson)]
pub fn patch_json(request: &str, patch: String) -> JsResult<String> {
    let patch = user_json::parse(patch).map_err(js_error)?;
    let patch = Patch::deserialize(patch).map_err(|error| error.to_string())?;
    JsonRequest::parse(request).and_then(|request| request.patched(patch)).map_err(js_error)
}
