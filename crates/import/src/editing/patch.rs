//! Changes to a JSON value that name only what differs, so that all else passes through untouched.

use ctxscope_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::dialect::history_field::History;
use crate::json::{Parsed, Raw};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Patch {
    Value(Value),
    /// A copy of an object with these fields changed; None removes one.
    Fields(Vec<(String, Option<Patch>)>),
    /// A new list from an old one. A value that is no list counts as a list of one.
    Items(Vec<Item>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Item {
    Kept(usize),
    Changed(usize, Patch),
    New { value: Value },
}

impl Item {
    pub fn of(index: usize, patch: Option<Patch>) -> Self {
        patch.map_or(Self::Kept(index), |patch| Self::Changed(index, patch))
    }
}

impl Patch {
    pub fn field(key: &str, patch: Self) -> Self {
        Self::Fields(vec![(key.to_owned(), Some(patch))])
    }

    /// None if the items are the `len` old ones as they were.
    pub fn list(items: Vec<Item>, len: usize) -> Option<Self> {
        let is_same =
            items.len() == len && items.iter().enumerate().all(|(index, item)| *item == Item::Kept(index));
        (!is_same).then_some(Self::Items(items))
    }

    /// Adds a change at a path of keys.
    pub fn set(&mut self, path: &[&str], patch: Self) {
        let (Some((key, rest)), Self::Fields(fields)) = (path.split_first(), &mut *self) else {
            return *self = patch;
        };
        let index = fields.iter().position(|(known, _)| known == key).unwrap_or_else(|| {
            fields.push(((*key).to_owned(), None));
            fields.len() - 1
        });
        fields[index].1.get_or_insert(Self::Fields(Vec::new())).set(rest, patch);
    }

    /// None if it changes nothing.
    pub fn if_any(self) -> Option<Self> {
        (self != Self::Fields(Vec::new())).then_some(self)
    }

    /// What a patch for a body does to its history, for a caller who gave only that.
    pub fn for_list(self, history: History) -> Result<Option<Self>> {
        match self {
            Self::Fields(mut fields) if fields.iter().all(|(key, _)| key == history.key()) => {
                Ok(fields.pop().and_then(|(_, patch)| patch))
            }
            _ => Err(Error::bad_input(
                "This policy changes more than the messages, so it needs a whole request.",
            )),
        }
    }

    pub fn items_of(&mut self, key: &str) -> Option<&mut Vec<Item>> {
        let Self::Fields(fields) = self else { return None };
        match fields.iter_mut().find(|(known, _)| known == key)? {
            (_, Some(Self::Items(items))) => Some(items),
            _ => None,
        }
    }

    /// What turns `old` into `new`; None if they are equal.
    pub fn between(old: &Value, new: &Value) -> Option<Self> {
        Some(match (old, new) {
            _ if old == new => return None,
            (Value::Object(old), Value::Object(new)) => {
                let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), None));
                let changed = new.iter().filter_map(|(key, value)| {
                    Some((key.clone(), Some(Self::between(old.get(key).unwrap_or(&Value::Null), value)?)))
                });
                Self::Fields(removed.chain(changed).collect())
            }
            _ => Self::Value(new.clone()),
        })
    }

    /// Applies it to JSON text. What it leaves alone keeps its spelling, so that no number is rounded.
    pub fn apply(&self, json: &str) -> Parsed<String> {
        let old = Raw::unchecked(json);
        Ok(match self {
            Self::Value(value) => value.to_string(),
            Self::Fields(changes) => {
                let Entries(entries) = if old.is_object() { old.parse()? } else { Entries(Vec::new()) };
                let added = changes.iter().filter(|(key, _)| entries.iter().all(|(known, _)| known != key));
                let mut fields = Vec::new();
                for (key, value) in entries
                    .iter()
                    .map(|(key, value)| (key, value.json()))
                    .chain(added.map(|(key, _)| (key, "null")))
                {
                    let value = match changes.iter().find(|(changed, _)| changed == key) {
                        Some((_, Some(patch))) => patch.apply(value)?,
                        Some((_, None)) => continue,
                        None => value.to_owned(),
                    };
                    fields.push(format!("{}:{value}", Value::from(&**key)));
                }
                format!("{{{}}}", fields.join(","))
            }
            Self::Items(items) => {
                let old = old.one_or_many()?;
                let at = |index: usize| old.get(index).map_or("null", |item| item.json());
                let item = |item: &Item| match item {
                    Item::Kept(index) => Ok(at(*index).to_owned()),
                    Item::Changed(index, patch) => patch.apply(at(*index)),
                    Item::New { value } => Ok(value.to_string()),
                };
                format!("[{}]", items.iter().map(item).collect::<Parsed<Vec<_>>>()?.join(","))
            }
        })
    }
}

/// An object's fields in their order, unparsed.
pub(super) struct Entries<'a>(pub Vec<(String, Raw<'a>)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct Visitor;
        impl<'de> serde::de::Visitor<'de> for Visitor {
            type Value = Entries<'de>;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<M: serde::de::MapAccess<'de>>(
                self,
                mut map: M,
            ) -> std::result::Result<Self::Value, M::Error> {
                std::iter::from_fn(|| map.next_entry().transpose())
                    .collect::<std::result::Result<_, _>>()
                    .map(Entries)
            }
        }
        deserializer.deserialize_map(Visitor)
    }
}

impl<'a> Entries<'a> {
    pub fn of(value: Raw<'a>) -> Self {
        value.parse().unwrap_or(Self(Vec::new()))
    }

    pub fn get(&self, key: &str) -> Option<Raw<'a>> {
        self.0.iter().find(|(known, value)| known == key && value.json() != "null").map(|&(_, value)| value)
    }
}
