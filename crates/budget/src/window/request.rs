//! A caller's request, which a window reads a message at a time.

use ctxscope_core::Result;
use ctxscope_import::editing::{History, JsonRequest};

/// A message's index, or None for the system prompt; and a part's, or None for the whole message.
pub type Mark = (Option<usize>, Option<usize>);

pub trait Request {
    fn history(&self) -> History;

    /// The JSON of the whole body.
    fn body(&self) -> Result<String>;

    /// The JSON of the body with its history emptied.
    fn frame(&self) -> Result<String>;

    fn message_count(&self) -> usize;

    /// A message as JSON.
    fn message(&self, index: usize) -> Result<Vec<u8>>;

    /// The history, if it is one bare string.
    fn bare_text(&self) -> Option<&str>;

    /// Whether the frame (None) or a message is known to be as it was in the last request that this window fitted.
    /// It is then not read again.
    fn is_unchanged(&self, _message: Option<usize>) -> bool {
        false
    }
}

impl Request for JsonRequest<'_> {
    fn history(&self) -> History {
        self.history
    }

    fn body(&self) -> Result<String> {
        Ok(self.body())
    }

    fn frame(&self) -> Result<String> {
        self.frame()
    }

    fn message_count(&self) -> usize {
        self.message_count()
    }

    fn message(&self, index: usize) -> Result<Vec<u8>> {
        self.message(index)
    }

    fn bare_text(&self) -> Option<&str> {
        self.bare_text.as_deref()
    }
}
