//! Fits live requests to a budget, call after call.
//!
//! A [`Window`] keeps a [`digest`] of each message, so that a call costs only what changed since the last. It hands
//! the pieces to the core's planner, and [`write`]s the result as a patch for the caller's own objects.

mod digest;
mod fit;
mod write;

use std::cell::RefCell;
use std::rc::Rc;
use std::thread::LocalKey;

use ctxscope_core::budget::{Policy, WindowOptions, WindowState};
use ctxscope_core::{Config, Result};
use ctxscope_import::editing::History;
use ctxscope_tokenize::OpenModel;
use ctxscope_tokenize::text::{Tokenizers, Vocabulary};

use digest::Digests;
pub use digest::Request;
pub use fit::{Fit, FitInput, FitReport};

pub struct Window {
    pub options: WindowOptions,
    pub policy: Policy,
    pub config: Config,
    /// In place of the model that a request names.
    pub model: Option<String>,
    pub open: Option<Rc<dyn OpenModel>>,
    pub tokenizers: &'static LocalKey<RefCell<Tokenizers>>,
    pub state: WindowState,
    /// Of the last request; a cache.
    pub digests: Option<Digests>,
}

impl Window {
    /// Takes a request's JSON with its history emptied. Returns the vocabulary that must be loaded before a fit.
    pub fn set_frame(&mut self, json: String, history: History) -> Result<Option<Vocabulary>> {
        let earlier = self.digests.take();
        let digests = Digests::new(self, json, history, earlier)?;
        Ok(self.digests.insert(digests).meter.vocabulary())
    }
}
