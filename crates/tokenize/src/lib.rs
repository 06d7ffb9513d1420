//! Token counts for text and for whole requests.
//!
//! [`text`] counts a string. A [`Family`] says how a provider frames blocks into a prompt, and [`Counter`] applies
//! that to a transcript. An [`OpenModel`] replaces both with the model's own tokenizer and chat template.

mod counter;
mod family;
mod media;
mod meter;
#[cfg(feature = "open")]
pub mod open;
mod render;
mod sizes;
mod tally;
mod templated;
pub mod text;

pub use counter::Counter;
pub use family::Family;
pub use meter::{Measure, Meter};
pub use sizes::Size;
pub use templated::OpenModel;
