//! All that is said to a worker, and all that it answers. The page starts one, which starts more to read a folder.

use ctxscope_budget::replay::Replay;
use ctxscope_cache::Diff;
use ctxscope_core::{BlockText, CallRef, Result};
use ctxscope_engine::served::ServedFile;
use ctxscope_report::{CallDetail, CallReport, FolderReport, Overview, Preview, Search, Survey};
use ctxscope_tokenize::TokenizerFiles;
use ctxscope_workers::Dropped;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Serialize, Deserialize)]
pub enum Command {
    /// The first that a worker is sent.
    SetUp(Setup),
    /// Goes on with the runs that a crashed worker had found.
    Resume(Offer),
    Open(Vec<Dropped>),
    /// Lists what `ctxscope view` serves, and opens this run of it.
    Served {
        run: Option<usize>,
    },
    Sample,
    /// The made-up run for comparing policies.
    Example,
    /// Opens another of the runs that were found together.
    Run {
        index: usize,
    },
    /// Reads the open run again if it has grown.
    Follow,
    /// Reads one run of a folder, for its row.
    Survey {
        index: usize,
        run: Candidate,
    },
    /// None counts with the built-in vocabularies.
    Tokenizer {
        name: Option<String>,
    },
    ForgetTokenizers,
    Ask(Question),
}

/// About the open run.
#[derive(Clone, Serialize, Deserialize)]
pub enum Question {
    /// With `row`, only one policy is played, and takes that place among the results.
    Replay {
        settings: ReplaySettings,
        row: Option<usize>,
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
    /// Without `before`, against the call whose prefix was lost, or else the call before.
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
    /// For the lab.
    Files,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Event(Event),
    Download {
        name: String,
        text: String,
    },
    Files(#[serde(with = "serde_wasm_bindgen::preserve")] js_sys::Array),
    Surveyed(Result<Box<Survey>>),
    /// The page keeps this and the next, for the worker that takes over after a crash.
    SetUp(Setup),
    Offered(Offer),
}

/// What changes the page.
#[derive(Serialize, Deserialize)]
pub enum Event {
    Progress(Progress),
    Preview(Preview),
    Opened(Opened),
    Overview(#[serde(with = "as_json")] Box<Overview>),
    /// The open run's log has grown.
    Grown(#[serde(with = "as_json")] Box<Overview>),
    /// This many runs were found, and are being read.
    Listing(usize),
    Folder(Box<Folder>),
    Search(String, Box<Search>),
    Detail(Box<CallDetail>),
    Text(usize, BlockText),
    Comparison(Box<Comparison>),
    Replay {
        settings: ReplaySettings,
        row: Option<usize>,
        replay: Box<Replay>,
    },
    Tokenizers(Tokenizers),
    /// The work is over, with a message if it failed.
    Idle(Option<String>),
}

/// What the user has given to count and price with.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Setup {
    /// The text of a `ctxscope.json`.
    pub config: Option<String>,
    pub tokenizer: Option<NamedTokenizer>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct NamedTokenizer {
    pub name: String,
    pub files: TokenizerFiles,
}

/// The runs that were found together.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Offer {
    pub runs: Vec<Candidate>,
    /// Why other files cannot be read.
    pub problems: Vec<String>,
}

impl Offer {
    pub fn only(run: Candidate) -> Self {
        Self { runs: vec![run], problems: Vec::new() }
    }

    /// Several runs are listed in a table, and one is opened at once.
    pub fn is_listed(&self) -> bool {
        self.runs.len() > 1
    }
}

/// A run that can be opened, by where its files are.
#[derive(Clone, Serialize, Deserialize)]
pub enum Candidate {
    Dropped(Vec<Dropped>),
    /// Two requests, to be compared.
    Pair(Vec<Dropped>),
    Served {
        run: usize,
        files: Vec<ServedFile>,
    },
    Sample,
    Example,
}

/// The options of a replay, as users write them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReplaySettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<i64>,
    pub facts: Vec<Value>,
    pub repeatable: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policies: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub label: String,
    pub share: Option<f64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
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
    pub replay: Option<ReplaySettings>,
}

#[derive(Serialize, Deserialize)]
pub struct Folder {
    /// None until a run has been read.
    pub report: Option<FolderReport>,
    pub done: usize,
    pub found: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub before: CallRef,
    pub after: CallReport,
    pub diff: Diff,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokenizers {
    pub saved: Vec<String>,
    pub active: Option<String>,
}

/// An overview has some twenty numbers for each call. For 50,000 calls, JSON text was measured to cross three to six
/// times as fast as JavaScript values, and the page stands still for its part of that.
mod as_json {
    use serde::de::DeserializeOwned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    pub fn serialize<S: Serializer>(value: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(value).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: DeserializeOwned>(
        deserializer: D,
    ) -> Result<T, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
