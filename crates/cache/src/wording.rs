//! Causes and fixes in plain sentences.

use ctxscope_core::cache_rules::{Rules, Tier};
use ctxscope_core::numbers::thousands;

use crate::cause::{Cause, Evidence};
use crate::change::Change;
use crate::change_kind::ChangeKind;
use crate::judgement::Judgement;

/// `5 min`, `1 h 30 min`.
pub fn duration(seconds: f64) -> String {
    let (seconds, minutes) = (seconds.round() as i64, (seconds / 60.0).round() as i64);
    match (minutes / 60, minutes % 60) {
        _ if seconds < 60 => format!("{seconds} s"),
        _ if seconds < 600 && seconds % 60 != 0 => format!("{} min {} s", seconds / 60, seconds % 60),
        (0, minutes) => format!("{minutes} min"),
        (hours, 0) => format!("{hours} h"),
        (hours, minutes) => format!("{hours} h {minutes} min"),
    }
}

/// A title, what happened, and the fix.
pub fn of_kind(kind: ChangeKind) -> [&'static str; 3] {
    const MOVE_IT: &str =
        "Move it to the end of the request, after all that is cached, or keep it fixed for the conversation.";
    const FIX_TOOLS: &str =
        "Send the same tools on every call. Restrict them with tool_choice, or add them as deferred tools.";
    match kind {
        ChangeKind::Timestamp => ["Timestamp in the prefix", "A timestamp changed", MOVE_IT],
        ChangeKind::Uuid => ["ID in the prefix", "An ID changed", MOVE_IT],
        ChangeKind::Counter => ["Counter in the prefix", "A number changed", MOVE_IT],
        ChangeKind::Whitespace => [
            "Whitespace changed",
            "Only whitespace changed",
            "Send back exactly the text that was sent or received before, without trimming or reformatting it.",
        ],
        ChangeKind::KeyOrder => [
            "JSON key order changed",
            "The same JSON came with its keys in another order",
            "Keep the JSON as it first was, or always sort its keys.",
        ],
        ChangeKind::ToolAdded => ["Tool added", "A tool was added", FIX_TOOLS],
        ChangeKind::ToolRemoved => ["Tool removed", "A tool was removed", FIX_TOOLS],
        ChangeKind::ToolEdited => [
            "Tool edited",
            "A tool's definition changed",
            "Keep definitions constant, and put what varies in a message or a tool result.",
        ],
        ChangeKind::ToolsReordered => [
            "Tools reordered",
            "The tools came in another order",
            "Sort the tools by name before sending them.",
        ],
        ChangeKind::SystemEdited => [
            "System prompt edited",
            "The system prompt changed",
            "Keep the system prompt constant, and send new instructions as a message.",
        ],
        ChangeKind::HistoryEdited => [
            "History edited",
            "An earlier message changed",
            "Only append, and put what varies last. If history must be edited, do it rarely and in large batches.",
        ],
        ChangeKind::HistoryTrimmed => [
            "History trimmed",
            "Earlier messages were dropped",
            "Trim rarely and by a lot, not a little on every call.",
        ],
        ChangeKind::HistoryCompacted => [
            "Compaction",
            "Earlier messages were replaced by fewer",
            "None needed: this is the price of a smaller window.",
        ],
        ChangeKind::ThinkingStripped => [
            "Thinking stripped",
            "Earlier thinking left the prompt",
            "Send thinking back unchanged, and use a model or setting that keeps it across turns.",
        ],
        ChangeKind::ModelChanged => [
            "Model changed",
            "The model changed, and each has its own cache",
            "Keep one model for a conversation, and give the other a sub-agent.",
        ],
        ChangeKind::SettingChanged => [
            "Setting changed",
            "A setting that is part of the prompt changed",
            "Keep this setting constant within a conversation.",
        ],
    }
}

pub fn describe(change: &Change) -> String {
    let values = change.values.as_ref().map(|[old, new]| format!(": {old} became {new}")).unwrap_or_default();
    let place = change
        .path
        .as_ref()
        .filter(|_| change.tier != Tier::Model)
        .map(|path| format!(" at {path}"))
        .unwrap_or_default();
    let offset =
        change.offset.map(|offset| format!(", character {}", thousands(offset as i64))).unwrap_or_default();
    format!("{}{place}{offset}{values}", of_kind(change.kind)[1])
}

