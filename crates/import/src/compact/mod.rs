//! A fast path for JSON without spacing, which is how agents write their logs.
//!
//! A log is mostly strings that are passed over, and serde_json stops at each escape in them. This path does not. It
//! gives the same value as serde_json, or else gives up, so every error is serde_json's.

mod cursor;
mod deserializer;
mod strings;

use serde::Deserialize;

use cursor::Cursor;
pub use deserializer::Verbatim;

pub fn from_str<'a, T: Deserialize<'a>>(json: &'a str) -> serde_json::Result<T> {
    match attempt(json) {
        Some(value) => Ok(value),
        None => serde_json::from_str(json),
    }
}

#[inline(always)]
fn attempt<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    let mut cursor = Cursor::new(json);
    T::deserialize(&mut cursor).ok().filter(|_| cursor.is_at_end())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde::de::IgnoredAny;
    use serde_json::{Value, json};

    use super::*;
    use crate::json::{Raw, Str};

    /// A field of each kind that the importers have.
    #[derive(Debug, Deserialize)]
    #[serde(bound(deserialize = "'de: 'a"))]
    #[expect(dead_code, reason = "it is compared as it is printed")]
    struct Typed<'a> {
        a: Option<Raw<'a>>,
        b: Option<Str<'a>>,
        c: Option<f64>,
        d: Option<bool>,
        e: Option<Vec<Typed<'a>>>,
        #[serde(default)]
        f: Value,
    }

    fn value() -> impl Strategy<Value = Value> {
        let scalar = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            (0..1_000_u64).prop_map(Value::from),
            any::<u64>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            "[a-z \"\\\\\n\u{1}é]{0,50}".prop_map(Value::from),
        ];
        scalar.prop_recursive(4, 24, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec(("[a-g\n]", inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    /// Whether the fast path took the text. If it did, it must agree with serde_json.
    fn agrees<'a, T: Deserialize<'a> + std::fmt::Debug>(json: &'a str) -> bool {
        let Some(fast) = attempt::<T>(json) else { return false };
        let plain = serde_json::from_str::<T>(json).unwrap_or_else(|error| panic!("{json}: {error}"));
        assert_eq!(format!("{fast:?}"), format!("{plain:?}"));
        true
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn compact_json_is_read_as_serde_json_reads_it(value in value(), text in "\\PC{0,40}", number: f64) {
            let json = json!({"a": value, "b": text, "c": number, "d": true, "e": [{}], "f": value, "g": value}).to_string();
            prop_assert!(agrees::<Typed>(&json) && agrees::<Value>(&json) && agrees::<IgnoredAny>(&json));
        }

        #[test]
        fn damage_is_not_overlooked(value in value(), place: prop::sample::Index, cut in 0..3usize, put in r#"[\[\]{},:"\\0\-.e \t]?"#) {
            let mut json = json!({"a": value, "e": [{"f": value}], "g": value}).to_string();
            let start = json.floor_char_boundary(place.index(json.len()));
            json.replace_range(start..json.floor_char_boundary(start + cut), &put);
            let is_taken = [agrees::<Typed>(&json), agrees::<Value>(&json), agrees::<IgnoredAny>(&json)];
            prop_assert!(!is_taken.contains(&true) || serde_json::from_str::<IgnoredAny>(&json).is_ok());
        }
    }

    #[test]
    fn spaced_and_deep_json_is_left_to_serde_json() {
        let deep = format!("{}{}", "[".repeat(100), "]".repeat(100));
        for json in ["{\"a\": 1}", &deep] {
            assert!(attempt::<Value>(json).is_none());
            assert_eq!(from_str::<Value>(json).unwrap(), serde_json::from_str::<Value>(json).unwrap());
        }
    }
}
