//! A run in forms that are made to be passed on. They hold no transcript text, path or argument unless asked to.

mod chart;
mod html;
mod rows;

pub use chart::is_shared_chart;
pub use html::is_shared_html;
pub use rows::{Rows, cell_text, columns};

/// For markup, in which a control character has no place either.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(char::is_control, " ")
}
