//! What a run would have cost, and forgotten, under other policies. The agent's actions are held fixed.
//!
//! A [`Script`] says what each call added to its conversation. A [`player`] feeds that to the planner that live
//! requests use, and a [`ledger`] bills the result and notes which [`facts`] it holds.

mod chat;
mod facts;
mod ledger;
mod needs;
mod options;
mod player;
mod replayer;
mod results;
mod rows;
mod script;
mod script_writer;

pub use chat::ChatMessage;
pub use options::{AS_RECORDED, Marked, ReplayOptions, Row, Strategy};
pub use replayer::Replayer;
pub use results::*;
pub use script::Script;
