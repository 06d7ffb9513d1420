//! Made-up runs, to try things on.

mod cold_chain;
mod dice;
mod slow_checkout;

pub use cold_chain::{example, example_options};
pub use slow_checkout::sample;
