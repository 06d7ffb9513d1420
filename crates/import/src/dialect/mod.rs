//! The providers' request and response bodies. Agents' logs reuse their messages and items.

pub mod caching;
pub mod content;
mod converse;
pub mod frameworks;
pub mod gemini;
pub mod history;
pub mod injected;
pub mod messages;
pub mod request;
pub mod response;
pub mod responses;
pub mod stream;
pub mod tools;
pub mod usage;
