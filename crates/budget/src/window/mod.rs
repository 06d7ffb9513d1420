//! Fits live requests to a budget, call after call.
//!
//! A [`Window`] keeps a [`digest`] of each message, so that a call costs only what changed since the last. An
//! [`attempt`] hands the pieces to the planner, and [`write`]s the result as a patch for the caller's own objects.

mod attempt;
mod digest;
mod fit;
mod memory;
mod memory_tools;
mod request;
mod settings;
mod state;
mod write;

pub use attempt::FitReport;
pub use fit::{Fit, FitOptions, Sent, Window};
pub use memory::Scope;
pub use memory_tools::{checked_note, slice_of_stored};
pub use request::{Mark, Request};
pub use settings::WindowSettings;
pub use state::WindowState;
