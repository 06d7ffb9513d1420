//! Walks a JSON Schema, following its references.

use std::cell::Cell;

use serde_json::Value;

const MAX_DEPTH: usize = 12;
/// References can make a small schema expand exponentially.
const MAX_VISITS: usize = 50_000;

/// One place in a schema, with any `$ref` resolved.
#[derive(Clone, Copy)]
pub struct Schema<'a> {
    own: &'a Value,
    referred: &'a Value,
    document: &'a Document<'a>,
    outer: Option<&'a Schema<'a>>,
    pub depth: usize,
}

pub struct Document<'a> {
    root: &'a Value,
    visits: Cell<usize>,
}

impl<'a> Document<'a> {
    pub fn new(root: &'a Value) -> Self {
        Self { root, visits: Cell::new(0) }
    }

    pub fn root(&'a self) -> Schema<'a> {
        Schema { own: self.root, referred: self.target(self.root), document: self, outer: None, depth: 0 }
    }

    fn target(&self, schema: &Value) -> &'a Value {
        let pointer = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
        pointer.and_then(|pointer| self.root.pointer(pointer)).unwrap_or(&Value::Null)
    }
}

impl<'a> Schema<'a> {
    /// A schema that contains itself is not followed a second time.
    fn inner(&'a self, own: &'a Value) -> Self {
        let visits = self.document.visits.replace(self.document.visits.get() + 1);
        let own = if visits < MAX_VISITS && self.depth < MAX_DEPTH { own } else { &Value::Null };
        let target = self.document.target(own);
        let mut outers = std::iter::successors(Some(self), |schema| schema.outer);
        let is_cycle =
            outers.any(|outer| std::ptr::eq(outer.referred, target) || std::ptr::eq(outer.own, target));
        Self {
            own,
            referred: if is_cycle { &Value::Null } else { target },
            outer: Some(self),
            depth: self.depth + 1,
            ..*self
        }
    }

    pub fn get(&self, key: &str) -> Option<&'a Value> {
        self.own.get(key).or_else(|| self.referred.get(key))
    }

    /// What is written at this place itself, and not behind its reference.
    pub fn own_text(&self, key: &str) -> &'a str {
        self.own[key].as_str().unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> &'a str {
        self.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn list(&self, key: &str) -> &'a [Value] {
        self.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    /// In lower case; Gemini's own schemas use capitals.
    pub fn types(&self) -> Vec<String> {
        let single = self.get("type").and_then(Value::as_str);
        single
            .into_iter()
            .chain(self.list("type").iter().filter_map(Value::as_str))
            .map(str::to_lowercase)
            .collect()
    }

    pub fn items(&'a self) -> Option<Self> {
        self.get("items").map(|items| self.inner(items))
    }

    pub fn alternatives(&'a self) -> Vec<Self> {
        ["anyOf", "oneOf", "allOf"]
            .iter()
            .flat_map(|key| self.list(key))
            .map(|choice| self.inner(choice))
            .collect()
    }

    /// Each with its name and whether it is required.
    pub fn properties(&'a self) -> Vec<(&'a str, bool, Self)> {
        let required: rustc_hash::FxHashSet<&str> =
            self.list("required").iter().filter_map(Value::as_str).collect();
        let fields = self.get("properties").and_then(Value::as_object).into_iter().flatten();
        fields
            .map(|(name, field)| (name.as_str(), required.contains(name.as_str()), self.inner(field)))
            .collect()
    }
}
