//! Live requests, read a message at a time with the address of each part, and the patches that edit them.

mod frame;
mod json_request;
mod message;
mod neutral;
mod patch;
mod respelling;
mod short_tools;
mod usage;

pub use crate::dialect::history_field::History;
pub use frame::{Frame, FrameEdits, ProviderEdit};
pub use json_request::{JsonRequest, no_history};
pub use message::{Address, Message, Part, Reader, text_of};
pub use neutral::{Framework, neutral_messages};
pub use patch::{Item, Patch};
pub use short_tools::shortened;
pub use usage::billed_input;
