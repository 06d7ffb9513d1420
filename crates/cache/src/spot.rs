//! Narrows a difference between two blocks down to a JSON path and a character.

use ctxscope_import::{Level, child_path};
use serde_json::Value;

use crate::change_kind::ChangeKind;
use crate::volatile;

/// Fields that ask for caching are not themselves cached.
const MARKER_KEYS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];

#[derive(Default)]
pub struct Spot {
    pub path: String,
    /// In the string at `path`, in UTF-16 code units, as JavaScript counts.
    pub offset: Option<usize>,
    /// Where the difference has a nature of its own.
    pub kind: Option<ChangeKind>,
    /// How much of that string comes before it, from 0 to 1.
    pub share_before: f64,
    /// And roughly how much comes after it and is in the new string too.
    pub share_after: f64,
}

/// Blocks with equal content differ in something beside it, such as an ID, so the search widens level by level.
pub fn find(before: &[Level], after: &[Level]) -> Option<Spot> {
    let (inner, new_inner) = before.first().zip(after.first())?;
    let reordered = || {
        Some(Spot {
            path: order_differs(&inner.value, &new_inner.value, &new_inner.path)?,
            kind: Some(ChangeKind::KeyOrder),
            ..Spot::default()
        })
    };
    let mut changed =
        before.iter().zip(after).map(|(old, new)| value_differs(&old.value, &new.value, &new.path));
    changed.next().flatten().or_else(reordered).or_else(|| changed.flatten().next())
}

/// The first byte in which two texts differ.
pub fn first_difference(before: &str, after: &str) -> usize {
    after.floor_char_boundary(before.bytes().zip(after.bytes()).take_while(|(old, new)| old == new).count())
}

fn value_differs(before: &Value, after: &Value, path: &str) -> Option<Spot> {
    let here = |path: &str| Some(Spot { path: path.to_owned(), ..Spot::default() });
    let member = |old: Option<&Value>, new: Option<&Value>, path: String| match old.zip(new) {
        Some((old, new)) => value_differs(old, new, &path),
        None => here(&path),
    };
    match (before, after) {
        _ if before == after => None,
        (Value::String(old), Value::String(new)) => Some(in_text(old, new, path)),
        (Value::Array(old), Value::Array(new)) => (0..old.len().max(new.len()))
            .find_map(|index| member(old.get(index), new.get(index), format!("{path}[{index}]"))),
        (Value::Object(old), Value::Object(new)) => {
            let mut keys = new
                .keys()
                .chain(old.keys().filter(|key| !new.contains_key(*key)))
                .filter(|key| !MARKER_KEYS.contains(&key.as_str()));
            keys.find_map(|key| member(old.get(key), new.get(key), child_path(path, key)))
        }
        _ => here(path),
    }
}

/// The innermost object whose keys are in another order, in values that are otherwise equal.
fn order_differs(before: &Value, after: &Value, path: &str) -> Option<String> {
    match (before, after) {
        (Value::Array(old), Value::Array(new)) => old
            .iter()
            .zip(new)
            .enumerate()
            .find_map(|(index, (old, new))| order_differs(old, new, &format!("{path}[{index}]"))),
        (Value::Object(old), Value::Object(new)) => {
            let inside = new
                .iter()
                .find_map(|(key, value)| order_differs(old.get(key)?, value, &child_path(path, key)));
            let is_hashed = |key: &&String| !MARKER_KEYS.contains(&key.as_str());
            inside.or_else(|| {
                old.keys().filter(is_hashed).ne(new.keys().filter(is_hashed)).then(|| path.to_owned())
            })
        }
        _ => None,
    }
}

fn in_text(before: &str, after: &str, path: &str) -> Spot {
    let at = first_difference(before, after);
    let as_json = |text: &str| serde_json::from_str::<Value>(text).ok();
    let is_ink = |c: &char| !c.is_whitespace();
    let kind = if before[at..].chars().filter(is_ink).eq(after[at..].chars().filter(is_ink)) {
        Some(ChangeKind::Whitespace)
    } else if as_json(before).is_some_and(|old| Some(old) == as_json(after)) {
        Some(ChangeKind::KeyOrder)
    } else {
        volatile::change_at(before, after, at)
    };
    Spot {
        path: path.to_owned(),
        offset: Some(after[..at].encode_utf16().count()),
        kind,
        share_before: at as f64 / before.len().max(1) as f64,
        share_after: recurring_bytes(&before[at..], &after[at..]) as f64 / before.len().max(1) as f64,
    }
}

/// Judged by a few samples, which is enough to tell a template with a blank filled in from another text.
fn recurring_bytes(before: &str, after: &str) -> usize {
    const SAMPLES: usize = 16;
    const SAMPLE_BYTES: usize = 128;
    let stride = before.len() / SAMPLES;
    let recurs = |sample: &usize| {
        let start = before.floor_char_boundary(sample * stride + stride / 2);
        after.contains(&before[start..before.ceil_char_boundary(start + SAMPLE_BYTES)])
    };
    (0..SAMPLES).filter(recurs).count() * stride
}
