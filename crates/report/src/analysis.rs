//! What every figure is worked out from.

use ctxscope_cache::Explanation;
use ctxscope_core::{Counted, Finding};

/// A counted run, with what the cache did in it and what is worth changing.
#[derive(Clone, Copy)]
pub struct Analysis<'a> {
    pub run: &'a Counted,
    pub cache: &'a Explanation,
    pub findings: &'a [Finding],
}

impl std::ops::Deref for Analysis<'_> {
    type Target = Counted;

    fn deref(&self) -> &Counted {
        self.run
    }
}
