//! A run in forms that are made to be passed on. They hold no transcript text, path or argument unless asked to.

mod chart;
mod html;
mod rows;

pub use rows::{Rows, csv_text};

/// For markup, in which a control character has no place either.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(char::is_control, " ")
}
