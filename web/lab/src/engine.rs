//! The page's side of the conversation with the worker. `ts/lab/worker.ts` is the other.

use ctxscope_recall::{Answered, Run};
use serde::Deserialize;
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Event {
    Machine(Machine),
    /// Runs as JSON: those that the browser has kept, and those that the user has opened.
    Saved(Vec<String>),
    Imported(Vec<String>),
    Progress(Progress),
    /// A question, and the word for yes.
    Ask(String, String),
    Started(Box<Run>),
    /// With the model's revision, which an endpoint tells only in its replies.
    Result(Box<Answered>, Option<String>),
    Unsaved,
    Failed(String),
    /// The run is over, with a message if it failed.
    Idle(Option<String>),
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Machine {
    pub gpu: Option<Gpu>,
    pub model_bytes: u64,
    /// The names of the chosen model folder, and of the chosen text or transcript.
    pub folder: Option<String>,
    pub material: Option<String>,
    pub is_from_viewer: bool,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Gpu {
    pub name: String,
    pub is_software: bool,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
pub struct Progress {
    pub label: String,
    pub share: Option<f64>,
}

#[wasm_bindgen(raw_module = "./lab/bridge.js")]
extern "C" {
    #[wasm_bindgen(js_name = start)]
    fn start_bridge(listener: &JsValue);
    #[wasm_bindgen(js_name = send)]
    fn send_json(command: &str);
    pub fn pick(what: &str);
    pub fn download(name: &str, text: &str);
    #[wasm_bindgen(js_name = chartImage)]
    pub fn chart_image() -> String;
    #[wasm_bindgen(js_name = tellViewer)]
    pub fn tell_viewer(json: &str);
    #[wasm_bindgen(js_name = toggleTheme)]
    pub fn toggle_theme();
}

pub fn start(listener: impl Fn(Event) + 'static) {
    let parse = move |json: String| {
        listener(serde_json::from_str(&json).unwrap_or_else(|error| Event::Failed(error.to_string())))
    };
    start_bridge(&Closure::<dyn Fn(String)>::new(parse).into_js_value());
}

pub fn send(command: &Value) {
    send_json(&command.to_string());
}

/// A command that has nothing but its name.
pub fn order(name: &str) {
    send(&json!({"type": name}));
}