pub fn title(judgement: &Judgement) -> &'static str {
    match (judgement.cause, judgement.kind, judgement.tier) {
        (Cause::ChangedPrefix, Some(kind), _) => of_kind(kind)[0],
        (Cause::ChangedPrefix, _, Some(Tier::Model)) => "Model changed",
        (Cause::ChangedPrefix, _, Some(Tier::Tools)) => "Tools changed",
        (Cause::ChangedPrefix, _, Some(Tier::System)) => "System prompt changed",
        (Cause::ChangedPrefix, _, Some(Tier::Settings)) => "Setting changed",
        (Cause::ChangedPrefix, _, Some(Tier::Messages)) => "History changed",
        (cause, ..) => cause.label(),
    }
}

impl Cause {
    pub fn label(self) -> &'static str {
        match self {
            Self::Hit => "Cache hit",
            Self::Start => "Start of a conversation",
            Self::Compaction => "Compaction",
            Self::UnderMinimum => "Too short to cache",
            Self::ChangedPrefix => "Prefix changed",
            Self::Expired => "Cache expired",
            Self::LookBack => "Look-back exceeded",
            Self::NoBreakpoint => "No breakpoint",
            Self::Concurrent => "Concurrent first writes",
            Self::Routing => "Best-effort miss",
            Self::Unexplained => "Unexplained",
        }
    }
}

impl Evidence {
    pub fn label(self) -> &'static str {
        match self {
            Self::Recorded => "recorded",
            Self::Observed => "seen in the requests",
            Self::Inferred => "inferred",
            Self::None => "no evidence",
        }
    }
}

/// The reason and the fix.
pub fn explain(judgement: &Judgement, rules: &Rules) -> (String, String) {
    const CAPTURE: &str = "Log the requests themselves to see what changed.";
    let idle = judgement.idle_seconds.map(duration).unwrap_or_default();
    let (reason, fix) = match (judgement.cause, &judgement.change, judgement.kind) {
        (Cause::ChangedPrefix | Cause::Compaction, Some(change), _) => {
            (describe(change), of_kind(change.kind)[2].to_owned())
        }
        (Cause::ChangedPrefix, _, Some(kind)) => (of_kind(kind)[1].to_owned(), of_kind(kind)[2].to_owned()),
        (Cause::ChangedPrefix, ..) if judgement.evidence == Evidence::Recorded => {
            (format!("The provider reports: {}", title(judgement).to_lowercase()), CAPTURE.into())
        }
        (Cause::ChangedPrefix, ..) => {
            ("A part of the prompt that is not in the log changed".into(), CAPTURE.into())
        }
        (Cause::Compaction, ..) => {
            ("The history was compacted".into(), of_kind(ChangeKind::HistoryCompacted)[2].into())
        }
        (Cause::Expired, ..) => {
            let longer =
                rules.long_ttl.filter(|&long| judgement.idle_seconds.is_some_and(|idle| idle <= long));
            let fix = match longer {
                _ if judgement.idle_seconds.zip(rules.ttl).is_some_and(|(idle, ttl)| idle <= ttl) => {
                    "Leave out prompt_cache_retention, if you may: the default lasts longer.".into()
                }
                Some(long) => format!(
                    "Use the {} lifetime, if such pauses are common enough to pay for its dearer writes.",
                    duration(long)
                ),
                None => {
                    "No lifetime covers such a pause. Compact before it, or start afresh after it.".into()
                }
            };
            (format!("The entry had gone unused for {idle}, which is longer than it lives"), fix)
        }
        (Cause::LookBack, ..) => (
            format!(
                "The last entry was more than {} positions before any breakpoint",
                rules.look_back.saturating_sub(1)
            ),
            "Keep a second breakpoint where the previous request ended.".into(),
        ),
        (Cause::NoBreakpoint, ..) => (
            "The request repeats an earlier one, but no breakpoint marks the end of what they share".into(),
            "Set a breakpoint where the text that stays the same ends, splitting a block if need be.".into(),
        ),
        (Cause::Concurrent, ..) => (
            "It was sent before the request that wrote the entry had been answered".into(),
            "Send one request first, and the rest once its response has begun.".into(),
        ),
        (Cause::Routing, ..) => (
            "The provider's cache is best-effort, and did not serve what it had been sent".into(),
            "Keep a conversation on one cache key or server. Some such misses cannot be prevented.".into(),
        ),
        _ => ("Nothing in the log accounts for it".into(), CAPTURE.into()),
    };
    let grounds = judgement.grounds.as_ref().map(|grounds| format!(": {grounds}")).unwrap_or_default();
    (format!("{reason}{grounds}."), fix)
}
