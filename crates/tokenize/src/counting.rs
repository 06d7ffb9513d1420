//! How a user asks for things to be counted and priced.

use std::sync::Arc;

use ctxscope_core::source::Sources;
use ctxscope_core::{Api, Config, Transcript};

use crate::counter::Counter;
use crate::meter::Meter;
use crate::open_model::OpenModel;

#[derive(Clone, Default)]
pub struct Counting {
    /// In place of the model that the input names.
    pub model: Option<String>,
    /// In place of the built-in vocabularies and framing.
    pub open: Option<Arc<dyn OpenModel>>,
    pub config: Config,
}

impl Counting {
    pub fn counter<'a>(&'a self, transcript: &'a Transcript, sources: &'a dyn Sources) -> Counter<'a> {
        Counter { transcript, sources, model: self.model.as_deref(), open: self.open.as_deref() }
    }

    /// `model` is the one that the input names.
    pub fn meter(&self, model: Option<&str>, api: Api) -> Meter {
        Meter::new(self.model.as_deref().or(model), api, self.open.clone())
    }
}
