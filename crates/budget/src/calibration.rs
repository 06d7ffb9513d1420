//! Corrects our counts by what the provider billed for earlier calls.

use std::sync::LazyLock;

use ctxscope_core::numbers::thousands;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

const SAMPLES: usize = 4;
/// A bill outside this range of our count belongs to another call, or to several.
const PLAUSIBLE: std::ops::RangeInclusive<f64> = 0.5..=1.6;
const LEAST_MARGIN: f64 = 0.005;
/// For a model whose error has not been measured.
const UNMEASURED_MARGIN: f64 = 0.1;
/// What a refusal without figures leaves of the request's size.
const BACK_OFF: f64 = 0.8;

/// Part of a window's saved state.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Calibration {
    model: String,
    /// Our count and the bill, the latest last.
    samples: Vec<(i64, i64)>,
    /// The most, by our count, that the provider is known to take.
    ceiling: Option<i64>,
    /// What bills suggest adding for each file whose size a request does not show.
    #[serde(rename = "unsized")]
    pub unsized_tokens: i32,
}

/// What `observe` made of a call's usage.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Observation {
    pub accepted: bool,
    /// Why the usage was ignored.
    pub reason: Option<String>,
    /// The whole input, cache reads and writes included.
    pub billed_tokens: Option<i64>,
    /// What our counts are multiplied by from now on.
    pub scale: f64,
}

static TOO_LONG: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        r"(?i)(prompt|input) is too long|prompt_too_long|context.length|context.window|context limit|context size|input token count.*exceeds",
        r"\d[\d,]{3,}",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

/// For a provider's refusal of a prompt as too long: the share of it that would have been taken.
pub fn share_that_fits(message: &str) -> Option<f64> {
    let [refusal, number] = &*TOO_LONG;
    let rest = &message[refusal.find(message)?.start()..];
    let mut sizes =
        number.find_iter(rest).filter_map(|found| found.as_str().replace(',', "").parse::<f64>().ok());
    let share = sizes.next().zip(sizes.next()).map(|(a, b)| a.min(b) / a.max(b));
    // Other numbers, such as a reply's limit, can stand first.
    Some(share.filter(|share| (0.25..1.0).contains(share)).map_or(BACK_OFF, |share| share * 0.97))
}

impl Calibration {
    fn samples(&self, model: &str) -> &[(i64, i64)] {
        if self.model == model { &self.samples } else { &[] }
    }

    pub fn scale(&self, model: &str) -> f64 {
        let sums = self
            .samples(model)
            .iter()
            .fold((0.0, 0.0), |sums, &(counted, billed)| (sums.0 + counted as f64, sums.1 + billed as f64));
        if sums.0 > 0.0 && sums.1 > 0.0 { sums.1 / sums.0 } else { 1.0 }
    }

    /// The share of a budget to leave unused. It starts from the family's error at p90, and each bill takes over
    /// half of it.
    pub fn margin(&self, model: &str, p90: Option<f64>) -> f64 {
        let (samples, scale) = (self.samples(model), self.scale(model));
        let errors =
            samples.iter().map(|&(counted, billed)| (billed as f64 / counted as f64 / scale - 1.0).abs());
        let prior = p90.unwrap_or(UNMEASURED_MARGIN) / f64::from(1 << samples.len().min(SAMPLES));
        errors.fold(prior, f64::max).max(LEAST_MARGIN)
    }

    pub fn ceiling(&self, model: &str) -> Option<i64> {
        self.ceiling.filter(|_| self.model == model)
    }

    fn switch_to(&mut self, model: &str) {
        if self.model != model {
            *self = Self { model: model.to_owned(), ..Self::default() };
        }
    }

    /// `billed` is the input of one call, or the reason why there is no such figure.
    pub fn observe(
        &mut self,
        model: &str,
        (counted, unsized_blocks): (i64, u32),
        billed: Result<i64, String>,
    ) -> Observation {
        let expected = counted as f64 * self.scale(model);
        let reason = match billed {
            // The difference is put down to the files, and so goes when they do.
            Ok(billed) if unsized_blocks > 0 => {
                self.switch_to(model);
                let each = (billed as f64 - expected) / self.scale(model) / f64::from(unsized_blocks);
                self.unsized_tokens = self.unsized_tokens.saturating_add(each as i32).max(1);
                None
            }
            Ok(billed) if PLAUSIBLE.contains(&(billed as f64 / counted as f64)) => {
                self.switch_to(model);
                self.samples.push((counted, billed));
                self.samples.drain(..self.samples.len().saturating_sub(SAMPLES));
                None
            }
            Ok(billed) => Some(format!(
                "{} input tokens are implausible for a request of about {}. Pass the usage of this one call, not a sum over steps.",
                thousands(billed),
                thousands(expected as i64)
            )),
            Err(ref reason) => Some(reason.clone()),
        };
        Observation {
            accepted: reason.is_none(),
            reason,
            billed_tokens: billed.ok(),
            scale: self.scale(model),
        }
    }

    /// Returns whether `message` is a provider's refusal of a request, counted as `counted`, for being too long.
    pub fn refused(&mut self, model: &str, counted: i64, message: &str) -> bool {
        let Some(share) = share_that_fits(message) else { return false };
        self.switch_to(model);
        self.ceiling = Some((counted as f64 * share) as i64);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_providers_refusal_gives_its_gap() {
        for message in [
            "400 prompt is too long: 250000 tokens > 200000 maximum",
            "This model's maximum context length is 128000 tokens. However, your messages resulted in 160,000 tokens.",
            "The input token count (1310720) exceeds the maximum number of tokens allowed (1048576).",
        ] {
            assert_eq!(share_that_fits(message), Some(0.8 * 0.97), "{message}");
        }
        assert_eq!(share_that_fits("Your input exceeds the context window of this model."), Some(BACK_OFF));
        assert_eq!(share_that_fits("429 Rate limit of 30000 input tokens reached"), None);
    }
}
