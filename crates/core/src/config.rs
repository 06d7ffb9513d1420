//! What users can override: prices, windows and cache rules.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Map, Value};
use ts_rs::TS;

use crate::cache_rules::Rules;
use crate::catalog::{self, Model, OwnPrices};
use crate::error::{Error, ErrorCode, Result};
use crate::transcript::Call;
use crate::usage::Usage;

/// The contents of a `ctxscope.json`.
#[derive(Debug, Default, Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields, rename = "Config")]
pub struct ConfigFile {
    /// Of this format: 1.
    pub version: Option<u32>,
    /// By model, in place of the built-in prices.
    pub prices: Option<BTreeMap<String, OwnPrices>>,
    /// A cache's name, such as `vllm`; or rules to change, optionally with the name that they are `like`.
    #[ts(optional, type = "string | Record<string, unknown>")]
    pub cache: Option<Value>,
}

#[derive(Default)]
pub struct Config {
    models: Arc<[Model]>,
    cache: Arc<Map<String, Value>>,
    /// Every call asks for its model several times.
    found: Mutex<FxHashMap<String, Found>>,
}

/// Each copy remembers for itself, so that threads do not wait for each other.
impl Clone for Config {
    fn clone(&self) -> Self {
        Self { models: self.models.clone(), cache: self.cache.clone(), found: Mutex::default() }
    }
}

/// A model among the user's own, and in the built-in table.
type Found = (Option<usize>, Option<&'static Model>);

impl Config {
    pub fn parse(json: &str) -> Result<Self> {
        let invalid = |cause: String| {
            Error::new(ErrorCode::BadInput, format!("The configuration is invalid: {cause}.")).at("config")
        };
        let file: ConfigFile = serde_json::from_str(json).map_err(|error| invalid(error.to_string()))?;
        if file.version.is_some_and(|version| version != 1) {
            return Err(invalid("only version 1 is known".into()));
        }
        let cache = match file.cache {
            None => Map::new(),
            Some(Value::Object(changes)) => changes,
            Some(name) => Map::from_iter([("like".into(), name)]),
        };
        Rules::resolve(None, &cache).map_err(invalid)?;
        let models = file.prices.iter().flatten().map(|(id, prices)| Model::own(id, prices));
        Ok(Self { models: models.collect(), cache: cache.into(), ..Self::default() })
    }

    pub fn model(&self, id: &str) -> Option<&Model> {
        let mut found = self.found.lock().expect("no lookup panics");
        if !found.contains_key(id) {
            found.insert(id.to_owned(), (catalog::position(&self.models, id), catalog::find(id)));
        }
        let (own, listed) = found[id];
        own.map(|own| &self.models[own]).or(listed)
    }

    /// What a call would cost with this usage.
    pub fn price(&self, call: &Call, usage: &Usage) -> Option<f64> {
        self.model(call.model.as_deref()?)?.cost_usd(usage, call.time.as_deref())
    }

    pub fn cost_usd(&self, call: &Call) -> Option<f64> {
        self.price(call, &call.bill()?)
    }

    pub fn rules(&self, model: Option<&str>) -> Rules {
        Rules::resolve(model, &self.cache).expect("the changes were checked when they were parsed")
    }
}
