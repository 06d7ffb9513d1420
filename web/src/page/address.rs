//! The view's state in the URL: indices only, so a link tells nothing of the log.

use std::cell::Cell;
use std::fmt;

use gloo::timers::callback::Timeout;
use gloo::utils::{history, window};
use wasm_bindgen::JsValue;

/// Browsers limit how often the address may change.
const SETTLING_MS: u32 = 150;

thread_local! {
    static PENDING: Cell<Option<Timeout>> = const { Cell::new(None) };
}

#[derive(Clone, Default, PartialEq)]
pub struct Address {
    pub run: Option<usize>,
    pub thread: Option<usize>,
    /// From 1.
    pub call: Option<usize>,
    pub is_replay: bool,
}

impl Address {
    pub fn of_page() -> Self {
        Self::parse(&window().location().hash().unwrap_or_default())
    }

    /// In the browser's address bar.
    pub fn show(&self) {
        let location = window().location();
        let [path, query] = [location.pathname(), location.search()].map(Result::unwrap_or_default);
        let address = format!("{path}{query}{self}");
        PENDING.set(Some(Timeout::new(SETTLING_MS, move || {
            let _ = history().replace_state_with_url(&JsValue::NULL, "", Some(&address));
        })));
    }

    fn parse(hash: &str) -> Self {
        let value =
            |key: &str| hash.split(['#', '&']).find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
        let [run, thread, call] = ["run", "thread", "call"].map(|key| value(key)?.parse().ok());
        Self { run, thread, call, is_replay: value("view") == Some("replay") }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let numbers = [("run", self.run), ("thread", self.thread), ("call", self.call)]
            .into_iter()
            .filter_map(|(key, number)| Some(format!("{key}={}", number?)));
        let mut pairs = numbers.chain(self.is_replay.then(|| "view=replay".into())).enumerate();
        pairs.try_for_each(|(index, pair)| write!(f, "{}{pair}", if index == 0 { '#' } else { '&' }))
    }
}

/// Whether `ctxscope view PATH` has opened the page, and so has files for it.
pub fn is_served() -> bool {
    let query = window().location().search().unwrap_or_default();
    query.split(['?', '&']).any(|pair| pair.split('=').next() == Some("served"))
}
