//! What every part of a replay works from.

use ctxscope_core::source::Sources;
use ctxscope_core::{Counted, Result};

use crate::caller::{Summarizer, Trimmers};
use crate::replay::script::Script;

pub struct Replayer<'a> {
    pub run: &'a Counted,
    pub sources: &'a dyn Sources,
    pub script: &'a Script,
    pub count: &'a dyn Fn(&str) -> Result<usize>,
    pub summarizer: Option<&'a dyn Summarizer>,
    pub trimmers: Option<&'a dyn Trimmers>,
}
