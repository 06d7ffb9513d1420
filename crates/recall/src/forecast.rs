//! What a run will take.

use ctxscope_core::numbers::{dollars, plural, thousands};

use crate::run::{Answered, Run};

pub enum Forecast {
    /// From a timed pass.
    Local { lanes: usize, seconds: f64 },
    /// The costs are for short answers, and for the longest allowed.
    Endpoint { lanes: usize, calls: usize, input_tokens: usize, cost_usd: Option<(f64, f64)> },
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..90.0 => format!("{:.0} s", seconds.max(1.0)),
        ..5_400.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3_600.0),
    }
}

impl Forecast {
    /// How many questions can be under way at once.
    pub fn lanes(&self) -> usize {
        let (Self::Local { lanes, .. } | Self::Endpoint { lanes, .. }) = self;
        *lanes
    }

    pub fn text(&self, device: &str) -> String {
        match *self {
            Self::Local { lanes, seconds } => {
                let workers = if lanes > 1 { format!(", with {lanes} workers") } else { String::new() };
                format!(
                    "This will take about {} on {device}{workers}, going by a timed pass.",
                    duration(seconds)
                )
            }
            Self::Endpoint { calls, input_tokens, cost_usd, .. } => {
                let cost = match cost_usd {
                    Some((likely, most)) => format!(
                        "That is about {} at list prices, and up to {} if every answer runs to its limit.",
                        dollars(likely, false),
                        dollars(most, false)
                    ),
                    None => "This model has no known price.".into(),
                };
                let (calls, tokens) = (plural(calls, "call"), thousands(input_tokens as i64));
                format!("This sends {calls}, with about {tokens} input tokens, to the {device}. {cost}")
            }
        }
    }

    /// Such as "6 of 40 trials, about 2 min left". The run had `earlier` results when this was forecast.
    pub fn status(&self, run: &Run, earlier: usize) -> String {
        let seconds = self.seconds_left(&run.results[earlier..], run.planned - earlier);
        let left = if seconds > 0.0 { format!(", about {} left", duration(seconds)) } else { String::new() };
        format!("{} of {} trials{left}", run.results.len(), run.planned)
    }

    /// The seconds to go, once `done` of the `planned` trials are answered. The forecast gives way to their pace.
    fn seconds_left(&self, done: &[Answered], planned: usize) -> f64 {
        let share_done = done.len() as f64 / planned.max(1) as f64;
        let spent = done.iter().map(|result| result.seconds).sum::<f64>() / self.lanes() as f64;
        let by_pace = if done.is_empty() { 0.0 } else { spent / share_done };
        let whole = match *self {
            Self::Local { seconds, .. } => {
                let trust = (3.0 * share_done).min(1.0);
                trust * by_pace + (1.0 - trust) * seconds
            }
            Self::Endpoint { .. } => by_pace,
        };
        whole * (1.0 - share_done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forecast_gives_way_to_the_pace() {
        let mut run = Run::parse(include_str!("../../../tests/saved/recall-v1.json")).unwrap();
        run.planned = 15;
        for result in &mut run.results {
            result.seconds = 4.0;
        }
        let forecast = Forecast::Local { lanes: 2, seconds: 600.0 };
        assert_eq!(forecast.status(&run, 5), "5 of 15 trials, about 10 min left");
        assert_eq!(forecast.status(&run, 0), "5 of 15 trials, about 20 s left");
    }
}
