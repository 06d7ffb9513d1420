//! What Claude's API does to text before it tokenizes it.

use std::borrow::Cow;

use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// None for a character that is removed.
fn fold(c: char, fold_quotes: bool) -> Option<char> {
    match c {
        '\t' | '\n' => Some(c),
        '\0'
        | '\u{A0}'
        | '\u{1680}'
        | '\u{2000}'..='\u{200A}'
        | '\u{2028}'
        | '\u{2029}'
        | '\u{202F}'
        | '\u{205F}' => Some(' '),
        '\u{1}'..='\u{1F}' | '\u{7F}'..='\u{9F}' | '\u{E000}'..='\u{F8FF}' => None,
        '‘' | '’' if fold_quotes => Some('\''),
        '“' | '”' if fold_quotes => Some('"'),
        _ => Some(c),
    }
}

const THAI_NIKHAHIT: char = '\u{E4D}';

/// NFC, then folding. Nothing composes across a newline, so only the lines that need it are rewritten.
pub fn normalize(text: &str, fold_quotes: bool) -> Cow<'_, str> {
    let mut normal = String::new();
    let mut done = 0;
    while let Some(found) = first_unsettled(&text[done..], fold_quotes) {
        let at = done + found;
        let start = text[done..at].rfind('\n').map_or(done, |newline| done + newline);
        let end = text[at..].find('\n').map_or(text.len(), |newline| at + newline);
        normal.push_str(&text[done..start]);
        normal.push_str(&normalize_plainly(&text[start..end], fold_quotes));
        done = end;
    }
    if done == 0 { Cow::Borrowed(text) } else { Cow::Owned(normal + &text[done..]) }
}

fn normalize_plainly(text: &str, fold_quotes: bool) -> String {
    let folded: String = text.nfc().filter_map(|c| fold(c, fold_quotes)).collect();
    folded.replace("\u{E4D}\u{E32}", "\u{E33}")
}

/// The first character that normalising might change.
fn first_unsettled(text: &str, fold_quotes: bool) -> Option<usize> {
    let is_plain = |byte: u8| (byte.wrapping_sub(b' ') < 0x5F) | (byte == b'\n') | (byte == b'\t');
    let mut at = 0;
    loop {
        // A whole chunk without an early exit, which compiles to SIMD.
        let chunks = text.as_bytes()[at..].as_chunks::<16>().0;
        at += 16
            * chunks
                .iter()
                .take_while(|chunk| chunk.iter().fold(true, |all, &byte| all & is_plain(byte)))
                .count();
        at += text.as_bytes()[at..].iter().position(|&byte| !is_plain(byte))?;
        for c in text[at..].chars().take_while(|&c| !(c.is_ascii() && is_plain(c as u8))) {
            let is_composed =
                canonical_combining_class(c) == 0 && is_nfc_quick(std::iter::once(c)) == IsNormalized::Yes;
            if !is_composed || c == THAI_NIKHAHIT || fold(c, fold_quotes) != Some(c) {
                return Some(at);
            }
            at += c.len_utf8();
        }
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn skipping_settled_text_changes_nothing(text in "([a-z ]{0,40}|\n|\r|e\u{301}|\u{323}|é|’|\u{a0}|\u{e4d}|\u{e32}|\u{1100}\u{1161}|Å|\\PC){0,30}") {
        proptest::prop_assert_eq!(normalize(&text, true), normalize_plainly(&text, true));
    }
}
