//! The recall lab's experiments and scoring.

use ctxscope_core::{Config, Usage};
use ctxscope_recall::{Experiment, PRESETS, Run};
use wasm_bindgen::prelude::*;

use crate::{JsResult, json, parse, to_js};

#[wasm_bindgen(js_name = recallPresets)]
pub fn recall_presets() -> String {
    json(&*PRESETS)
}

/// `count` takes a text and returns its tokens.
#[wasm_bindgen(js_name = planExperiment)]
pub fn plan_experiment(experiment: String, count: &js_sys::Function) -> JsResult<String> {
    let count = |text: &str| {
        count.call1(&JsValue::NULL, &text.into()).ok().and_then(|tokens| tokens.as_f64()).unwrap_or(0.0)
            as usize
    };
    to_js(parse::<Experiment>(experiment)?.plan(&count)).map(|plan| json(&plan))
}

#[wasm_bindgen(js_name = isDecided)]
pub fn is_decided(answer: &str, expected: &str) -> bool {
    ctxscope_recall::is_decided(answer, expected)
}

#[wasm_bindgen]
pub fn judge(trial: String, answer: &str, is_cut_off: bool) -> JsResult<String> {
    Ok(json(&ctxscope_recall::judge(&parse(trial)?, answer, is_cut_off)))
}

/// Returns the JSON of `{run, csv, points, policies, provenance}`, without the user's own text unless `with_text`.
#[wasm_bindgen(js_name = describeRun)]
pub fn describe_run(run: &str, with_text: bool) -> JsResult<String> {
    let run = to_js(Run::parse(run))?;
    let run = if with_text { run } else { run.shareable() };
    let (csv, points, policies, provenance) = (run.csv(), run.points(), run.by_policy(), run.provenance());
    Ok(json(
        &serde_json::json!({"run": run, "csv": csv, "points": points, "policies": policies, "provenance": provenance}),
    ))
}

/// At list prices, without caching.
#[wasm_bindgen(js_name = priceOfCall)]
pub fn price_of_call(model: &str, input_tokens: u32, output_tokens: u32) -> Option<f64> {
    let usage =
        Usage { input_tokens: input_tokens.into(), output_tokens: output_tokens.into(), ..Usage::default() };
    Config::default().model(model)?.cost_usd(&usage, None)
}
