//! The view's state in the URL: indices only, so a link tells nothing of the log.

use std::fmt;

use crate::state::State;

#[derive(Clone, Default, PartialEq)]
pub struct Address {
    pub run: Option<usize>,
    pub thread: Option<usize>,
    /// From 1.
    pub call: Option<usize>,
    pub is_replay: bool,
}

impl Address {
    pub fn parse(hash: &str) -> Self {
        let value =
            |key: &str| hash.split(['#', '&']).find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
        let [run, thread, call] = ["run", "thread", "call"].map(|key| value(key)?.parse().ok());
        Self { run, thread, call, is_replay: value("view") == Some("replay") }
    }

    pub fn of(state: &State) -> Self {
        match state.selected.zip(state.opened.as_ref()) {
            Some(_) if state.shows_folder => Self::default(),
            Some(((thread, call), opened)) => Self {
                run: opened.index,
                thread: (thread > 0).then_some(thread),
                call: Some(call + 1),
                is_replay: state.shows_replay,
            },
            None => state.wanted.clone(),
        }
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
