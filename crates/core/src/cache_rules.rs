//! How each provider's cache behaves. The rules are in `data/caches.json`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

use crate::catalog;

/// The part of a request that a change is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Tier {
    Model,
    Tools,
    System,
    Settings,
    Messages,
}

/// Assumed for a model that no provider claims.
const SELF_HOSTED: &str = "vllm";

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Rules {
    pub name: String,
    pub entries: Entries,
    /// What counts as one step when a breakpoint looks back, and how many it checks, its own included.
    pub positions: Positions,
    pub look_back: usize,
    pub max_breakpoints: Option<usize>,
    /// The provider sets a breakpoint of its own unless told not to.
    pub implicit: bool,
    /// The shortest prefix that is cached, in tokens.
    pub minimum: i64,
    /// By the start of a model's name.
    minimums: BTreeMap<String, i64>,
    /// Reads are rounded down to a multiple of this.
    pub step: i64,
    /// Entries end at regular intervals that we cannot place, so a read may fall short by this much.
    pub interval: i64,
    /// Lifetimes in seconds; None where there is none, or it is not published.
    pub ttl: Option<f64>,
    pub long_ttl: Option<f64>,
    pub in_memory_ttl: Option<f64>,
    /// The system prompt is rendered before the tools.
    pub system_first: bool,
    /// Even an unchanged prompt may miss.
    pub best_effort: bool,
    /// Only the latest request is kept.
    pub last_only: bool,
    pub settings: Vec<Setting>,
    /// The provider's own tools that are rendered after the caller's, and so leave those cached.
    pub setting_tools: Vec<String>,
}

/// Where a cache's entries end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Entries {
    Breakpoints,
    /// Anywhere: a request reads as much as it shares with an earlier one.
    #[default]
    Prefixes,
    /// At the ends of requests, and where two requests were seen to part.
    Units,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Positions {
    #[default]
    Blocks,
    /// Blocks, but consecutive tool calls are one, and so are consecutive results.
    Runs,
    /// The ends of user messages and of runs of tool results.
    TurnEnds,
}

/// A request option whose change invalidates part of the cache.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    pub path: String,
    /// Naming the default is no change.
    #[serde(default)]
    pub default: Value,
    /// This tier and those after it.
    pub loses: Tier,
}

static TABLE: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../data/caches.json")).expect("the table is valid"));

fn caches() -> impl Iterator<Item = &'static Value> {
    TABLE["caches"].as_array().into_iter().flatten()
}

/// `changes` on top of the cache that they are `like`.
fn inherited(changes: &Map<String, Value>) -> Result<Map<String, Value>, String> {
    let Some(like) = changes.get("like") else { return Ok(changes.clone()) };
    let base = caches().find(|cache| cache["name"] == *like).and_then(Value::as_object).ok_or_else(|| {
        let names: Vec<&str> = caches().filter_map(|cache| cache["name"].as_str()).collect();
        format!("there is no cache named {like}; there are {}", names.join(", "))
    })?;
    let mut fields = inherited(base)?;
    fields.extend(changes.clone());
    Ok(fields)
}

impl Rules {
    pub fn resolve(model: Option<&str>, changes: &Map<String, Value>) -> Result<Self, String> {
        let name = catalog::base_name(model.unwrap_or_default().trim_start_matches("ft:"));
        let claims = |start: &str| {
            caches()
                .find(|cache| cache["models"].as_array().is_some_and(|models| models.contains(&start.into())))
        };
        let usual = match catalog::starts(&name).find_map(claims) {
            _ if model.is_some_and(|model| model.contains("anthropic.claude")) => "bedrock",
            Some(cache) if !name.starts_with("gpt-oss") => cache["name"].as_str().unwrap_or_default(),
            _ => SELF_HOSTED,
        };
        let mut own = changes.clone();
        own.entry("like").or_insert(usual.into());
        let mut fields = inherited(&own)?;
        fields.retain(|key, _| key != "like" && key != "models");
        let mut rules = Self::deserialize(&fields).map_err(|error| error.to_string())?;
        if let Some(&minimum) = catalog::starts(&name)
            .find_map(|start| rules.minimums.get(start))
            .filter(|_| !changes.contains_key("minimum"))
        {
            rules.minimum = minimum;
        }
        rules.step = rules.step.max(1);
        Ok(rules)
    }

    pub fn has_breakpoints(&self) -> bool {
        self.entries == Entries::Breakpoints
    }

    /// Whether nothing is cached unless the request asks for it.
    pub fn needs_markers(&self) -> bool {
        self.entries == Entries::Breakpoints && !self.implicit
    }

    pub fn lifetime(&self, long: bool) -> Option<f64> {
        self.long_ttl.filter(|_| long).or(self.ttl)
    }

    /// A shortfall of up to this many tokens is how the cache works, and no loss.
    pub fn slack(&self) -> i64 {
        if self.entries == Entries::Breakpoints {
            32
        } else {
            (8 * self.step).max(self.interval + self.step).max(128)
        }
    }

    /// A tier's place in the prompt. A response schema is rendered with the tools.
    pub fn order(&self, tier: Tier) -> u8 {
        match tier {
            Tier::Model => 0,
            Tier::System if self.system_first => 1,
            Tier::Tools => 2,
            Tier::Settings => 3,
            Tier::System => 4,
            Tier::Messages => 5,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_model_meets_its_providers_cache() {
        for (model, name, minimum) in [
            ("claude-opus-4-7", "anthropic", 2048),
            ("claude-sonnet-5", "anthropic", 1024),
            ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "bedrock", 4096),
            ("gpt-5.4-mini", "openai", 1024),
            ("gpt-5.5", "openai-5.5", 1024),
            ("gpt-6.2-sol", "openai-5.6", 1024),
            ("gemini-2.5-flash", "gemini", 2048),
            ("deepseek-v4-pro", "deepseek", 0),
            ("openai/gpt-oss-20b", "vllm", 0),
        ] {
            let rules = Rules::resolve(Some(model), &Map::new()).unwrap();
            assert_eq!((&*rules.name, rules.minimum), (name, minimum), "{model}");
        }
    }
}
