use std::ops::{AddAssign, Index, IndexMut};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// One part of a call's input. Every token is in exactly one bucket.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Bucket {
    NotInLog,
    System,
    Tools,
    Summary,
    Injected,
    Conversation,
    Thinking,
    Media,
    ToolResults,
}

impl Bucket {
    /// In stacking order: what a run carries throughout comes first.
    pub const ALL: [Self; 9] = [
        Self::NotInLog,
        Self::System,
        Self::Tools,
        Self::Summary,
        Self::Injected,
        Self::Conversation,
        Self::Thinking,
        Self::Media,
        Self::ToolResults,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::NotInLog => "Not in log",
            Self::System => "System",
            Self::Tools => "Tool definitions",
            Self::Summary => "Summary",
            Self::Injected => "Injected",
            Self::Conversation => "Conversation",
            Self::Thinking => "Thinking",
            Self::Media => "Media",
            Self::ToolResults => "Tool results",
        }
    }
}

/// Tokens by bucket.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Buckets {
    pub system: i64,
    /// Tool definitions, response schemas and the provider's wording around them.
    pub tools: i64,
    /// What the user and the model wrote, tool calls included.
    pub conversation: i64,
    pub tool_results: i64,
    pub thinking: i64,
    pub media: i64,
    /// Reminders, memory files and attachments that the agent added.
    pub injected: i64,
    pub summary: i64,
    /// The bill minus our count: negative where we count more than was billed.
    pub not_in_log: i64,
}

impl Buckets {
    pub fn total(&self) -> i64 {
        Bucket::ALL.iter().map(|&bucket| self[bucket]).sum()
    }
}

macro_rules! field {
    ($bucket:expr, $($place:tt)+) => {
        match $bucket {
            Bucket::NotInLog => $($place)+.not_in_log,
            Bucket::System => $($place)+.system,
            Bucket::Tools => $($place)+.tools,
            Bucket::Summary => $($place)+.summary,
            Bucket::Injected => $($place)+.injected,
            Bucket::Conversation => $($place)+.conversation,
            Bucket::Thinking => $($place)+.thinking,
            Bucket::Media => $($place)+.media,
            Bucket::ToolResults => $($place)+.tool_results,
        }
    };
}

impl Index<Bucket> for Buckets {
    type Output = i64;

    fn index(&self, bucket: Bucket) -> &i64 {
        field!(bucket, &self)
    }
}

impl IndexMut<Bucket> for Buckets {
    fn index_mut(&mut self, bucket: Bucket) -> &mut i64 {
        field!(bucket, &mut self)
    }
}

impl AddAssign for Buckets {
    fn add_assign(&mut self, other: Self) {
        for bucket in Bucket::ALL {
            self[bucket] += other[bucket];
        }
    }
}
