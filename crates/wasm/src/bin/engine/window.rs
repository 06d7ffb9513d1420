//! A window, and what needs none: policies and thresholds.

use std::cell::RefCell;
use std::rc::Rc;

use ctxscope_bridge::{JsResult, from_js, js_error, to_js};
use ctxscope_budget::{
    Branch, Policy, Refusal, Request, Sent, Store, Summarizer, Thresholds, WindowOptions, checked_note,
};
use ctxscope_core::{Error, Result};
use ctxscope_engine::{Fit, Window, WindowSettings, WindowState};
use ctxscope_import::editing::Item;
use ctxscope_wasm::counting::JsCounting;
use ctxscope_wasm::task::Task;
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;

use crate::caller::{Caller, CallersStore};
use crate::request::{HostRequest, JsRequest};
use crate::user_json;

#[wasm_bindgen(typescript_custom_section)]
const SETTINGS: &str = r#"
/** `options` and `policy` are the user's JSON. `isStoreVolatile` is undefined without a store. */
export interface Settings { options: string; policy: string; summarizes: boolean; isStoreVolatile: boolean | undefined; durableNotes?: string[] }"#;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    options: String,
    policy: String,
    summarizes: bool,
    is_store_volatile: Option<bool>,
    durable_notes: Option<Vec<String>>,
}

/// A window in this module's memory. JavaScript keeps a copy of its state, and so can free it and make it again.
#[wasm_bindgen]
pub struct Session(Rc<Held>);

struct Held {
    window: Window,
    /// The state as JavaScript has it.
    told: RefCell<WindowState>,
    /// Of the last patch to the history.
    items: RefCell<Vec<Item>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Outcome<T> {
    /// The patch holds the user's own values, so it is JSON. Its history leaves out the first `repeated` items,
    /// which are those of the patch before.
    Done {
        patch: String,
        repeated: usize,
        value: T,
    },
    Refused(Refusal),
}

fn outcome<T: Serialize>(fit: Fit<T>, request: &JsRequest, earlier_items: &mut Vec<Item>) -> Result<JsValue> {
    let (mut patch, value) = match fit {
        Fit::Done(patch, value) => (patch, value),
        Fit::Refused(refusal) => return Ok(to_js(&Outcome::<T>::Refused(refusal))),
    };
    request.check(&patch)?;
    let repeated =
        patch.items_of(request.history().key()).map_or(0, |items| leave_out_repeated(items, earlier_items));
    let patch = serde_json::to_string(&patch).expect("a patch has a JSON form");
    Ok(to_js(&Outcome::Done { patch, repeated, value }))
}

/// Returns how many were left out. `earlier` becomes the whole new list.
fn leave_out_repeated(items: &mut Vec<Item>, earlier: &mut Vec<Item>) -> usize {
    let repeated = items.iter().zip(&*earlier).take_while(|(item, old)| item == old).count();
    *earlier = std::mem::take(items);
    *items = earlier[repeated..].to_vec();
    repeated
}

fn open_window(settings: JsValue, counting: &JsCounting, saved: Option<String>) -> Result<Window> {
    let Settings { options, policy, summarizes, is_store_volatile, durable_notes } = from_js(settings)?;
    let settings = WindowSettings {
        options: WindowOptions::parse(&user_json::parse(options)?)?,
        policy: Policy::or_default(&user_json::parse(policy)?)?,
        counting: counting.read()?,
        summarizer: summarizes.then(|| Rc::new(Caller) as Rc<dyn Summarizer>),
        store: is_store_volatile.map(|is_volatile| Rc::new(CallersStore { is_volatile }) as Rc<dyn Store>),
    };
    let state = saved.map(|json| WindowState::parse(&json)).transpose()?;
    Ok(Window::new(settings, state.unwrap_or_default())?.with_durable_notes(durable_notes))
}

fn sent(fitted: JsValue) -> JsResult<Sent> {
    from_js(fitted).map_err(|_| js_error(Error::bad_input("The first argument must be what fit returned.")))
}

#[wasm_bindgen]
impl Session {
    /// `saved` is the JSON of a state.
    #[wasm_bindgen(constructor)]
    pub fn new(
        #[wasm_bindgen(unchecked_param_type = "Settings")] settings: JsValue,
        counting: &JsCounting,
        saved: Option<String>,
    ) -> JsResult<Self> {
        let window = open_window(settings, counting, saved).map_err(js_error)?;
        Ok(Self(Rc::new(Held { told: window.state().into(), window, items: RefCell::default() })))
    }

