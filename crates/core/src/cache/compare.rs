//! Two calls side by side.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::change::Change;
use super::prompt::Prompt;
use super::spot::first_difference;
use super::{ChangeKind, Inspector, Tier, wording};
use crate::report::{Excerpts, label};
use crate::{Basis, CallId, Result};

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
    /// False if the prefix is kept, or the change lies after the first request's last breakpoint.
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
        let change = self.change(&before, &after)?;
        let kept_tokens = change
            .as_ref()
            .map_or(Ok(before.total), |change| self.kept_tokens(&before, &after, Some(change)))?;
        let last_breakpoint = before.breakpoints().iter().map(|at| at.part).max();
        let breaks_cache =
            change.as_ref().is_some_and(|change| last_breakpoint.is_none_or(|last| change.parts <= last));
        let reason = match &change {
            None => "The second starts with all of the first.".to_owned(),
            Some(change) if breaks_cache => format!("{}.", wording::describe(change)),
            Some(change) => format!("{}, which is after the last breakpoint.", wording::describe(change)),
        };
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
            basis: self.analysis.counts.calls[before.id].basis,
            breaks_cache,
            reason,
            fix: change
                .as_ref()
                .filter(|_| breaks_cache)
                .map(|change| wording::of_kind(change.kind)[2].to_owned()),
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
        let read = |side: usize, chars| {
            parts[side].map_or(Ok(String::new()), |part| {
                Ok(excerpts.text(&self.analysis.transcript, part.id, chars)?.text)
            })
        };
        // Masking is slow, so long texts are read only as far as their difference.
        let chars = change.offset.unwrap_or(0) + 8 * CONTEXT_BYTES;
        let texts = [read(0, chars)?, read(1, chars)?];
        let at = first_difference(&texts[0], &texts[1]);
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
