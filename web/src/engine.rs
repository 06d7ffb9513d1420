//! The page's side of the conversation with the worker. `ts/worker.ts` is the other.

use ctxscope_core::cache::Diff;
use ctxscope_core::replay::Replay;
use ctxscope_core::report::{
    BlockText, CallDetail, CallRef, CallReport, FolderReport, Overview, Preview, Search,
};
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;

use crate::replay::{Recall, Settings};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Command {
    Sample,
    /// The made-up run for comparing policies.
    Example,
    Replay {
        settings: Settings,
        row: Option<usize>,
    },
    /// Opens another of the runs that were dropped together.
    Run {
        index: usize,
    },
    Detail {
        call: CallRef,
    },
    Search {
        text: String,
    },
    Html {
        with_text: bool,
    },
    Image {
        thread: usize,
    },
    /// Without `before`, against the call whose prefix was lost.
    Compare {
        before: Option<CallRef>,
        after: CallRef,
    },
    Text {
        block: usize,
        max_chars: usize,
    },
    Limit {
        tokens: Option<u32>,
    },
    /// None counts with the built-in vocabularies.
    Tokenizer {
        name: Option<String>,
    },
    ForgetTokenizers,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Event {
    Progress(Progress),
    Preview(Preview),
    Opened(Opened),
    Overview(Box<Overview>),
    /// The open run's log has grown.
    Grown(Box<Overview>),
    /// This many runs were found, and are being read.
    Listing(usize),
    Folder(Box<Folder>),
    Search(String, Box<Search>),
    Detail(Box<CallDetail>),
    Text(usize, BlockText),
    Comparison(Box<Comparison>),
    /// With a row, of that one policy.
    Replay(Box<(Settings, Option<usize>, Replay)>),
    Recall(Recall),
    Tokenizers(Tokenizers),
    /// Files are being dragged over the page.
    Dragging(bool),
    /// The work is over, with a message if it failed.
    Idle(Option<String>),
    Cancelled,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Progress {
    pub label: String,
    pub share: Option<f64>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Opened {
    pub label: String,
    /// Its place in a folder of runs.
    pub index: Option<usize>,
    /// It is read again when it grows.
    pub followed: bool,
    pub synthetic: bool,
    /// The user's own prices or cache rules apply.
    pub configured: bool,
    /// Why other dropped files could not be read.
    pub problems: Vec<String>,
    /// The run is to open on a replay with these settings.
    pub replay: Option<Settings>,
}

#[derive(Deserialize)]
pub struct Folder {
    /// None until a run has been read.
    pub report: Option<FolderReport>,
    pub done: usize,
    pub found: usize,
}

#[derive(Deserialize)]
pub struct Comparison {
    pub before: CallRef,
    pub after: CallReport,
    pub diff: Diff,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
pub struct Tokenizers {
    pub saved: Vec<String>,
    pub active: Option<String>,
}

#[wasm_bindgen(raw_module = "./bridge.js")]
extern "C" {
    #[wasm_bindgen(js_name = start)]
    fn start_bridge(listener: &JsValue, run: Option<usize>);
    pub fn address() -> String;
    #[wasm_bindgen(js_name = setAddress)]
    pub fn set_address(hash: &str);
    #[wasm_bindgen(js_name = send)]
    fn send_json(command: &str);
    pub fn pick(folder: bool);
    pub fn cancel();
    pub fn copy(text: &str);
    #[wasm_bindgen(js_name = openLab)]
    pub fn open_lab(settings: &str, number: usize);
    #[wasm_bindgen(js_name = toggleTheme)]
    pub fn toggle_theme();
}

pub fn start(run: Option<usize>, listener: impl Fn(Event) + 'static) {
    let parse = move |json: String| {
        listener(serde_json::from_str(&json).unwrap_or_else(|error| Event::Idle(Some(error.to_string()))));
    };
    start_bridge(&Closure::<dyn Fn(String)>::new(parse).into_js_value(), run);
}

pub fn send(command: &Command) {
    send_json(&serde_json::to_string(command).expect("a command always serialises"));
}
