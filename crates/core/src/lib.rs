//! The transcript model and everything computed from it. No I/O and no browser.
//!
//! Data flows one way: an importer fills a [`Transcript`], a counter measures it into [`Counts`], and
//! [`report`] turns the two into the figures that every interface shows.

mod block;
mod buckets;
pub mod budget;
pub mod cache;
pub mod catalog;
mod config;
mod counts;
mod error;
mod hash;
pub mod mask;
pub mod replay;
pub mod report;
pub mod source;
mod transcript;
mod usage;

pub use block::*;
pub use buckets::*;
pub use config::*;
pub use counts::*;
pub use error::*;
pub use hash::hash;
pub use transcript::*;
pub use usage::*;
