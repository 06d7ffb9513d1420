//! Hides recognisable credentials. Text is counted as it is; everything shown or written passes through here.

mod json;
mod text;

pub use json::JsonMasker;
pub use text::{MASK, mask, mask_name, mask_start};
