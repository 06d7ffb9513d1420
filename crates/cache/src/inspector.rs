//! A counted transcript, with the means to look at its requests again.

use std::cell::RefCell;
use std::rc::Rc;

use ctxscope_core::cache_rules::Rules;
use ctxscope_core::source::Sources;
use ctxscope_core::{Call, CallId, Counted, Result};
use ctxscope_import::Level;
use rustc_hash::FxHashMap;

/// How many tokens two calls' prompts start with alike, where a chat template can render them.
pub type SharedTokens<'a> = &'a dyn Fn(CallId, CallId) -> Result<i64>;

pub struct Inspector<'a> {
    pub(crate) run: &'a Counted,
    pub(crate) sources: &'a dyn Sources,
    pub(crate) shared_tokens: Option<SharedTokens<'a>>,
    rules: RefCell<FxHashMap<Option<&'a str>, Rc<Rules>>>,
    /// When every call breaks, each request is looked into twice in a row.
    pub(crate) last_located: RefCell<Option<Located>>,
}

/// A block by its call and position, and what holds it.
type Located = ((CallId, usize), Vec<Level>);

impl<'a> Inspector<'a> {
    pub fn new(run: &'a Counted, sources: &'a dyn Sources, shared_tokens: Option<SharedTokens<'a>>) -> Self {
        Self { run, sources, shared_tokens, rules: RefCell::default(), last_located: RefCell::default() }
    }

    pub(crate) fn call(&self, id: CallId) -> &'a Call {
        &self.run.transcript.calls[id]
    }

    pub(crate) fn model(&self, id: CallId) -> Option<&'a str> {
        self.run.counts.model.as_deref().or(self.call(id).model.as_deref())
    }

    pub(crate) fn rules(&self, id: CallId) -> Rc<Rules> {
        // Without a model, a request in Anthropic's or Google's own shape still says whose cache it meets.
        let model = self.model(id).or(self.call(id).settings.api.usual_model());
        self.rules.borrow_mut().entry(model).or_insert_with(|| Rc::new(self.run.config.rules(model))).clone()
    }
}
