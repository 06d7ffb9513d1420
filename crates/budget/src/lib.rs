//! Keeps a prompt within a budget. A live [`Window`] and a [`replay`] go through the same planner.
//!
//! A prompt is a view of pieces. A [`Policy`] is a list of stages, each of which drops pieces or puts text in their
//! place. The edits are kept in a [`WindowState`], and applied again to the next request.

mod branch;
mod calibration;
mod caller;
mod economics;
mod extract;
mod layout;
mod limits;
mod obstacles;
mod options;
mod piece;
mod planner;
mod planner_state;
mod policy;
mod pressure;
mod refusal;
pub mod replay;
mod resume;
mod stages;
pub mod terms;
pub mod tools;
mod view;
mod window;
mod wording;

pub use branch::Branch;
pub use calibration::Observation;
pub use caller::{Purpose, Store, Summarizer, SummaryRequest, TrimItem, Trimmers};
pub use economics::EditReport;
pub use limits::{Outlook, Slots, Thresholds};
pub use options::{Keep, Marks, OpenLoop, WindowOptions};
pub use policy::{Action, Policy, Stage, When};
pub use refusal::{Obstacle, Refusal};
pub use window::*;
