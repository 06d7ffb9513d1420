//! Which calls the chart's columns stand for, and where its ticks go.

use std::ops::Range;

use ctxscope_report::Point;

/// Beyond this, columns would be thinner than a few pixels, so each stands for several steps.
pub const MAX_COLUMNS: usize = 400;
const FEWEST_STEPS: usize = 5;

/// The part of a thread that is in view. A step is a call, or a turn as its last call left the window.
pub struct Axis {
    /// By step: its call.
    calls: Vec<usize>,
    pub view: Range<usize>,
}

impl Axis {
    /// `zoom` is a range of calls.
    pub fn new(points: &[Point], by_turn: bool, zoom: Option<Range<usize>>) -> Self {
        let ends_turn =
            |&call: &usize| points.get(call + 1).is_none_or(|next| next.turn() != points[call].turn());
        let mut axis = Self {
            calls: (0..points.len()).filter(|call| !by_turn || ends_turn(call)).collect(),
            view: 0..0,
        };
        axis.view =
            zoom.map_or(0..axis.steps(), |calls| axis.step_of(calls.start)..axis.step_of(calls.end - 1) + 1);
        axis
    }

    pub fn steps(&self) -> usize {
        self.calls.len()
    }

    pub fn step_of(&self, call: usize) -> usize {
        self.calls.partition_point(|&last| last < call).min(self.steps() - 1)
    }

    pub fn call_of(&self, step: usize) -> usize {
        self.calls[step.min(self.steps() - 1)]
    }

    pub fn columns(&self) -> usize {
        self.view.len().min(MAX_COLUMNS)
    }

    pub fn steps_in(&self, column: usize) -> Range<usize> {
        let first = |column: usize| self.view.start + (column * self.view.len()).div_ceil(self.columns());
        first(column)..first(column + 1)
    }

    /// All the calls that a column stands for.
    pub fn calls_in(&self, column: usize) -> Range<usize> {
        self.calls_of(self.steps_in(column))
    }

    fn calls_of(&self, steps: Range<usize>) -> Range<usize> {
        steps.start.checked_sub(1).map_or(0, |before| self.calls[before] + 1)..self.calls[steps.end - 1] + 1
    }

    /// A column shows the largest of its calls, so that no peak is hidden.
    pub fn call_in(&self, column: usize, points: &[Point]) -> usize {
        self.steps_in(column)
            .map(|step| self.calls[step])
            .max_by_key(|&call| points[call].window().tokens)
            .unwrap_or(0)
    }

    pub fn column_of(&self, call: usize) -> Option<usize> {
        let step = self.step_of(call);
        self.view.contains(&step).then(|| (step - self.view.start) * self.columns() / self.view.len())
    }

    /// The zoom that shows `steps` steps around one; None if that is all of them.
    pub fn zoom(&self, centre: usize, steps: usize) -> Option<Range<usize>> {
        let steps = steps.max(FEWEST_STEPS);
        let start = centre.saturating_sub(steps / 2).min(self.steps().checked_sub(steps + 1)? + 1);
        Some(self.calls_of(start..start + steps))
    }
}

pub fn left(axis: &Axis, column: f64) -> String {
    format!("left:{:.3}%", column / axis.columns() as f64 * 100.0)
}

#[cfg(test)]
mod tests {
    use ctxscope_core::Basis;

    use super::*;

    fn points(calls: usize) -> Vec<Point> {
        (0..calls)
            .map(|call| Point(call / 3 + 1, (call * 37 % 1000) as i64, Basis::Billed, [0; 9], 0, None))
            .collect()
    }

    #[test]
    fn every_call_is_in_the_column_that_claims_it() {
        for calls in [1, 7, 400, 401, 1234] {
            let axis = Axis::new(&points(calls), false, None);
            for call in 0..calls {
                assert!(axis.steps_in(axis.column_of(call).unwrap()).contains(&call));
            }
        }
    }

    #[test]
    fn a_turn_is_its_last_call_and_zoom_stays_in_range() {
        let axis = Axis::new(&points(31), true, None);
        assert_eq!((axis.steps(), axis.call_of(0), axis.call_of(10)), (11, 2, 30));
        assert_eq!(axis.zoom(10, 5), Some(18..31));
        assert_eq!(axis.zoom(0, 11), None);
    }
}
