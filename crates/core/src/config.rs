//! What users can override: prices, windows and cache rules.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Map, Value};
use ts_rs::TS;

use crate::cache::Rules;
use crate::catalog::{self, Model};
use crate::{Error, ErrorCode, Result};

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

#[derive(Default)]
pub struct Config {
    models: Vec<Model>,
    cache: Map<String, Value>,
    /// Every call asks for its model several times.
    found: RefCell<FxHashMap<String, Found>>,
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
        Ok(Self { models: models.collect(), cache, ..Self::default() })
    }

    pub fn model(&self, id: &str) -> Option<&Model> {
        let mut found = self.found.borrow_mut();
        if !found.contains_key(id) {
            found.insert(id.to_owned(), (catalog::position(&self.models, id), catalog::find(id)));
        }
        let (own, listed) = found[id];
        own.map(|own| &self.models[own]).or(listed)
    }

    pub(crate) fn rules(&self, model: Option<&str>) -> Rules {
        Rules::resolve(model, &self.cache).expect("the changes were checked when they were parsed")
    }
}
