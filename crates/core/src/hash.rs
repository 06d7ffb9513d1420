//! Hashes for fingerprints and prefixes. They are never stored, so they may differ between builds.

use std::hash::{DefaultHasher, Hash, Hasher};

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
