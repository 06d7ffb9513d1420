//! How values, errors and an open model's tokenizer cross between Rust and JavaScript, in the package and in the pages'
//! workers alike.

mod errors;
mod tokenizer;
mod values;

pub use errors::{JsResult, js_error, thrown_error};
pub use tokenizer::JsTokenizer;
pub use values::{from_js, to_js};
