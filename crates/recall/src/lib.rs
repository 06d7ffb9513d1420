//! Recall experiments, their scoring and their statistics. It runs no model: an [`Experiment`] gives a [`Plan`] of
//! prompts, whoever can answer them does, and [`judge`] turns each answer into an outcome for the [`Run`].

mod cases;
mod directory;
mod export;
mod plan;
mod probes;
mod published;
mod run;
mod score;
mod statistics;

pub use directory::{Directory, PRESETS};
pub use plan::{Axis, Condition, Count, Experiment, Plan, Trial};
pub use probes::OwnFact;
pub use published::{PUBLISHED_BY, published};
pub use run::{Answered, ModelInfo, Run};
pub use score::{Neighbour, Outcome, Verdict, is_decided, judge};
pub use statistics::{Point, PolicyRecall, Tally};
