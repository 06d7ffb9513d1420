//! A run in forms that are made to be passed on. They hold no transcript text, path or argument unless asked to.

mod chart;
mod html;
mod markup;
mod rows;

pub use chart::is_shared_chart;
pub use html::is_shared_html;
pub use rows::{Rows, cell_text, columns};
