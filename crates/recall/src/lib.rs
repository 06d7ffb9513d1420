//! Recall experiments, their scoring and their statistics, and the loop that puts them to a model.
//!
//! An [`Experiment`] gives a [`Plan`] of prompts. [`Trials`] puts them to an [`Answerer`], which is a [`LocalModel`] or
//! an [`Endpoint`], and judges each answer for the [`Run`]. It does no I/O of its own: that is the [`Platform`]'s.

mod answerer;
mod cases;
mod directory;
mod endpoint;
mod experiment;
mod export;
mod forecast;
mod hub;
mod local;
mod plan;
mod platform;
mod probes;
mod published;
mod run;
mod score;
mod statistics;
mod trials;

pub use answerer::{Answerer, Question, Reply};
pub use directory::{Directory, PRESETS};
pub use endpoint::{Endpoint, EndpointApi, EndpointOptions};
pub use experiment::Experiment;
pub use export::CSV_HEADER;
pub use forecast::Forecast;
pub use hub::{Hub, HubModel, ModelCache, check_present, is_weights};
pub use local::{Lanes, Limits, LocalModel, MAX_TOKENS, Texts};
pub use plan::{Axis, Condition, Plan, Trial};
pub use platform::{FINAL_URL_HEADER, Platform, Progress};
pub use probes::OwnFact;
pub use published::{PUBLISHED_BY, published};
pub use run::{Answered, ModelInfo, Run};
pub use score::{Neighbour, Outcome, Verdict, is_decided, judge};
pub use statistics::{Point, PolicyRecall, Tally};
pub use trials::{Observer, Trials};
