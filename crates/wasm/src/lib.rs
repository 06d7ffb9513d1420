//! The package's three WebAssembly modules, which only convert values and errors. `count` counts text and requests,
//! `engine` does that and all the rest, and `tokenizer` runs open models' tokenizers for both.
//!
//! This library is what the first two share.

pub mod counting;
pub mod task;
pub mod text;

use wasm_bindgen::prelude::*;

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = r#"import type * as Types from "./types.js";"#;
