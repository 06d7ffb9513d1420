//! Byte-pair encoding that only counts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use crate::text::cache::PieceCache;

type Rank = u32;
const NO_RANK: Rank = Rank::MAX;
const RANK_BITS: u32 = 18;
const SLOTS: usize = 1 << (RANK_BITS + 1);
/// Up to this many bytes, scanning for the best pair beats keeping a heap.
const SHORT_PIECE: usize = 64;

pub struct Bpe {
    ranks: &'static Ranks,
    cache: PieceCache,
}

pub struct Ranks {
    /// The file: the number of tokens as 4 bytes, each token's length as 1, then the tokens in rank order.
    bytes: Vec<u8>,
    /// By rank, and one more: where the token starts in `bytes`.
    starts: Vec<u32>,
    /// Open addressing. A slot is some bits of the hash above the rank plus one, or zero if it is free.
    slots: Vec<u32>,
}

impl Bpe {
    pub fn new(ranks: &'static Ranks) -> Self {
        Self { ranks, cache: PieceCache::new() }
    }

    /// Counts one piece of split text.
    #[inline(always)]
    pub fn count(&mut self, text: &[u8], piece: Range<usize>) -> usize {
        self.cache.get(text, piece.clone(), 0, || self.ranks.count(&text[piece]))
    }
}

impl Ranks {
    pub fn new(bytes: Vec<u8>) -> Option<Self> {
        let tokens = u32::from_le_bytes(*bytes.first_chunk()?) as usize;
        let (mut starts, mut slots) = (Vec::with_capacity(tokens + 1), vec![0; SLOTS]);
        let mut start = 4 + tokens;
        for (rank, &len) in bytes.get(4..start).filter(|_| tokens < 1 << RANK_BITS)?.iter().enumerate() {
            let (mut slot, tag) = locate(bytes.get(start..start + len as usize)?);
            while slots[slot] != 0 {
                slot = (slot + 1) % SLOTS;
            }
            slots[slot] = tag << RANK_BITS | (rank as u32 + 1);
            starts.push(start as u32);
            start += len as usize;
        }
        starts.push(start as u32);
        Some(Self { bytes, starts, slots })
    }

    fn rank(&self, token: &[u8]) -> Rank {
        let (mut slot, tag) = locate(token);
        while self.slots[slot] != 0 {
            let rank = self.slots[slot] as usize % (1 << RANK_BITS) - 1;
            if self.slots[slot] >> RANK_BITS == tag
                && self.bytes[self.starts[rank] as usize..self.starts[rank + 1] as usize] == *token
            {
                return rank as Rank;
            }
            slot = (slot + 1) % SLOTS;
        }
        NO_RANK
    }

    #[inline(never)]
    fn count(&self, piece: &[u8]) -> usize {
        match piece.len() {
            _ if self.rank(piece) != NO_RANK => 1,
            ..=SHORT_PIECE => self.merge_by_scanning(piece),
            _ => self.merge_by_heap(piece),
        }
    }

    /// Quadratic in the piece.
    fn merge_by_scanning(&self, piece: &[u8]) -> usize {
        let mut parts = piece.len();
        // Part `i` is `piece[bounds[i]..bounds[i + 1]]`; `pairs[i]` is the rank of it joined with the next.
        let mut bounds: [u8; SHORT_PIECE + 1] = std::array::from_fn(|at| at as u8);
        let mut pairs = [NO_RANK; SHORT_PIECE];
        let pair = |bounds: &[u8], parts: usize, at: usize| match at + 1 < parts {
            true => self.rank(&piece[bounds[at] as usize..bounds[at + 2] as usize]),
            false => NO_RANK,
        };
        for (at, rank) in pairs[..parts].iter_mut().enumerate() {
            *rank = pair(&bounds, parts, at);
        }
        while let Some(best) = (0..parts).min_by_key(|&at| pairs[at]).filter(|&at| pairs[at] != NO_RANK) {
            bounds.copy_within(best + 2..=parts, best + 1);
            pairs.copy_within(best + 2..parts, best + 1);
            parts -= 1;
            pairs[best] = pair(&bounds, parts, best);
            if best > 0 {
                pairs[best - 1] = pair(&bounds, parts, best - 1);
            }
        }
        parts
    }

    /// O(n log n), for pieces such as a megabyte of one character.
    fn merge_by_heap(&self, piece: &[u8]) -> usize {
        let len = piece.len() as u32;
        // By a part's first byte: its end, the start of the part before, and its rank joined with the next.
        let mut ends: Vec<u32> = (1..=len).collect();
        let mut before: Vec<u32> = (0..len).map(|at| at.wrapping_sub(1)).collect();
        let pair = |ends: &[u32], at: usize| {
            ends.get(ends[at] as usize).map_or(NO_RANK, |&end| self.rank(&piece[at..end as usize]))
        };
        let mut pairs: Vec<Rank> = (0..piece.len()).map(|at| pair(&ends, at)).collect();
        let candidate =
            |rank: Rank, at: usize| (rank != NO_RANK).then_some(Reverse(u64::from(rank) << 32 | at as u64));
        let mut heap: BinaryHeap<_> =
            pairs.iter().enumerate().filter_map(|(at, &rank)| candidate(rank, at)).collect();
        let mut parts = piece.len();
        while let Some(Reverse(best)) = heap.pop() {
            let at = best as u32 as usize;
            if pairs[at] != (best >> 32) as Rank {
                continue;
            }
            let absorbed = ends[at] as usize;
            (ends[at], pairs[absorbed]) = (ends[absorbed], NO_RANK);
            if let Some(next) = before.get_mut(ends[at] as usize) {
                *next = at as u32;
            }
            parts -= 1;
            for changed in [at, before[at] as usize].into_iter().filter(|&part| part < piece.len()) {
                pairs[changed] = pair(&ends, changed);
                heap.extend(candidate(pairs[changed], changed));
            }
        }
        parts
    }
}

/// A token's first slot, and the bits that spare most comparisons.
fn locate(token: &[u8]) -> (usize, u32) {
    let hash = xxh3_64(token);
    (hash as usize % SLOTS, (hash >> (32 + RANK_BITS)) as u32)
}
