//! What the viewer's and the lab's pages share.

pub mod browser;
pub mod controls;
pub mod figures;
mod shared;

pub use shared::Shared;
