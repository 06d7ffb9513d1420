//! Why a call read what it did, and how that is known.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Why a call read what it did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    /// It read all that there was to read.
    Hit,
    /// The first call of a conversation or a sub-agent.
    Start,
    Compaction,
    /// The prefix is too short to be cached.
    UnderMinimum,
    ChangedPrefix,
    Expired,
    /// An entry was there, but further back than a breakpoint looks.
    LookBack,
    NoBreakpoint,
    /// It was sent before the entry's writer had been answered.
    Concurrent,
    /// A best-effort cache did not serve what it had been sent.
    Routing,
    Unexplained,
}

impl Cause {
    pub const ALL: [Self; 11] = [
        Self::Hit,
        Self::Start,
        Self::Compaction,
        Self::UnderMinimum,
        Self::ChangedPrefix,
        Self::Expired,
        Self::LookBack,
        Self::NoBreakpoint,
        Self::Concurrent,
        Self::Routing,
        Self::Unexplained,
    ];

    pub fn is_avoidable(self) -> bool {
        !matches!(self, Self::Hit | Self::Start | Self::Compaction | Self::UnderMinimum)
    }
}

/// How a cause is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Evidence {
    /// The provider or the agent logged it.
    Recorded,
    /// It is in the requests themselves.
    Observed,
    /// It follows from the size of the surviving read, idle time or logged events.
    Inferred,
    None,
}

impl Evidence {
    pub const ALL: [Self; 4] = [Self::Recorded, Self::Observed, Self::Inferred, Self::None];
}
