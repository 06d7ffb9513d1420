//! The model that every other crate works on: blocks, calls, usage, buckets and prices. No I/O and no formats.
//!
//! An importer fills a [`Transcript`], a counter measures it into [`Counts`], and the two together are [`Counted`].

mod block;
mod buckets;
pub mod cache_rules;
pub mod catalog;
mod config;
mod counted;
mod counts;
mod error;
mod excerpts;
mod finding;
mod hash;
pub mod mask;
pub mod numbers;
pub mod parallel;
pub mod source;
mod transcript;
pub mod turns;
mod usage;

pub use block::*;
pub use buckets::*;
pub use config::*;
pub use counted::*;
pub use counts::*;
pub use error::*;
pub use excerpts::*;
pub use finding::*;
pub use hash::hash;
pub use transcript::*;
pub use usage::*;
