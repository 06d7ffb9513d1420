//! Splits text into the pieces that byte-pair encoding works within.

use bitcannon::Span;

use crate::text::encoding::Encoding;

/// Scratch space for text beyond this size is given back after use.
const KEPT_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Splitter {
    tags: Vec<u8>,
    bitmaps: Vec<u64>,
    spans: Vec<Span>,
}

impl Splitter {
    pub fn split(&mut self, encoding: Encoding, text: &str) -> &[Span] {
        if self.spans.len() > KEPT_BYTES.max(text.len() + 1) {
            *self = Self::default();
        }
        if self.spans.len() <= text.len() {
            self.tags.resize(text.len(), 0);
            self.spans.resize(text.len() + 1, Span::default());
        }
        let pieces = match encoding {
            _ if text.is_empty() => 0,
            Encoding::Gemini => split_like_gemini(text, &mut self.spans),
            _ => self.split_like_openai(encoding, text.as_bytes()),
        };
        &self.spans[..pieces]
    }

    fn split_like_openai(&mut self, encoding: Encoding, text: &[u8]) -> usize {
        let words = text.len().div_ceil(64);
        self.bitmaps.clear();
        self.bitmaps.resize(4 * words, 0);
        let (starts, rest) = self.bitmaps.split_at_mut(words);
        let (flags, later) = rest.split_at_mut(words);
        let tags = &mut self.tags[..text.len()];
        bitcannon::classify::classify(text, tags);
        match encoding {
            Encoding::Cl100k => bitcannon::bitcannon_cl100k(text, tags, starts, flags, &mut self.spans),
            _ => bitcannon::bitcannon_o200k(text, tags, starts, flags, later, &mut self.spans),
        }
    }
}

/// Gemini's tokenizer keeps every digit apart, and never joins a word to punctuation or punctuation to a newline.
fn split_like_gemini(text: &str, spans: &mut [Span]) -> usize {
    #[derive(Clone, Copy, PartialEq)]
    enum Class {
        Letter,
        Digit,
        Symbol,
        Blank(char),
    }
    let mut pieces = 0;
    let mut previous = Class::Digit;
    for (at, c) in text.char_indices() {
        let class = match c {
            _ if c.is_alphabetic() => Class::Letter,
            _ if c.is_numeric() => Class::Digit,
            _ if c.is_whitespace() => Class::Blank(c),
            _ => Class::Symbol,
        };
        let follows_one_space = previous == Class::Blank(' ') && spans[pieces - 1].start as usize == at - 1;
        let joins = match class {
            Class::Digit => false,
            Class::Blank(_) => class == previous,
            _ => class == previous || follows_one_space,
        };
        if !joins {
            spans[pieces].start = at as u32;
            pieces += 1;
        }
        spans[pieces - 1].end = (at + c.len_utf8()) as u32;
        previous = class;
    }
    pieces
}
