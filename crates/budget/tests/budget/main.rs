//! The planner and the window, through the crate's public API. Replays need a whole run, so the engine tests them.

mod calibration;
mod limits;
mod memory;
mod properties;
mod stages;
mod state;
mod subagents;
mod summaries;
mod support;
mod thinking;
mod validity;
