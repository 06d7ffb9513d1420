//! One module for each command: its arguments, and what it does with them.

pub mod compare;
pub mod count;
pub mod diff;
pub mod export;
pub mod fit;
pub mod lint;
pub mod policies;
pub mod recall;
pub mod replay;
pub mod report;
pub mod search;
pub mod view;
