//! Drives a window as a program does: JSON in, JSON out.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use async_trait::async_trait;
use ctxscope_budget::{
    EditReport, Fit, FitOptions, FitReport, Policy, Refusal, Store, Summarizer, SummaryRequest, Window,
    WindowOptions, WindowSettings, WindowState,
};
use ctxscope_cache::Inspector;
use ctxscope_core::source::InMemory;
use ctxscope_core::{Counted, Error, RequestCount, Result};
use ctxscope_fixtures::conversations::{Event, Step, ToolUse};
use ctxscope_fixtures::{block_on, merged, words};
use ctxscope_import::editing::JsonRequest;
use ctxscope_tokenize::Counting;
use regex_lite::Regex;
use serde_json::{Value, json};

/// A model that refuses a thinking block once anything before it has changed.
pub const BINDING_MODEL: &str = "claude-fable-5-2";

/// From a window's options as a program writes them, `policy` included.
pub fn settings(mut options: Value) -> WindowSettings {
    let policy = options.as_object_mut().unwrap().remove("policy").unwrap_or_default();
    let policy = Policy::or_default(&policy).unwrap();
    WindowSettings::new(WindowOptions::parse(&options).unwrap(), policy, Counting::default())
}

pub fn open(settings: &WindowSettings) -> Window {
    Window::new(settings.clone(), WindowState::default()).unwrap()
}

pub fn window(options: Value) -> Window {
    open(&settings(options))
}

pub fn saved(window: &Window) -> String {
    json!(window.state()).to_string()
}

/// As another process would open it.
pub fn restarted(window: &Window, settings: &WindowSettings) -> Window {
    Window::new(settings.clone(), WindowState::parse(&saved(window)).unwrap()).unwrap()
}

#[derive(Debug)]
pub struct Fitted {
    pub json: String,
    pub request: Value,
    pub report: FitReport,
}

impl Fitted {
    pub fn messages(&self) -> &[Value] {
        list(&self.request["messages"])
    }

    pub fn new_edits(&self) -> Vec<&EditReport> {
        self.report.edits.iter().filter(|edit| edit.is_new).collect()
    }

    /// The IDs that its stubs tell the model to fetch.
    pub fn stored_ids(&self) -> Vec<&str> {
        self.json.split(r#"with id \""#).skip(1).map(|rest| rest.split('\\').next().unwrap()).collect()
    }
}

pub fn try_fit(
    window: &Window,
    json: &str,
    options: &FitOptions,
) -> Result<std::result::Result<Fitted, Refusal>> {
    let request = JsonRequest::parse(json)?;
    Ok(match block_on(window.fit(&request, options))? {
        Fit::Done(patch, report) => {
            let json = request.patched(patch)?;
            Ok(Fitted { request: serde_json::from_str(&json).unwrap(), json, report })
        }
        Fit::Refused(refusal) => Err(refusal),
    })
}

#[track_caller]
pub fn fit_with(window: &Window, request: &Value, options: &FitOptions) -> Fitted {
    try_fit(window, &request.to_string(), options).unwrap().unwrap()
}

#[track_caller]
pub fn fit(window: &Window, request: &Value) -> Fitted {
    fit_with(window, request, &FitOptions::default())
}

/// In a window of its own.
#[track_caller]
pub fn fit_once(request: &Value, options: Value) -> Fitted {
    fit(&window(options), request)
}

/// In a window whose budget is never reached.
#[track_caller]
pub fn apply(request: &Value, policy: Value) -> Fitted {
    fit_once(request, json!({"budget": 500_000, "policy": policy}))
}

#[track_caller]
pub fn refusal(window: &Window, request: &Value) -> Refusal {
    try_fit(window, &request.to_string(), &FitOptions::default()).unwrap().unwrap_err()
}

#[track_caller]
pub fn error(window: &Window, request: &Value) -> Error {
    try_fit(window, &request.to_string(), &FitOptions::default()).unwrap_err()
}

/// By the counter that `ctxscope count` uses, which knows nothing of windows.
pub fn count(request: &impl ToString) -> RequestCount {
    let json = request.to_string();
    let file = InMemory::single(json.as_bytes());
    let transcript = ctxscope_import::read_requests(&file).unwrap();
    block_on(Counting::default().counter(&transcript, &file).count_requests()).unwrap().remove(0)
}

pub fn breaks_cache(before: &Value, after: &Value) -> bool {
    let log = format!("{before}\n{after}\n");
    let (file, counting) = (InMemory::single(log.as_bytes()), Counting::default());
    let transcript = ctxscope_import::read_requests(&file).unwrap();
    let counts = block_on(counting.counter(&transcript, &file).count()).unwrap();
    let run = Counted::new(transcript, counts, counting.config);
    Inspector::new(&run, &file, None).diff(0, 1, None).unwrap().breaks_cache
}

struct SummarizerFn<F>(F);

#[async_trait(?Send)]
impl<F: Fn(SummaryRequest) -> std::result::Result<String, String>> Summarizer for SummarizerFn<F> {
    async fn summarize(&self, request: SummaryRequest) -> std::result::Result<String, String> {
        self.0(request)
    }
}

/// Each request that a summariser was given.
pub type Asked = Rc<RefCell<Vec<SummaryRequest>>>;

/// `answer` is given each request and its number, from 1.
pub fn with_summarizer(
    settings: WindowSettings,
    answer: impl Fn(&SummaryRequest, usize) -> std::result::Result<String, String> + 'static,
) -> (WindowSettings, Asked) {
    let asked = Asked::default();
    let log = asked.clone();
    let summarizer = SummarizerFn(move |request: SummaryRequest| {
        log.borrow_mut().push(request.clone());
        answer(&request, log.borrow().len())
    });
    (WindowSettings { summarizer: Some(Rc::new(summarizer)), ..settings }, asked)
}

#[derive(Default)]
pub struct MapStore {
    pub held: RefCell<HashMap<String, String>>,
    pub is_volatile: bool,
    /// While it is set, every read and write fails.
    pub is_broken: Cell<bool>,
}

impl MapStore {
    fn check(&self) -> Result<()> {
        if self.is_broken.get() { Err(Error::unreadable("The store", "disk full")) } else { Ok(()) }
    }
}

#[async_trait(?Send)]
impl Store for MapStore {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        self.check()?;
        Ok(self.held.borrow().get(key).cloned())
    }

