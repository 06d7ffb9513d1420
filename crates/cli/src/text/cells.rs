//! Cells that stay empty where there is nothing to say.

use ctxscope_core::numbers::about_dollars;

use crate::terminal::whole;

pub fn if_any(count: u64) -> String {
    if count == 0 { String::new() } else { whole(count) }
}

pub fn about(usd: Option<f64>) -> String {
    usd.map(about_dollars).unwrap_or_default()
}

pub fn about_if_any(usd: Option<f64>) -> String {
    about(usd.filter(|&usd| usd != 0.0))
}
