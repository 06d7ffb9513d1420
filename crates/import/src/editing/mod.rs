//! Live requests, read a message at a time with the address of each part, and the patches that edit them.

mod frame;
mod message;
mod patch;
mod usage;

pub use frame::{Frame, FrameEdits};
pub use message::{Address, History, Message, Part, Reader};
pub use patch::{Item, Patch};
pub use usage::billed_input;
