//! The providers' request and response bodies. Agents' logs reuse their messages and items.

pub mod caching;
pub mod content;
mod converse;
pub mod framework_blocks;
pub mod framework_parts;
pub mod frameworks;
pub mod gemini;
pub mod history;
pub mod history_field;
pub mod injected;
pub mod messages;
pub mod place;
pub mod request;
pub mod response;
pub mod responses;
pub mod stream;
pub mod tools;
pub mod usage;
