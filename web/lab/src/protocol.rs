//! All that the page and its worker say to each other.

use ctxscope_recall::{Answered, Directory, EndpointOptions, OwnFact, Run};
use ctxscope_workers::Dropped;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The worker's file in the site.
pub const SCRIPT: &str = "lab-worker.js";

#[derive(Serialize, Deserialize)]
pub enum Command {
    Start,
    Run(Box<Order>),
    Pause,
    /// Ends a pause, or says yes to a question.
    Proceed,
    Stop,
    /// All that is in a model's folder.
    UseFolder(Vec<Dropped>),
    UseMaterial(Material),
    ClearModels,
    Import(Vec<Dropped>),
    /// A run is named by when it started.
    Delete(String),
}

/// The user's text or transcript.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Material {
    pub files: Vec<Dropped>,
    /// From the viewer: the options of its replay.
    pub settings: Option<Map<String, Value>>,
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub source: Source,
    pub choice: Choice,
    pub device: Device,
    pub is_primed: bool,
    /// A stopped run to go on with.
    pub resume: Option<Run>,
}

#[derive(Serialize, Deserialize)]
pub enum Source {
    Hub { id: String, url: String },
    Folder,
    Endpoint(EndpointOptions),
}

#[derive(Serialize, Deserialize)]
pub enum Choice {
    Directory(Directory),
    /// The fact is planted in the material, or without any in `text`.
    Own {
        fact: OwnFact,
        text: String,
    },
    Policies {
        summarizes: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Device {
    /// The GPU, unless there is none or it is emulated.
    Automatic,
    Cpu,
    Gpu,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    Machine(Machine),
    /// The runs that the browser has kept.
    Saved(Vec<Run>),
    Imported(Box<Run>),
    Progress(Progress),
    Ask(Question),
    Started(Box<Run>),
    /// With the model's revision, which an endpoint tells only in its replies.
    Result(Box<Answered>, Option<String>),
    Unsaved,
    Failed(String),
    /// The run is over, with a message if it failed.
    Idle(Option<String>),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub gpu: Option<Gpu>,
    pub model_bytes: u64,
    /// The names of the chosen model folder, and of the chosen text or transcript.
    pub folder: Option<String>,
    pub material: Option<String>,
    pub is_from_viewer: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    pub name: String,
    pub is_software: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub label: String,
    pub share: Option<f64>,
}

/// The run waits for a yes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// The word for yes.
    pub yes: String,
}
