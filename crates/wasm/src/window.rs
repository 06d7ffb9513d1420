//! A window, and what needs no window: policies, thresholds and patches.

use std::cell::Cell;
use std::rc::Rc;

use ctxscope_core::budget::{Calibration, Policy, Thresholds, WindowOptions, WindowState};
use ctxscope_core::{Config, Error, ErrorCode, Result};
use ctxscope_import::editing::{Patch, billed_input};
use ctxscope_window::{FitInput, Request, Window};
use serde_json::Value;
use wasm_bindgen::prelude::*;

use crate::task::Task;
use crate::text::{TOKENIZERS, missing};
use crate::{JsResult, json, parse, to_js};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "{ message(index: number): Uint8Array }")]
    pub type HostRequest;

    #[wasm_bindgen(method, catch, js_name = message)]
    fn message_json(this: &HostRequest, index: usize) -> std::result::Result<Vec<u8>, js_sys::Error>;
}

impl Request for HostRequest {
    fn message(&self, index: usize) -> Result<Vec<u8>> {
        self.message_json(index).map_err(|error| {
            Error::new(ErrorCode::BadInput, format!("Message {index} has no JSON form: {}", error.message()))
        })
    }
}

/// Empty while a fit has it.
#[wasm_bindgen]
pub struct Session(Rc<Cell<Option<Box<Window>>>>);

#[wasm_bindgen]
impl Session {
    #[wasm_bindgen(constructor)]
    pub fn new(
        options: String,
        policy: String,
        config: &str,
        model: Option<String>,
        state: Option<String>,
    ) -> JsResult<Self> {
        let window = Window {
            options: to_js(WindowOptions::parse(&parse(options)?))?,
            policy: to_js(Policy::or_default(&parse(policy)?))?,
            config: to_js(Config::parse(config))?,
            model,
            open: None,
            tokenizers: &TOKENIZERS,
            state: to_js(state.map_or(Ok(WindowState::new()), |state| WindowState::parse(&state)))?,
            digests: None,
        };
        Ok(Self(Rc::new(Some(Box::new(window)).into())))
    }

    pub fn state(&self) -> String {
        self.with(|window| json(&window.state))
    }

    /// Returns the vocabularies to load.
    #[wasm_bindgen(js_name = setFrame)]
    pub fn set_frame(&self, frame: String, history: String) -> JsResult<Vec<String>> {
        let history = parse(json(&history))?;
        to_js(self.with(|window| window.set_frame(frame, history))).map(missing)
    }

    pub fn fit(&self, request: HostRequest, input: String) -> JsResult<Task> {
        let (home, input): (_, FitInput) = (self.0.clone(), parse(input)?);
        Ok(Task::new(|caller| async move {
            let mut window = home.take().expect("fits take turns");
            let fit = window.fit(&request, &input, &caller).await;
            home.set(Some(window));
            fit.map(|fit| json(&fit))
        }))
    }
}

impl Session {
    pub fn with<T>(&self, work: impl FnOnce(&mut Window) -> T) -> T {
        let mut window = self.0.take().expect("no fit is under way");
        let result = work(&mut window);
        self.0.set(Some(window));
        result
    }
}

/// Returns the JSON of `[observation, calibration]`.
#[wasm_bindgen]
pub fn observe(
    calibration: String,
    model: &str,
    counted: f64,
    usage: String,
    unsized_blocks: u32,
) -> JsResult<String> {
    let mut calibration: Calibration = parse(calibration)?;
    let observation =
        calibration.observe(model, (counted as i64, unsized_blocks), billed_input(&parse::<Value>(usage)?));
    Ok(json(&(observation, calibration)))
}

/// Returns the new calibration, if `message` says that a prompt was too long.
#[wasm_bindgen]
pub fn recover(calibration: String, model: &str, counted: f64, message: &str) -> JsResult<Option<String>> {
    let mut calibration: Calibration = parse(calibration)?;
    Ok(calibration.refused(model, counted as i64, message).then(|| json(&calibration)))
}

#[wasm_bindgen(js_name = isBreakerOpen)]
pub fn is_breaker_open(state: &str) -> bool {
    WindowState::parse(state).is_ok_and(|state| state.is_breaker_open())
}

#[wasm_bindgen]
pub fn thresholds(window: u32, output_limit: Option<u32>) -> String {
    json(&Thresholds::new(window.into(), output_limit.map(u64::from)))
}

#[wasm_bindgen(js_name = presetPolicies)]
pub fn preset_policies() -> String {
    json(&Policy::presets())
}

#[wasm_bindgen(js_name = patchJson)]
pub fn patch_json(request: &str, patch: String) -> JsResult<String> {
    Ok(parse::<Patch>(patch)?.apply(request).map_err(|error| error.to_string())?)
}
