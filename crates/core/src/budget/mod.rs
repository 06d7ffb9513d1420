//! Keeps a prompt within a budget. Live requests and replays go through the same [`Planner`].
//!
//! A prompt is a [`View`] of [`Piece`]s. A [`Policy`] is a list of stages, each of which drops pieces or puts text
//! in their place. The edits are kept in a [`WindowState`], and [`resume`] applies them to the next request.

mod branch;
mod calibration;
mod caller;
mod economics;
mod extract;
mod layout;
mod limits;
mod options;
mod piece;
mod planner;
mod policy;
mod pressure;
mod refusal;
mod resume;
mod stages;
mod state;
pub(crate) mod terms;
pub(crate) mod tools;
mod view;
mod wording;

pub use branch::Branch;
pub use calibration::{Calibration, Observation};
pub use caller::{Answer, Caller, Purpose, Question, SummaryRequest, TrimItem};
pub use economics::{EditReport, Tariff};
pub use limits::{Outlook, Slots, Thresholds};
pub use options::{Keep, Marks, OpenLoop, WindowOptions};
pub use piece::{Ours, Piece, Texts};
pub use planner::{Outcome, Planner, ProviderEdit, Setting, Thinking};
pub use policy::{Action, Policy, Stage, When};
pub use refusal::{Obstacle, Refusal};
pub use resume::{Resumed, resume};
pub use state::{Edit, WindowState};
pub use tools::shortened;
pub use view::{Slot, View};