    pub fn state(&self) -> JsValue {
        to_js(&self.0.window.state())
    }

    /// The fields of the state that have changed since this was last asked.
    pub fn changes(&self) -> JsValue {
        let state = self.0.window.state();
        let earlier = self.0.told.replace(state.clone());
        to_js(&state.changes_since(&earlier))
    }

    pub fn bytes(&self) -> usize {
        self.0.window.bytes() + size_of::<Item>() * self.0.items.borrow().len()
    }

    /// Gives an `Outcome` with a `FitReport`.
    pub fn fit(&self, request: HostRequest) -> Task {
        let held = self.0.clone();
        Task::new(async move {
            let request = JsRequest::new(request)?;
            let fit = held.window.fit(&request, &request.fit_options()?).await?;
            outcome(fit, &request, &mut held.items.borrow_mut())
        })
    }

    /// Gives an `Outcome` with the sub-agent's state. Without `turns` it is a fork.
    pub fn subagent(&self, request: HostRequest, task: String, turns: Option<usize>) -> Task {
        let held = self.0.clone();
        Task::new(async move {
            let request = JsRequest::new(request)?;
            let fit =
                held.window.subagent(&request, &Branch { task, turns }, &request.fit_options()?).await?;
            outcome(fit, &request, &mut Vec::new())
        })
    }

    /// `usage` is the provider's JSON.
    #[wasm_bindgen(unchecked_return_type = "Types.Observation")]
    pub fn observe(&self, fitted: JsValue, usage: String) -> JsResult<JsValue> {
        let usage = user_json::parse(usage).map_err(js_error)?;
        Ok(to_js(&self.0.window.observe(&sent(fitted)?, &usage)))
    }

    pub fn recover(&self, fitted: JsValue, error: &str) -> JsResult<bool> {
        Ok(self.0.window.recover(&sent(fitted)?, error))
    }

    /// Gives a list, which it reads from the store unless the settings had it.
    #[wasm_bindgen(js_name = durableNotes)]
    pub fn durable_notes(&self) -> Task {
        let held = self.0.clone();
        Task::new(async move { Ok(to_js(&held.window.durable_notes().await?)) })
    }

    /// Gives the durable notes as they then are.
    pub fn note(&self, text: JsValue, scope: JsValue) -> Task {
        let held = self.0.clone();
        Task::new(async move {
            let (Some(text), Ok(scope)) = (text.as_string(), from_js(scope)) else {
                return Err(Error::bad_input("A note is a string, and its scope is window, run or durable."));
            };
            held.window.note(&text, scope).await?;
            Ok(to_js(&held.window.durable_notes().await?))
        })
    }

    /// Gives the text, or undefined.
    pub fn fetch(&self, id: String) -> Task {
        let held = self.0.clone();
        Task::new(async move { Ok(held.window.fetch(&id).await?.into()) })
    }

    #[wasm_bindgen(js_name = hasOffloaded)]
    pub fn has_offloaded(&self) -> bool {
        self.0.window.has_offloaded()
    }

    #[wasm_bindgen(js_name = isBreakerOpen)]
    pub fn is_breaker_open(&self) -> bool {
        self.0.window.is_breaker_open()
    }

    #[wasm_bindgen(js_name = resetBreaker)]
    pub fn reset_breaker(&self) {
        self.0.window.reset_breaker();
    }
}

#[wasm_bindgen(unchecked_return_type = "Types.Thresholds")]
pub fn thresholds(window: u32, output_limit: Option<u32>) -> JsValue {
    to_js(&Thresholds::new(window.into(), output_limit.map(u64::from)))
}

#[wasm_bindgen(js_name = presetPolicies, unchecked_return_type = "Record<Types.PolicyName, Types.Policy>")]
pub fn preset_policies() -> JsValue {
    to_js(&Policy::presets_by_name())
}

/// An `offset` that is negative or no number counts as 0.
#[wasm_bindgen(js_name = sliceOfStored)]
pub fn slice_of_stored(text: Option<String>, offset: f64) -> String {
    ctxscope_budget::slice_of_stored(text.as_deref(), offset as usize)
}

/// What to tell the model, if its note is not to be kept.
#[wasm_bindgen(js_name = objectionToNote)]
pub fn objection_to_note(text: JsValue) -> Option<String> {
    checked_note(text.as_string().as_deref()).err()
}
