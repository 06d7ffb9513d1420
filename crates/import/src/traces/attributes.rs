//! A span's attributes, whose dotted keys stand for lists and objects.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::dialect::frameworks::items;

/// One object, from OTLP's or Jaeger's list of keys and values, or from an SDK's own object.
pub fn flat(attributes: &Value) -> Value {
    let pair = |entry: &Value| Some((entry["key"].as_str()?.to_owned(), plain(&entry["value"])));
    if attributes.is_object() {
        attributes.clone()
    } else {
        items(attributes).iter().filter_map(pair).collect()
    }
}

/// OTLP names each value's type.
fn plain(value: &Value) -> Value {
    match value.as_object().and_then(|typed| typed.iter().next()) {
        Some((kind, list)) if kind == "arrayValue" => items(&list["values"]).iter().map(plain).collect(),
        Some((kind, list)) if kind == "kvlistValue" => flat(&list["values"]),
        Some((_, inner)) => inner.clone(),
        None => value.clone(),
    }
}

/// The objects that the keys `prefix.N.key` make, in order.
pub fn indexed(attributes: &Value, prefix: &str) -> Vec<Value> {
    let mut objects: BTreeMap<usize, Map<String, Value>> = BTreeMap::new();
    for (key, value) in attributes.as_object().into_iter().flatten() {
        let place = || {
            let (index, rest) = key.strip_prefix(prefix)?.strip_prefix('.')?.split_once('.')?;
            Some((index.parse().ok()?, rest))
        };
        if let Some((index, rest)) = place() {
            objects.entry(index).or_default().insert(rest.into(), value.clone());
        }
    }
    objects.into_values().map(Value::Object).collect()
}
