//! Finds the end of a JSON string 32 bytes at a time, however many escapes it has.
//!
//! Bit `n` of each mask stands for byte `n` of a chunk.

use wide::u8x32;

const CHUNK: usize = 32;

pub struct End {
    /// Of the closing quote.
    pub offset: usize,
    pub has_escapes: bool,
}

/// Of the string whose content starts at `start`. None if it is not valid.
#[inline(always)]
pub fn end(json: &[u8], start: usize) -> Option<End> {
    let mut at = start;
    loop {
        let chunk = chunk_at(json, at);
        let stops = (equal(chunk, b'"') | equal(chunk, b'\\') | controls(chunk)).to_bitmask();
        if stops != 0 {
            let offset = at + stops.trailing_zeros() as usize;
            if json.get(offset) == Some(&b'"') {
                return Some(End { offset, has_escapes: false });
            }
            return Some(End { offset: end_among_escapes(json, offset)?, has_escapes: true });
        }
        at += CHUNK;
    }
}

fn end_among_escapes(json: &[u8], mut at: usize) -> Option<usize> {
    // Whether the chunk before ended in the middle of an escape.
    let mut carry = 0;
    loop {
        let chunk = chunk_at(json, at);
        let (quotes, backslashes) = (equal(chunk, b'"').to_bitmask(), equal(chunk, b'\\').to_bitmask());
        let openers = openers(backslashes & !carry);
        let escaped = openers << 1 | carry;
        let closing = quotes & !escaped;
        let inside = closing.wrapping_sub(1) & !closing;
        if controls(chunk).to_bitmask() & inside != 0 {
            return None;
        }
        let common = quotes | backslashes | (equal(chunk, b'n') | equal(chunk, b't')).to_bitmask();
        let mut rare = escaped & inside & !common;
        while rare != 0 {
            if !is_rare_escape(&json[at + rare.trailing_zeros() as usize..]) {
                return None;
            }
            rare &= rare - 1;
        }
        if closing != 0 {
            return Some(at + closing.trailing_zeros() as usize);
        }
        carry = openers >> (CHUNK - 1);
        at += CHUNK;
    }
}

/// The backslashes that open an escape, which are those that are not themselves escaped.
fn openers(mut backslashes: u32) -> u32 {
    loop {
        let doubled = backslashes & backslashes << 1;
        if doubled == 0 {
            return backslashes;
        }
        backslashes ^= 1 << doubled.trailing_zeros();
    }
}

fn is_rare_escape(after_backslash: &[u8]) -> bool {
    match after_backslash {
        [b'/' | b'b' | b'f' | b'r', ..] => true,
        [b'u', rest @ ..] => rest.get(..4).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)),
        _ => false,
    }
}

/// Beyond the text come zeros, which are control characters and so end the search.
#[inline(always)]
fn chunk_at(json: &[u8], at: usize) -> u8x32 {
    let rest = &json[at..];
    u8x32::from_array(rest.first_chunk().copied().unwrap_or_else(|| padded(rest)))
}

#[cold]
fn padded(rest: &[u8]) -> [u8; CHUNK] {
    let mut chunk = [0; CHUNK];
    chunk[..rest.len()].copy_from_slice(rest);
    chunk
}

#[inline(always)]
fn equal(chunk: u8x32, byte: u8) -> u8x32 {
    chunk.simd_eq(u8x32::splat(byte))
}

#[inline(always)]
fn controls(chunk: u8x32) -> u8x32 {
    chunk.min(u8x32::splat(0x1F)).simd_eq(chunk)
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 4_000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_string_ends_where_serde_json_says(
        content in r#"([a-z é]{0,40}|\\[n"\\t/bfr]|(\\\\){1,20}|\\u[0-9a-f]{4}){0,12}"#,
        ending in r#"("|"|"|\\|\\x|\\u12|\t|\x1f){0,2}[a-z"\\\n]{0,40}"#,
    ) {
        let json = format!("\"{content}{ending}");
        let mut values = serde_json::Deserializer::from_str(&json).into_iter::<serde::de::IgnoredAny>();
        let length = values.next().and_then(Result::ok).map(|_| values.byte_offset());
        let expected = length.map(|length| (length - 1, json[..length].contains('\\')));
        proptest::prop_assert_eq!(end(json.as_bytes(), 1).map(|end| (end.offset, end.has_escapes)), expected);
    }
}
