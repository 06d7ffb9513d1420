use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// What the provider billed for one call, in the same terms for every provider.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// The whole prompt, cache reads and writes included.
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// The part of `cacheWriteTokens` written with the provider's long lifetime.
    pub long_cache_write_tokens: u64,
    /// The whole reply, reasoning included.
    pub output_tokens: u64,
    /// The part of `outputTokens` spent on reasoning, where the provider says.
    pub reasoning_tokens: Option<u64>,
}

impl Usage {
    pub fn uncached_tokens(&self) -> u64 {
        self.input_tokens.saturating_sub(self.cache_read_tokens + self.cache_write_tokens)
    }
}
