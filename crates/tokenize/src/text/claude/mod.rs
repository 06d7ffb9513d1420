//! Claude's tokenizer, which is unpublished. Its vocabularies and behaviour are as measured by the `ctok` project.
//!
//! It is not byte-pair encoding. Text is cut into runs of one class of character; markers are written for word
//! edges and capitals; and the count is the fewest vocabulary pieces that tile the result. No piece spans two
//! runs, so each run is tiled alone and its count is cached.

mod classes;
mod normalize;
mod runs;

use yada::DoubleArray;

use crate::text::cache::PieceCache;
use runs::{Run, Runs};

// Markers are control characters, which normalised text never holds. The vocabulary files spell them alike.
const WORD_START: u8 = 1;
const WORD_END: u8 = 2;
const CAPITALISED: u8 = 3;
const ALL_CAPITALS: u8 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Generation {
    /// Folds curly quotes, and marks words in capitals.
    Three,
    FourSeven,
}

pub type Trie = DoubleArray<Vec<u8>>;

pub struct Tiler {
    pieces: Pieces,
    cache: PieceCache,
}

struct Pieces {
    trie: &'static Trie,
    generation: Generation,
    marked: Vec<u8>,
    fewest: Vec<u32>,
}

impl Tiler {
    pub fn new(trie: &'static Trie, generation: Generation) -> Self {
        let pieces = Pieces { trie, generation, marked: Vec::new(), fewest: Vec::new() };
        Self { pieces, cache: PieceCache::new() }
    }

    /// What `text` adds as a message's content. Before 4.8, the frame ahead of it ends by opening a word.
    pub fn count(&mut self, text: &str, frame_opens_word: bool) -> usize {
        let normal = normalize::normalize(text, self.pieces.generation == Generation::Three);
        let mut body = normal.trim_end_matches('\n');
        // Trailing newlines run into the two that close the frame, whose one token is not the text's.
        let mut total = match normal.len() - body.len() {
            0 => 0,
            newlines => self.pieces.tile(&Run::plain(0..newlines + 2), &"\n".repeat(newlines + 2)) - 1,
        };
        if frame_opens_word && text.starts_with(' ') && !body.starts_with("  ") {
            body = &body[1..];
        }
        total += usize::from(frame_opens_word && body.is_empty() && !text.is_empty());
        for run in Runs::new(body, frame_opens_word) {
            total += usize::from(run.after_bare_space);
            total += self
                .cache
                .get(body.as_bytes(), run.range.clone(), run.flags(), || self.pieces.tile(&run, body));
        }
        total
    }
}

impl Pieces {
    /// The fewest pieces that spell a run with its markers. Any single byte is a piece.
    #[inline(never)]
    fn tile(&mut self, run: &Run, text: &str) -> usize {
        self.mark(run, &text[run.range.clone()]);
        self.fewest.clear();
        self.fewest.extend(0..=self.marked.len() as u32);
        for start in 0..self.marked.len() {
            let with_one_more = self.fewest[start] + 1;
            for len in self.trie.common_prefix_search(&self.marked[start..]).map(|(_, len)| len).chain([1]) {
                self.fewest[start + len] = self.fewest[start + len].min(with_one_more);
            }
        }
        self.fewest[self.marked.len()] as usize
    }

    fn mark(&mut self, run: &Run, text: &str) {
        let case = if run.is_word { case_marker(text, self.generation) } else { None };
        self.marked.clear();
        self.marked.extend(case);
        self.marked.extend(run.starts_word.then_some(WORD_START));
        for c in text.chars() {
            let c = if case.is_some() && classes::is_capital(c) && c != 'İ' {
                c.to_lowercase().next().unwrap_or(c)
            } else {
                c
            };
            self.marked.extend(c.encode_utf8(&mut [0; 4]).as_bytes());
        }
        self.marked.extend(run.ends_word.then_some(WORD_END));
    }
}

/// Only a whole word's case is marked; `WiFi` is spelled as it stands.
fn case_marker(word: &str, generation: Generation) -> Option<u8> {
    let mut chars = word.chars();
    if !chars.next().is_some_and(|first| classes::is_capital(first) && first != 'İ') || word.contains('ẞ')
    {
        return None;
    }
    let is_plain_capital = |c: char| classes::is_capital(c) && c != 'İ';
    if !chars.clone().any(is_plain_capital) {
        return Some(CAPITALISED);
    }
    (generation == Generation::Three && chars.clone().count() >= 3 && chars.all(is_plain_capital))
        .then_some(ALL_CAPITALS)
}
