//! Dated list prices and context windows by model. `cargo xtask data` regenerates the table.

use std::sync::LazyLock;

use serde::Deserialize;
use ts_rs::TS;

use crate::usage::Usage;

/// US dollars per million tokens. A cache rate that is left out is the input rate.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[ts(optional_fields)]
pub struct OwnPrices {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    pub long_cache_write: Option<f64>,
    /// The context window, in tokens.
    pub window: Option<u64>,
}

#[derive(Deserialize)]
pub struct Model {
    /// In lower case, with dashes for dots.
    ids: Vec<String>,
    pub window: Option<u64>,
    /// Oldest first.
    prices: Vec<Prices>,
}

/// US dollars per million tokens.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Prices {
    /// The first day on which they held.
    #[serde(default)]
    from: String,
    /// The hours of each day in which they hold, in UTC, as `HH:MM`.
    hours: Option<(String, String)>,
    input: Rate,
    output: Rate,
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
    long_cache_write: Option<Rate>,
}

/// Pairs of a prompt size and the price of every token of a request whose prompt is larger than that.
#[derive(Deserialize)]
struct Rate(Vec<(u64, f64)>);

#[derive(Deserialize)]
struct Table {
    date: String,
    models: Vec<Model>,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| serde_json::from_str(include_str!("../data/models.json")).expect("the table is valid"));

pub fn find(id: &str) -> Option<&'static Model> {
    Some(&TABLE.models[position(&TABLE.models, id)?])
}

/// A dated snapshot with a price of its own wins over its alias.
pub(crate) fn position(models: &[Model], id: &str) -> Option<usize> {
    let named = |name: String| models.iter().position(|model| model.ids.contains(&name));
    named(spelling(id)).or_else(|| named(base_name(id)))
}

/// A base name and its starts on version boundaries, longest first: `gpt-5-mini`, `gpt-5`, `gpt`.
pub fn starts(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.rsplit_once('-')?.0))
}

/// Lower case, with dashes for dots, and without the decoration that gateways add.
pub fn spelling(id: &str) -> String {
    let id = id.to_lowercase();
    let id = id.rsplit('/').next().unwrap_or_default();
    let id = id.rsplit("anthropic.").next().unwrap_or_default();
    let id = id.split(['[', ':']).next().unwrap_or_default();
    id.replace(['.', '@'], "-")
}

/// The model's name without a snapshot date: `us.anthropic.claude-opus-4-5-20251101-v1:0` is `claude-opus-4-5`.
pub fn base_name(id: &str) -> String {
    let id = spelling(id);
    let id = ["-latest", "-v1", "-v2"].iter().fold(id.as_str(), |id, suffix| id.trim_end_matches(suffix));
    let mut parts: Vec<&str> = id.split('-').collect();
    let is_date = |part: &&str| matches!(part.len(), 4 | 8) && part.bytes().all(|byte| byte.is_ascii_digit());
    if let Some(date) = parts.iter().position(is_date) {
        parts.truncate(date.max(1));
    }
    parts.join("-")
}

impl Model {
    pub(crate) fn own(id: &str, own: &OwnPrices) -> Self {
        let flat = |price| Rate(vec![(0, price)]);
        let prices = Prices {
            from: String::new(),
            hours: None,
            input: flat(own.input),
            output: flat(own.output),
            cache_read: own.cache_read.map(flat),
            cache_write: own.cache_write.map(flat),
            long_cache_write: own.long_cache_write.map(flat),
        };
        Self {
            ids: vec![spelling(id)],
            window: own.window.or_else(|| find(id)?.window),
            prices: vec![prices],
        }
    }

    /// The list price of a call made at `time` (RFC 3339, in UTC); without one, at noon on the table's own date.
    pub fn cost_usd(&self, usage: &Usage, time: Option<&str>) -> Option<f64> {
        let day = time.unwrap_or(&TABLE.date);
        let clock = day.get(11..16).unwrap_or("12:00");
        let holds = |prices: &&Prices| {
            // Comparing an empty string is many times slower than testing for one, with glibc on AVX-512.
            (prices.from.is_empty() || prices.from.as_str() <= day)
                && prices
                    .hours
                    .as_ref()
                    .is_none_or(|(from, to)| (from.as_str()..to.as_str()).contains(&clock))
        };
        let prices = self.prices.iter().rfind(holds)?;
        let write = prices.cache_write.as_ref().unwrap_or(&prices.input);
        let long_writes = usage.long_cache_write_tokens.min(usage.cache_write_tokens);
        let charges = [
            (usage.uncached_tokens(), &prices.input),
            (usage.cache_read_tokens, prices.cache_read.as_ref().unwrap_or(&prices.input)),
            (usage.cache_write_tokens - long_writes, write),
            (long_writes, prices.long_cache_write.as_ref().unwrap_or(write)),
            (usage.output_tokens, &prices.output),
        ];
        Some(
            charges.iter().map(|(tokens, rate)| *tokens as f64 * rate.at(usage.input_tokens)).sum::<f64>()
                / 1e6,
        )
    }
}

impl Rate {
    fn at(&self, prompt_tokens: u64) -> f64 {
        self.0.iter().rfind(|(above, _)| prompt_tokens > *above).unwrap_or(&self.0[0]).1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(id: &str, usage: Usage, time: &str) -> f64 {
        (find(id).unwrap().cost_usd(&usage, Some(time)).unwrap() * 1e6).round() / 1e6
    }

    fn input(input_tokens: u64) -> Usage {
        Usage { input_tokens, ..Usage::default() }
    }

    #[test]
    fn gateway_spellings_name_the_same_model() {
        for id in [
            "us.anthropic.claude-opus-4-5-20251101-v1:0",
            "anthropic/claude-opus-4.5",
            "claude-opus-4-5@20251101",
            "claude-opus-4-5[1m]",
        ] {
            assert_eq!(base_name(id), "claude-opus-4-5");
        }
        assert_eq!(base_name("gpt-4.1-mini-2025-04-14"), "gpt-4-1-mini");
    }

    #[test]
    fn a_longer_version_is_another_model() {
        assert_eq!(cost("claude-opus-5", input(1_000_000), "2027-01-01"), 5.0);
        assert_eq!(cost("claude-opus-5-6", input(1_000_000), "2027-01-01"), 4.0);
        assert!(find("claude-opus-5-9").is_none());
    }

    #[test]
    fn tiers_are_cliffs_and_prices_are_dated() {
        assert_eq!(cost("claude-opus-4-6", input(200_000), "2026-03-01T10:00:00Z"), 1.0);
        assert_eq!(cost("claude-opus-4-6", input(200_001), "2026-03-01T10:00:00Z"), 2.00001);
        assert_eq!(cost("claude-opus-4-6", input(200_001), "2026-03-13T10:00:00Z"), 1.000005);
    }

    #[test]
    fn reads_and_both_kinds_of_write_have_their_own_rates() {
        let usage = Usage {
            input_tokens: 100_000,
            cache_read_tokens: 60_000,
            cache_write_tokens: 30_000,
            long_cache_write_tokens: 10_000,
            output_tokens: 1_000,
            reasoning_tokens: None,
        };
        // 10k at $1, 60k at $0.10, 20k at $1.25, 10k at $2 and 1k at $5.
        assert_eq!(cost("claude-haiku-4-5-20251001", usage, "2026-06-01"), 0.066);
    }
}
