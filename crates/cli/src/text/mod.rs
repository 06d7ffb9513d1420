//! The longer results, as lines for a terminal.

pub mod bars;
pub mod cache;
pub mod call;
pub mod cells;
pub mod folder;
pub mod recall;
pub mod replay;
pub mod report;
