//! What the viewer's and the lab's pages share.

pub mod controls;
pub mod figures;
mod shared;

pub use shared::Shared;
