//! Starts, talks to and stops the site's web workers.
//!
//! A worker is a [`Worker`] whose `main` calls [`register`]. A page, or another worker, starts it with [`spawn`].

mod codec;
mod dropped;
pub mod fetch;
mod running;
mod site;

pub use codec::register;
pub use dropped::Dropped;
pub use gloo::worker::{HandlerId, Worker, WorkerScope};
pub use running::{Running, spawn};
pub use site::site_url;
