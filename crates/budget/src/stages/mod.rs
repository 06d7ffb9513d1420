//! What each action does, as methods of the planner.

mod cuts;
mod frame;
mod material;
mod provider;
mod results;
mod retrieved;
mod summaries;
