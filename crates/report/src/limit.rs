//! The size of a thread's context window, which most logs do not state.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum LimitSource {
    /// Set by the user.
    Set,
    /// Stated in the log.
    Logged,
    /// Follows from where the agent compacted, or from a peak above the model's usual window.
    Inferred,
    /// The model's published window.
    Assumed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Limit {
    pub tokens: u64,
    pub source: LimitSource,
}

/// Windows that agents are run with, whatever the model could take.
const USUAL_WINDOWS: [u64; 4] = [200_000, 400_000, 1_000_000, 2_000_000];

pub(super) struct Evidence {
    pub set: Option<u64>,
    pub logged: Option<u64>,
    pub published: Option<u64>,
    /// The largest billed input. A request that was only counted may well not fit.
    pub peak: u64,
    pub compacted_automatically: bool,
}

impl Evidence {
    pub fn limit(&self) -> Option<Limit> {
        let from = |source| move |tokens| Limit { tokens, source };
        let published = self.published.filter(|&window| window >= self.peak);
        let outgrown = self.published.is_some() && published.is_none();
        let smallest_that_fits =
            USUAL_WINDOWS.into_iter().chain(published).filter(|&window| window >= self.peak).min();
        let inferred = smallest_that_fits.filter(|_| self.compacted_automatically || outgrown);
        (self.set.map(from(LimitSource::Set)))
            .or(self.logged.map(from(LimitSource::Logged)))
            .or(inferred.map(from(LimitSource::Inferred)))
            .or(published.map(from(LimitSource::Assumed)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(published: Option<u64>, peak: u64, compacted_automatically: bool) -> Option<(u64, LimitSource)> {
        let evidence = Evidence { set: None, logged: None, published, peak, compacted_automatically };
        evidence.limit().map(|limit| (limit.tokens, limit.source))
    }

    #[test]
    fn an_automatic_compaction_reveals_a_smaller_window_than_the_model_has() {
        assert_eq!(limit(Some(1_000_000), 167_000, true), Some((200_000, LimitSource::Inferred)));
        assert_eq!(limit(Some(1_000_000), 167_000, false), Some((1_000_000, LimitSource::Assumed)));
    }

    #[test]
    fn a_limit_is_never_below_the_peak_and_never_made_up() {
        assert_eq!(limit(Some(200_000), 450_000, false), Some((1_000_000, LimitSource::Inferred)));
        assert_eq!(limit(None, 5_000, false), None);
    }
}
