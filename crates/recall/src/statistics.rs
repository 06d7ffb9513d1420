//! Rates, with their intervals.

use serde::{Deserialize, Serialize};

use crate::plan::Axis;
use crate::run::{Answered, Run};
use crate::score::Outcome;

const Z_95: f64 = 1.959_964;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    /// Of hits, other values, invented ones, abstentions, no answer, and not run.
    pub outcomes: [usize; Outcome::ALL.len()],
    /// Those that were run.
    pub trials: usize,
    /// The share of hits, and its 95% Wilson interval; null without trials.
    pub rate: Option<(f64, f64, f64)>,
    /// The mean.
    pub prompt_tokens: Option<u64>,
}

/// A condition's results so far.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Point {
    pub condition: usize,
    #[serde(flatten)]
    pub tally: Tally,
}

/// A policy's results over all facts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PolicyRecall {
    pub name: String,
    pub tally: Tally,
}

fn wilson(hits: usize, trials: usize) -> (f64, f64, f64) {
    let (rate, weight) = (hits as f64 / trials as f64, Z_95 * Z_95 / trials as f64);
    let centre = (rate + weight / 2.0) / (1.0 + weight);
    let reach = (weight * (rate * (1.0 - rate) + weight / 4.0)).sqrt() / (1.0 + weight);
    (rate, (centre - reach).clamp(0.0, rate), (centre + reach).clamp(rate, 1.0))
}

impl Tally {
    /// Such as "44–100%"; empty without trials.
    pub fn interval(&self) -> String {
        self.rate.map(|(_, low, high)| format!("{:.0}–{:.0}%", low * 100.0, high * 100.0)).unwrap_or_default()
    }

    pub fn of<'a>(results: impl Iterator<Item = &'a Answered>) -> Self {
        let (mut outcomes, mut sizes) = ([0; Outcome::ALL.len()], Vec::new());
        for result in results {
            outcomes[result.outcome as usize] += 1;
            sizes.extend(result.prompt_tokens);
        }
        let trials = outcomes.iter().sum::<usize>() - outcomes[Outcome::NotRun as usize];
        let rate = (trials > 0).then(|| wilson(outcomes[Outcome::Hit as usize], trials));
        Self {
            outcomes,
            trials,
            rate,
            prompt_tokens: sizes.iter().sum::<u64>().checked_div(sizes.len() as u64),
        }
    }
}

impl Run {
    /// One for each condition.
    pub fn points(&self) -> Vec<Point> {
        let mut results = vec![Vec::new(); self.conditions.len()];
        self.results.iter().for_each(|result| results[result.condition].push(result));
        results
            .into_iter()
            .enumerate()
            .map(|(condition, results)| Point { condition, tally: Tally::of(results.into_iter()) })
            .collect()
    }

    pub fn by_policy(&self) -> Vec<PolicyRecall> {
        let mut names: Vec<&String> = self
            .conditions
            .iter()
            .filter(|condition| self.axis == Axis::Policy && condition.x.is_some())
            .map(|condition| &condition.label)
            .collect();
        names.dedup();
        let results = |name: &'_ String| {
            self.results
                .iter()
                .filter(|result| self.conditions[result.condition].label == *name)
                .collect::<Vec<_>>()
        };
        names
            .into_iter()
            .map(|name| PolicyRecall { name: name.clone(), tally: Tally::of(results(name).into_iter()) })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The interval holds the rates that a score test does not reject.
    #[test]
    fn the_interval_ends_where_the_score_test_turns() {
        for (hits, trials) in [(0, 6), (5, 6), (6, 6), (27, 32), (6, 32)] {
            let (rate, low, high) = wilson(hits, trials);
            let is_accepted = |p: &f64| (rate - p).abs() <= Z_95 * (p * (1.0 - p) / trials as f64).sqrt();
            let accepted: Vec<f64> =
                (0..=10_000).map(|step| f64::from(step) / 1e4).filter(is_accepted).collect();
            assert!((accepted[0] - low).abs() < 2e-4 && (accepted[accepted.len() - 1] - high).abs() < 2e-4);
        }
    }
}
