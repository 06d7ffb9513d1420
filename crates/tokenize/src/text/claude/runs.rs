//! Cuts normalised text into runs and decides which of their edges are marked.

use std::ops::Range;

use crate::text::claude::classes::{ASCII, Class, class_of, is_selector, marks_edge};

const CONTRACTIONS: [&str; 7] = ["s", "t", "d", "m", "ll", "re", "ve"];

pub struct Run {
    pub range: Range<usize>,
    pub is_word: bool,
    pub starts_word: bool,
    pub ends_word: bool,
    /// A single space precedes it and costs a token. Between two marked edges, a space is free.
    pub after_bare_space: bool,
}

impl Run {
    pub fn plain(range: Range<usize>) -> Self {
        Self { range, is_word: false, starts_word: false, ends_word: false, after_bare_space: false }
    }

    /// Whether a run is a word follows from its text, so these are all else that its count depends on.
    pub fn flags(&self) -> u8 {
        u8::from(self.starts_word) | u8::from(self.ends_word) << 1
    }
}

pub struct Runs<'a> {
    text: &'a str,
    at: usize,
    frame_opens_word: bool,
    previous_ends_word: bool,
}

impl<'a> Runs<'a> {
    pub fn new(text: &'a str, frame_opens_word: bool) -> Self {
        Self { text, at: 0, frame_opens_word, previous_ends_word: false }
    }

    /// The character at `at` and its class; the end of the text reads as a newline.
    #[inline(always)]
    fn char_at(&self, at: usize) -> (char, Class) {
        match self.text.as_bytes().get(at) {
            Some(&byte @ ..0x80) => (char::from(byte), ASCII[usize::from(byte)]),
            _ => self.text[at..].chars().next().map_or(('\n', Class::Space), |c| (c, class_of(c))),
        }
    }

    /// Where a run of `class` that has reached `at` ends.
    #[inline(always)]
    fn end_of(&self, class: Class, mut at: usize) -> usize {
        while let Some(&byte) = self.text.as_bytes().get(at) {
            if byte < 0x80 {
                if ASCII[usize::from(byte)] != class {
                    break;
                }
                at += 1;
            } else {
                let (c, next) = self.char_at(at);
                let rides = is_selector(c) && matches!(class, Class::Symbol | Class::Numeral);
                if next != class && !rides {
                    break;
                }
                at += c.len_utf8();
            }
        }
        at
    }

    fn marks_edge_before(&self, at: usize) -> bool {
        self.text[..at].chars().next_back().is_some_and(|c| marks_edge(c, class_of(c)))
    }

    /// A run that is not a word is marked only where it meets a space.
    #[inline(always)]
    fn other_run(&self, start: usize, first: char, mut class: Class) -> Run {
        let bytes = self.text.as_bytes();
        let after_space = if start == 0 { self.frame_opens_word } else { bytes[start - 1] == b' ' };
        let mut starts_word = after_space && marks_edge(first, class);
        let mut end = self.end_of(class, start + first.len_utf8());
        if first == '\'' && end == start + 1 && self.char_at(end).1 == Class::Letter {
            // An apostrophe belongs to the word after it, and takes the place of a contraction's first marker.
            let word_end = self.end_of(Class::Letter, end);
            let is_contraction =
                CONTRACTIONS.contains(&&self.text[end..word_end]) && !self.marks_edge_before(start);
            return Run {
                ends_word: is_contraction,
                ..Run::plain(start..if is_contraction { word_end } else { end })
            };
        }
        if matches!(class, Class::Symbol | Class::Numeral)
            && matches!(self.char_at(end), (c, Class::Punctuation) if c != '\'')
        {
            // A few pieces, such as `².`, span these two classes.
            (end, class) = (self.end_of(Class::Punctuation, end), Class::Punctuation);
        }
        // The frame's own marker goes to a first run that has none, unless that opens with a space.
        starts_word |= start == 0 && self.frame_opens_word && first != ' ';
        let before_one_space = bytes.get(end) == Some(&b' ') && bytes.get(end + 1) != Some(&b' ');
        let ends_word = before_one_space && (class == Class::Punctuation || self.marks_edge_before(end));
        Run { starts_word, ends_word, ..Run::plain(start..end) }
    }
}

impl Iterator for Runs<'_> {
    type Item = Run;

    #[inline(always)]
    fn next(&mut self) -> Option<Run> {
        let mut start = self.at;
        let is_space = *self.text.as_bytes().get(start)? == b' ';
        let passes_space = is_space && self.previous_ends_word && self.char_at(start + 1).1 != Class::Space;
        start += usize::from(passes_space);
        let mut run = match self.char_at(start) {
            (first, Class::Letter) => {
                let end = self.end_of(Class::Letter, start + first.len_utf8());
                Run { is_word: true, starts_word: true, ends_word: true, ..Run::plain(start..end) }
            }
            (first, class) => self.other_run(start, first, class),
        };
        let frame_gives_space = start == 0 && self.frame_opens_word && self.text.starts_with('\'');
        run.after_bare_space = (passes_space || frame_gives_space) && !run.starts_word;
        (self.at, self.previous_ends_word) = (run.range.end, run.ends_word);
        Some(run)
    }
}
