//! Remembers the counts of short pieces. Text repeats its words, so most pieces never reach a vocabulary.

use std::ops::Range;

const SLOT_BITS: u32 = 16;
/// A slot is 14 bytes of key, a tag byte and the count.
const KEY_BYTES: usize = 14;
/// A longer piece's count might not fit its byte.
const MAX_PIECE: usize = 240;

/// Direct-mapped and fixed in size: a collision replaces the older entry.
pub struct PieceCache(Box<[[u64; 2]; 1 << SLOT_BITS]>);

impl PieceCache {
    pub fn new() -> Self {
        Self(vec![[0; 2]; 1 << SLOT_BITS].try_into().expect("the length is the array's"))
    }

    /// The count of `text[piece]`, which is not empty. `flags`, below 16, is whatever else the count depends on.
    #[inline(always)]
    pub fn get(
        &mut self,
        text: &[u8],
        piece: Range<usize>,
        flags: u8,
        count: impl FnOnce() -> usize,
    ) -> usize {
        let len = piece.len();
        let [low, high] = match text.get(piece.start..).and_then(<[u8]>::first_chunk::<16>) {
            Some(chunk) if len <= KEY_BYTES => halves(u128::from_le_bytes(*chunk) & MASKS[len]),
            _ if len > MAX_PIECE => return count(),
            _ => slow_key(&text[piece]),
        };
        let high = high | (len.min(KEY_BYTES + 1) as u64) << 48 | u64::from(flags) << 52;
        let hash = (low ^ high.rotate_left(23)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let slot = &mut self.0[(hash >> (64 - SLOT_BITS)) as usize];
        if slot[0] != low || (slot[1] ^ high) << 8 != 0 {
            *slot = [low, high | (count() as u64) << 56];
        }
        (slot[1] >> 56) as usize
    }
}

/// By length: the bits of a chunk that belong to the piece.
static MASKS: [u128; KEY_BYTES + 1] = {
    let mut masks = [0; KEY_BYTES + 1];
    let mut len = 0;
    while len <= KEY_BYTES {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

fn halves(key: u128) -> [u64; 2] {
    [key as u64, (key >> 64) as u64]
}

/// For a piece at the end of its text, or one too long to be its own key, which a 112-bit hash stands for.
fn slow_key(piece: &[u8]) -> [u64; 2] {
    if piece.len() > KEY_BYTES {
        return halves(xxhash_rust::xxh3::xxh3_128(piece) & MASKS[KEY_BYTES]);
    }
    let mut chunk = [0; 16];
    chunk[..piece.len()].copy_from_slice(piece);
    halves(u128::from_le_bytes(chunk))
}
