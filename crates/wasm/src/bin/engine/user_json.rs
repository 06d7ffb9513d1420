//! The user's own values, such as a policy or a provider's usage, cross as the JSON that a file would hold.

use ctxscope_core::source::json_text;
use ctxscope_core::{Error, Result};
use serde_json::Value;

pub fn parse(json: String) -> Result<Value> {
    serde_json::from_str(json_text(&mut json.into_bytes()))
        .map_err(|error| Error::bad_input(format!("An option is invalid: {error}.")))
}
