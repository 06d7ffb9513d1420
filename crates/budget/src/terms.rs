//! Words distinctive enough that to use one is to have read it.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const SHORTEST_TERM: usize = 6;
const PHRASE_WORDS: usize = 5;

/// The hashes of a text's identifiers: words with a digit, an underscore or an inner capital.
pub fn terms(text: &str) -> impl Iterator<Item = u64> {
    let is_term = |word: &&[u8]| {
        word.len() >= SHORTEST_TERM
            && (word.iter().any(|byte| byte.is_ascii_digit() || *byte == b'_')
                || word.windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()))
    };
    text.as_bytes()
        .split(|byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'_' | b'-'))
        .filter(is_term)
        .map(xxh3_64)
}

/// Its identifiers, and its runs of several words.
pub fn traces(text: &str) -> Vec<u64> {
    let text = text.to_lowercase();
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let phrase = |words: &[&str]| words.iter().fold(0, |hash, word| xxh3_64_with_seed(word.as_bytes(), hash));
    words.windows(PHRASE_WORDS).map(phrase).chain(terms(&text)).collect()
}