    async fn set_all(&self, entries: Vec<(String, String)>) -> Result<()> {
        self.check()?;
        self.held.borrow_mut().extend(entries);
        Ok(())
    }

    fn is_volatile(&self) -> bool {
        self.is_volatile
    }
}

pub fn with_store(settings: WindowSettings, store: &Rc<MapStore>) -> WindowSettings {
    WindowSettings { store: Some(store.clone()), ..settings }
}

/// Empty if it is no list.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Empty if it is no string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn last_mut(list: &mut Value) -> &mut Value {
    list.as_array_mut().unwrap().last_mut().unwrap()
}

/// Whether JSON has this text inside one of its strings.
pub fn holds(json: &str, text: &str) -> bool {
    let quoted = json!(text).to_string();
    json.contains(&quoted[1..quoted.len() - 1])
}

#[track_caller]
pub fn assert_matches(text: &str, pattern: &str) {
    assert!(Regex::new(pattern).unwrap().is_match(text), "/{pattern}/ is not in: {text}");
}

/// A stage that runs on every call.
pub fn always(action: &str, settings: Value) -> Value {
    merged(&json!({"use": action, "when": "always"}), settings)
}

/// About 350 tokens.
pub fn long(seed: usize) -> String {
    words(seed as u64, 200)
}

/// Writes a conversation event by event.
pub struct Story(pub Vec<Event>);

impl Story {
    pub fn new(task: &str) -> Self {
        Self(vec![Event::said(task)])
    }

    /// "Turn 1", a search, "Reply 1", "Turn 2" and so on.
    pub fn of_turns(turns: usize) -> Self {
        let mut story = Self::new("Turn 1");
        for turn in 1..=turns {
            story = story
                .call("Grep", &long(turn - 1))
                .answer(&format!("Reply {turn}"), &format!("Turn {}", turn + 1));
        }
        story
    }

    pub fn then(mut self, event: impl Into<Event>) -> Self {
        self.0.push(event.into());
        self
    }

    /// With a query that no other call has.
    pub fn call(self, tool: &str, result: &str) -> Self {
        let query = format!("q{}", self.0.len());
        self.ask(tool, &query, result)
    }

    pub fn ask(self, tool: &str, query: &str, result: &str) -> Self {
        let number = self.0.len();
        let calls = vec![ToolUse::new(&format!("c{number}"), tool, query, result)];
        self.then(Step { number, calls, ..Step::default() })
    }

    /// A reply that ends a turn, and the user's next message.
    pub fn answer(self, reply: &str, next: &str) -> Self {
        let step = Step { number: self.0.len(), text: Some(reply.into()), ..Step::default() };
        self.then(Event { step: Some(step), ..Event::said(next) })
    }

    /// With two more turns, so that no step so far is among the latest.
    pub fn ended(self) -> Vec<Event> {
        self.answer("One.", "Two?").answer("Three.", "Four?").0
    }
}
