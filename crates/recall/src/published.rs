//! The points that an article states for the same two experiments, with its own prompts.

use crate::plan::Axis;
use crate::run::Run;

pub const PUBLISHED_BY: &str = "Stated in “Vì sao agent của bạn kém thông minh hơn ở lượt 40” for Qwen2.5-0.5B-Instruct, with its own prompts";

/// Each a place on the run's axis and a share of hits; empty for any other experiment.
pub fn published(run: &Run) -> &'static [(f64, f64)] {
    match (run.axis, &run.directory) {
        // The first and the seventh of 25 records.
        (Axis::Depth, Some(directory)) if directory.records == [25] => {
            &[(0.0, 27.0 / 32.0), (0.25, 6.0 / 32.0)]
        }
        (Axis::Records, Some(_)) => &[(1.0, 0.9), (3.0, 0.55), (8.0, 0.15)],
        _ => &[],
    }
}
