//! Our costs against those of the genai-prices package, which `cargo xtask data` records.

use ctxscope_core::{Usage, catalog};

#[test]
fn costs_are_within_half_a_percent_of_genai_prices() {
    for line in include_str!("price-checks.jsonl").lines() {
        let (
            model,
            time,
            input_tokens,
            cache_read_tokens,
            cache_write_tokens,
            long_cache_write_tokens,
            expected,
        ): (String, String, u64, u64, u64, u64, f64) = serde_json::from_str(line).unwrap();
        let usage = Usage {
            input_tokens,
            cache_read_tokens,
            cache_write_tokens,
            long_cache_write_tokens,
            output_tokens: 900,
            reasoning_tokens: None,
        };
        let cost = catalog::find(&model).and_then(|model| model.cost_usd(&usage, Some(&time))).unwrap();
        assert!((cost - expected).abs() <= expected * 0.005, "{line}: {cost}");
    }
}
