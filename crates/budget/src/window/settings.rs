//! What a window is created with, and keeps for life.

use std::rc::Rc;

use ctxscope_tokenize::Counting;

use crate::caller::{Store, Summarizer};
use crate::options::WindowOptions;
use crate::policy::Policy;

#[derive(Clone)]
pub struct WindowSettings {
    pub options: WindowOptions,
    pub policy: Policy,
    pub counting: Counting,
    pub summarizer: Option<Rc<dyn Summarizer>>,
    /// For offloaded results and durable notes.
    pub store: Option<Rc<dyn Store>>,
}

impl WindowSettings {
    pub fn new(options: WindowOptions, policy: Policy, counting: Counting) -> Self {
        Self { options, policy, counting, summarizer: None, store: None }
    }

    /// The store, if what is put there outlives the process.
    pub(super) fn lasting_store(&self) -> Option<&dyn Store> {
        self.store.as_deref().filter(|store| !store.is_volatile())
    }
}
