//! Hashes for fingerprints, prefixes and run IDs. A run has one ID in the page and in the CLI, so they are the same
//! on 32-bit and 64-bit machines.

use std::hash::{DefaultHasher, Hash, Hasher};

struct Portable(DefaultHasher);

impl Hasher for Portable {
    fn write(&mut self, bytes: &[u8]) {
        self.0.write(bytes);
    }

    /// Lengths and the tags of enums come through here.
    fn write_usize(&mut self, number: usize) {
        self.write_u32(number as u32);
    }

    fn finish(&self) -> u64 {
        self.0.finish()
    }
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = Portable(DefaultHasher::new());
    value.hash(&mut hasher);
    hasher.finish()
}
