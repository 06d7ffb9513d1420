//! Token counts for text and for whole requests.
//!
//! [`text`] counts a string. A [`Family`] says how a provider frames blocks into a prompt, and [`Counter`] applies
//! that to a transcript. An [`OpenModel`] replaces both with the model's own tokenizer and chat template.

mod counter;
mod counting;
mod family;
mod media;
mod meter;
mod open_model;
pub mod python_json;
mod render;
mod sizes;
mod tally;
mod templated;
pub mod text;

pub use counter::Counter;
pub use counting::Counting;
pub use family::Family;
pub use meter::{Measure, Meter};
pub use open_model::{OpenModel, TOKENIZER_FILES, TokenizerFiles, is_hub_id};
pub use sizes::Size;
