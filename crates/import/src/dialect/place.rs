//! Where content stands in a message.

use ctxscope_core::Kind;

use crate::builder::Builder;
use crate::builder_state::Deferred;
use crate::draft::Draft;

/// Where content stands, which decides what its text is.
#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    /// In place of what the role and the text itself suggest.
    pub kind: Option<Kind>,
    pub name: Option<&'a str>,
    /// Inside the result of this tool call.
    pub call_id: Option<&'a str>,
    pub deferred: Option<&'a Deferred>,
    pub depth: u8,
    pub is_server_side: bool,
}

impl Place<'_> {
    pub fn push(&self, builder: &mut Builder, draft: Draft) {
        builder.push(Draft { is_server_side: self.is_server_side, ..draft.in_call(self.call_id) });
    }
}
