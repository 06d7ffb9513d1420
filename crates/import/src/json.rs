//! JSON values that are located but not yet parsed, so that large text is neither copied nor unescaped.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::compact::Verbatim;

pub type Parsed<T = ()> = Result<T, serde_json::Error>;

#[derive(Debug, Clone, Copy)]
pub struct Raw<'a>(&'a str);

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Ok(Self(<&RawValue>::deserialize(deserializer)?.get()))
        } else {
            Ok(Self(Verbatim::deserialize(deserializer)?.0))
        }
    }
}

impl<'a> Raw<'a> {
    /// Without a pass over it: a fault in the text shows when it is parsed.
    pub fn unchecked(json: &'a str) -> Self {
        Self(json.trim())
    }

    pub fn json(self) -> &'a str {
        self.0
    }

    pub fn is_string(self) -> bool {
        self.json().starts_with('"')
    }

    pub fn is_array(self) -> bool {
        self.json().starts_with('[')
    }

    pub fn is_object(self) -> bool {
        self.json().starts_with('{')
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Parsed<T> {
        serde_json::from_str(self.json())
    }

    pub fn text(self) -> Option<Str<'a>> {
        self.is_string().then(|| self.parse().ok()).flatten()
    }

    /// A string's text, or any other value's JSON without spacing.
    pub fn canonical(self) -> String {
        match self.parse() {
            Ok(serde_json::Value::String(text)) => text,
            Ok(other) => other.to_string(),
            Err(_) => self.json().to_owned(),
        }
    }

    /// The start of a string, still escaped: enough to recognise an opening tag without decoding the rest.
    pub fn opening(self) -> &'a str {
        let mut rest = self.json().strip_prefix('"').unwrap_or_default();
        while let Some(after) = rest.strip_prefix("\\n").or_else(|| rest.strip_prefix(' ')) {
            rest = after;
        }
        &rest[..rest.floor_char_boundary(96)]
    }

    /// The elements of an array, or the value alone: several APIs take either.
    pub fn one_or_many(self) -> Parsed<Vec<Raw<'a>>> {
        if self.is_array() { self.parse() } else { Ok(vec![self]) }
    }
}

/// A short string, borrowed unless it has escapes.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Str<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl std::ops::Deref for Str<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The error for valid JSON of the wrong shape.
pub fn wrong_shape() -> serde_json::Error {
    serde::de::Error::custom("wrong shape")
}

/// Whether a string is encoded bytes and not text.
pub fn is_opaque(text: &str) -> bool {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte);
    text.len() > 200
        && (text.bytes().all(is_base64) || (text.starts_with("data:") && text.contains(";base64,")))
}

/// The size of the bytes that a base64 string stands for.
pub fn sealed_bytes(value: Option<Raw>) -> u32 {
    value.map_or(0, |value| (value.json().len().saturating_sub(2) / 4 * 3) as u32)
}

/// An object's own fields; none for any other value.
pub struct Fields<'a> {
    pub json: &'a str,
    fields: rustc_hash::FxHashMap<String, Option<Raw<'a>>>,
}

impl<'a> Fields<'a> {
    pub fn of(json: &'a str) -> Self {
        Self { json, fields: serde_json::from_str(json).unwrap_or_default() }
    }

    /// None for null too.
    pub fn get(&self, key: &str) -> Option<Raw<'a>> {
        *self.fields.get(key)?
    }

    pub fn has(&self, keys: &[&str]) -> bool {
        keys.iter().all(|key| self.get(key).is_some())
    }

    /// Empty unless the field is a string.
    pub fn text(&self, key: &str) -> Str<'a> {
        self.get(key).and_then(Raw::text).unwrap_or_default()
    }
}

/// Where a text lies in memory. A parser gives slices of its input, and this turns them back into offsets.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    start: usize,
    len: usize,
}

impl Extent {
    pub fn of(text: &str) -> Self {
        Self { start: text.as_ptr() as usize, len: text.len() }
    }

    /// None unless `part` is a slice of the text.
    pub fn offset_of(self, part: &str) -> Option<usize> {
        (part.as_ptr() as usize).checked_sub(self.start).filter(|&offset| offset < self.len)
    }

    /// Whether `part`, a slice of the text, has the byte at this offset of the text.
    pub fn covers(self, part: Raw, offset: usize) -> bool {
        self.offset_of(part.json()).is_some_and(|start| (start..start + part.json().len()).contains(&offset))
    }
}
