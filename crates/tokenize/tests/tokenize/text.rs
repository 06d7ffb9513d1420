//! The built-in tokenizers against independent implementations.

use ctxscope_tokenize::text::{Encoding, Vocabulary, count, install};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn assert_openai_counts(text: &str) {
    assert_eq!(count(Encoding::O200k, text), bpe_openai::o200k_base().count(text), "{text:.80}");
    assert_eq!(count(Encoding::Cl100k, text), bpe_openai::cl100k_base().count(text), "{text:.80}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn openai_counts_equal_the_oracles(
        text in "( ?[a-zA-Z]{1,12}|[a-e]{60,300}|[0-9]{1,7}|[ \t\r\n]{1,20}|[!-/:-@]{1,5}|'s|'LL|[à-ÿ一-龥ぁ-ん가-힣😀-🙏]{1,30}|<\\|endoftext\\|>|\0){0,40}"
    ) {
        assert_openai_counts(&text);
    }
}

#[test]
fn claude_counts_equal_ctoks() {
    for line in include_str!("../claude-counts.jsonl").lines() {
        let (text, v3, v47, v48): (String, usize, usize, usize) = serde_json::from_str(line).unwrap();
        let ours = [Encoding::Claude3, Encoding::Claude47, Encoding::Claude48]
            .map(|encoding| count(encoding, &text));
        assert_eq!(ours, [v3, v47, v48], "{text:?}");
    }
}

#[test]
fn gemini_counts_each_digit_and_keeps_newlines_apart() {
    assert_eq!(count(Encoding::Gemini, "in 2027.\n"), 8);
}

/// Anything quadratic would not finish.
#[test]
fn a_megabyte_of_one_character_is_counted() {
    for unit in ["a", " ", "\n", "7", "=", "語", "\u{301}"] {
        let text = unit.repeat((1 << 20) / unit.len());
        assert_eq!(count(Encoding::O200k, &text), bpe_openai::o200k_base().count(&text), "{unit:?}");
        for encoding in [Encoding::Claude47, Encoding::Gemini] {
            assert!((1 << 12..=(1 << 20) + 2).contains(&count(encoding, &text)), "{encoding:?} {unit:?}");
        }
    }
}

#[test]
fn a_damaged_vocabulary_is_refused() {
    let error = install(Vocabulary::O200k, b"<html>Not found</html>").unwrap_err();
    assert_eq!(error.message, "The vocabulary o200k.vocab is damaged.");
}
