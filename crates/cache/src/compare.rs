//! Two calls side by side.

use ctxscope_core::cache_rules::Tier;
use ctxscope_core::mask::MASK;
use ctxscope_core::{Basis, CallId, Coverage, Excerpts, Result, Role, label};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::change::{Change, outline};
use crate::change_kind::ChangeKind;
use crate::inspector::Inspector;
use crate::prompt::Prompt;
use crate::spot::first_difference;
use crate::wording;

/// How much text is shown on either side of a difference.
const CONTEXT_BYTES: usize = 3_000;

/// Whether one request starts with all of another, and if not, where they part.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// The second request only appends to the first. If so, the next four are null.
    pub prefix_kept: bool,
    pub tier: Option<Tier>,
    pub kind: Option<ChangeKind>,
    /// In the second request, or in the first for what was removed.
    pub path: Option<String>,
    /// In the string at `path`, as JavaScript counts characters.
    pub offset: Option<usize>,
    /// The first request's tokens from the change on, and before it.
    pub lost_tokens: i64,
    pub kept_tokens: i64,
    pub basis: Basis,
    /// Whether the second misses what the first cached. A change after the last breakpoint does not, nor, where
    /// there is none, another last question.
    pub breaks_cache: bool,
    pub reason: String,
    pub fix: Option<String>,
    /// The text around the change in each request, if asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub sides: Option<[Side; 2]>,
}

/// With credentials masked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Side {
    pub label: String,
    /// The text that both have, what only this one has, and what follows.
    pub same: String,
    pub changed: String,
    pub rest: String,
}

impl Inspector<'_> {
    /// Holds the requests' text only if given `excerpts` to read it with.
    pub fn diff(&self, before: CallId, after: CallId, excerpts: Option<&Excerpts>) -> Result<Diff> {
        let (before, after) = (self.prompt(before), self.prompt(after));
        let change =
            outline(&before, &after).map(|change| self.pinpoint(&before, &after, change)).transpose()?;
        let kept_tokens = change
            .as_ref()
            .map_or(Ok(before.total), |change| self.kept_tokens(&before, &after, Some(change)))?;
        let last_breakpoint = before.last_breakpoint();
        let is_unmarked =
            before.rules.needs_markers() && last_breakpoint.is_some() && after.breakpoints().is_empty();
        let is_new_question = |change: &Change| {
            change.tier == Tier::Messages
                && after.is_first()
                && change.parts + 1 == before.parts.len()
                && before.parts[change.parts].block.role == Role::User
                && before.tokens_in(change.parts, change.share_after) < before.rules.slack()
        };
        // A cache that reads in steps never served the last few tokens. Short prompts are taken to stand for real ones.
        let least_loss = if before.total < before.rules.minimum { 0 } else { before.rules.step };
        let is_lost = |change: &Change| {
            last_breakpoint.map_or_else(
                || before.total - kept_tokens >= least_loss && !is_new_question(change),
                |last| change.parts <= last,
            )
        };
        let broken = change.as_ref().filter(|change| is_lost(change));
        let reason = match (&change, broken) {
            (_, Some(change)) => format!("{}.", wording::describe(change)),
            _ if is_unmarked => {
                "The second has no breakpoint, so it reads nothing that the first wrote.".to_owned()
            }
            (Some(change), _) => {
                format!("{}, which is after what the cache is to serve.", wording::describe(change))
            }
            _ if after.call.coverage == Coverage::ServerHeld => {
                "The tools, instructions and settings are the same, and the server holds the history."
                    .to_owned()
            }
            _ => "The second starts with all of the first.".to_owned(),
        };
        let kept_tokens = if is_unmarked { 0 } else { kept_tokens };
        let fix = broken
            .map(|change| wording::of_kind(change.kind)[2])
            .or(is_unmarked.then_some("Set breakpoints on every request."));
        let sides = change
            .as_ref()
            .zip(excerpts)
            .map(|(change, excerpts)| self.sides([&before, &after], change, excerpts));
        Ok(Diff {
            prefix_kept: change.is_none(),
            tier: change.as_ref().map(|change| change.tier),
            kind: change.as_ref().map(|change| change.kind),
            offset: change.as_ref().and_then(|change| change.offset),
            lost_tokens: (before.total - kept_tokens).max(0),
            kept_tokens,
            basis: self.run.counts.calls[before.id].basis,
            breaks_cache: fix.is_some(),
            reason,
            fix: fix.map(str::to_owned),
            sides: sides.transpose()?,
            path: change.and_then(|change| change.path),
        })
    }

    fn sides(&self, prompts: [&Prompt; 2], change: &Change, excerpts: &Excerpts) -> Result<[Side; 2]> {
        if let Some(values) = &change.values {
            let name = change.path.clone().unwrap_or_default();
            return Ok([0, 1].map(|side| Side {
                label: name.clone(),
                same: String::new(),
                changed: values[side].clone(),
                rest: String::new(),
            }));
        }
        let parts =
            prompts.map(|prompt| prompt.parts.get(change.parts).filter(|part| part.tier == change.tier));
        let read = |side: usize, chars| -> Result<String> {
            parts[side].map_or(Ok(String::new()), |part| {
                Ok(excerpts.text(&self.run.transcript, part.id, chars)?.text)
            })
        };
        // Masking is slow, so long texts are read only as far as their difference.
        let chars = change.offset.unwrap_or(0) + 8 * CONTEXT_BYTES;
        let texts = [read(0, chars)?, read(1, chars)?];
        // A change inside a credential leaves the masked texts alike.
        let near_change = texts[0].ceil_char_boundary(change.offset.unwrap_or(0) + MASK.len());
        let in_mask = texts[0][..near_change].rfind(MASK).filter(|_| texts[0] == texts[1]);
        let at = in_mask.unwrap_or_else(|| first_difference(&texts[0], &texts[1]));
        let [old, new] = [0, 1].map(|side| &texts[side][at..]);
        let mut common_end: usize = old
            .chars()
            .rev()
            .zip(new.chars().rev())
            .take_while(|(a, b)| a == b)
            .map(|(c, _)| c.len_utf8())
            .sum();
        if texts.iter().any(|text| text.chars().count() >= chars) {
            // Both were cut, so their ends say nothing. The first line that differs is marked.
            common_end = usize::MAX;
        }
        if in_mask.is_some() {
            common_end = old.len() - MASK.len();
        }
        Ok([0, 1].map(|side| {
            let (text, tail) = (&texts[side], &texts[side][at..]);
            let changed =
                tail.len().checked_sub(common_end).unwrap_or_else(|| tail.find('\n').unwrap_or(tail.len()));
            let (start, end) = (
                text.floor_char_boundary(at.saturating_sub(CONTEXT_BYTES)),
                tail.floor_char_boundary(CONTEXT_BYTES),
            );
            Side {
                label: parts[side].map_or("Nothing here".into(), |part| label(part.block)),
                same: format!("{}{}", if start > 0 { "…" } else { "" }, &text[start..at]),
                changed: tail[..changed.min(end)].to_owned(),
                rest: format!("{}{}", &tail[changed.min(end)..end], if end < tail.len() { "…" } else { "" }),
            }
        }))
    }
}
