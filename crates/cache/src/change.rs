//! The first thing that differs between two prompts.

use ctxscope_core::cache_rules::{Entries, Tier};
use ctxscope_core::mask::{mask, mask_name};
use ctxscope_core::source::BodyReader;
use ctxscope_core::{Coverage, Kind, Result};
use ctxscope_import::Level;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::change_kind::ChangeKind;
use crate::inspector::Inspector;
use crate::prompt::{Link, Prompt};
use crate::spot::{self, Spot};

impl ChangeKind {
    /// Whether nobody would make this change on purpose.
    pub(super) fn is_accidental(self) -> bool {
        matches!(
            self,
            Self::Timestamp
                | Self::Uuid
                | Self::Counter
                | Self::Whitespace
                | Self::KeyOrder
                | Self::ToolsReordered
        )
    }
}

pub struct Change {
    /// The number of parts before it.
    pub parts: usize,
    pub tier: Tier,
    pub kind: ChangeKind,
    pub path: Option<String>,
    pub offset: Option<usize>,
    /// How much of the first part that differs comes before it, from 0 to 1.
    pub share_before: f64,
    /// And how much of it comes after, unchanged.
    pub share_after: f64,
    /// The old and new value of a setting or of the model.
    pub values: Option<[String; 2]>,
}

/// The change by the prompts' structure alone, which needs no reading. None if `after` starts with all of `before`.
pub fn outline(before: &Prompt, after: &Prompt) -> Option<Change> {
    let parts = before.shared_parts(after);
    let change = |tier, kind| Change {
        parts,
        tier,
        kind,
        path: None,
        offset: None,
        share_before: 0.0,
        share_after: 0.0,
        values: None,
    };
    let models = [before, after].map(|prompt| prompt.call.model.as_deref().unwrap_or_default());
    if before.model != after.model || is_other_snapshot(models) {
        let values = Some(models.map(str::to_owned));
        return Some(Change {
            parts: 0,
            path: Some("model".into()),
            values,
            ..change(Tier::Model, ChangeKind::ModelChanged)
        });
    }
    let (old, new) = (&before.parts[parts..], &after.parts[parts..]);
    let rules = &before.rules;
    let tier = [old.first()?]
        .into_iter()
        .chain(new.first())
        .map(|part| part.tier)
        .min_by_key(|&tier| rules.order(tier))?;
    let mut settings = rules.settings.iter().zip(before.settings.iter().zip(&after.settings));
    if let Some((setting, values)) =
        settings.find(|(setting, (old, new))| old != new && rules.order(setting.loses) <= rules.order(tier))
    {
        let values = Some([values.0, values.1].map(|value| mask(&value.to_string())));
        return Some(Change {
            path: Some(setting.path.clone()),
            values,
            ..change(Tier::Settings, ChangeKind::SettingChanged)
        });
    }
    // History that the server holds cannot be edited from here.
    if tier == Tier::Messages && after.call.coverage == Coverage::ServerHeld {
        return None;
    }
    Some(change(
        tier,
        match tier {
            Tier::Tools => among_tools(old, new),
            Tier::System => ChangeKind::SystemEdited,
            Tier::Messages => in_history(old, new),
            Tier::Model | Tier::Settings => ChangeKind::SettingChanged,
        },
    ))
}

/// An alias and its dated name are one model; two dated names are two.
fn is_other_snapshot(models: [&str; 2]) -> bool {
    let [a, b] = models.map(ctxscope_core::catalog::spelling);
    a != b
        && [a, b]
            .iter()
            .all(|name| name.trim_end_matches("-latest") != ctxscope_core::catalog::base_name(name))
}

fn among_tools(old: &[Link], new: &[Link]) -> ChangeKind {
    let names = |parts: &[Link]| {
        parts
            .iter()
            .take_while(|part| part.tier == Tier::Tools)
            .map(|part| part.block.name.clone())
            .collect::<Vec<_>>()
    };
    let (old, new) = (names(old), names(new));
    let (stays, was_there) =
        (old.first().map(|name| new.contains(name)), new.first().map(|name| old.contains(name)));
    match (stays, was_there) {
        _ if old.first() == new.first() => ChangeKind::ToolEdited,
        (Some(true), Some(true)) => ChangeKind::ToolsReordered,
        (Some(false), Some(false)) if old.len() == new.len() => ChangeKind::ToolEdited,
        (Some(false), _) => ChangeKind::ToolRemoved,
        _ => ChangeKind::ToolAdded,
    }
}

/// By how much of the old history is skipped, and how much is put in its place, before the two meet again.
fn in_history(old: &[Link], new: &[Link]) -> ChangeKind {
    let Some(first) = new.first() else { return ChangeKind::HistoryTrimmed };
    if old[0].block.is_thinking() && !first.block.is_thinking() {
        return ChangeKind::ThinkingStripped;
    }
    let old_places: FxHashMap<u64, usize> =
        old.iter().enumerate().rev().map(|(index, part)| (part.fingerprint(), index)).collect();
    let meets = |(inserted, part): (usize, &Link)| {
        let skipped = *old_places.get(&part.fingerprint())?;
        let goes_on = old
            .get(skipped + 1)
            .zip(new.get(inserted + 1))
            .is_none_or(|(old, new)| old.fingerprint() == new.fingerprint());
        goes_on.then_some((skipped, inserted))
    };
    match new.iter().enumerate().find_map(meets).unwrap_or((old.len(), new.len())) {
        _ if matches!(first.block.kind, Kind::Summary { .. }) => ChangeKind::HistoryCompacted,
        (1.., 0) => ChangeKind::HistoryTrimmed,
        (skipped, inserted) if skipped >= inserted + 2 => ChangeKind::HistoryCompacted,
        _ => ChangeKind::HistoryEdited,
    }
}

impl Inspector<'_> {
    /// Adds the path, the offset and the nature to a change's [`outline`].
    pub(super) fn pinpoint(&self, before: &Prompt, after: &Prompt, mut change: Change) -> Result<Change> {
        if change.path.is_some() {
            return Ok(change);
        }
        let levels =
            |prompt: &Prompt| match prompt.parts.get(change.parts).filter(|part| part.tier == change.tier) {
                Some(part) => self.levels(prompt, part),
                None => Ok(Vec::new()),
            };
        let (old, new) = (levels(before)?, levels(after)?);
        let spot = match change.kind {
            ChangeKind::ToolEdited
            | ChangeKind::SystemEdited
            | ChangeKind::HistoryEdited
            | ChangeKind::SettingChanged => spot::find(&old, &new),
            _ => None,
        };
        let is_removal = matches!(
            change.kind,
            ChangeKind::ToolRemoved | ChangeKind::ThinkingStripped | ChangeKind::HistoryTrimmed
        );
        let whole = if is_removal || new.is_empty() { old } else { new };
        let Spot { path, offset, kind, share_before, share_after } =
            spot.unwrap_or_else(|| Spot { path: element_path(&whole, change.kind), ..Spot::default() });
        change = Change { offset, share_before, share_after, kind: kind.unwrap_or(change.kind), ..change };
        change.path = (before.call.request.is_some() && !path.is_empty()).then(|| mask_name(&path));
        Ok(change)
    }

    /// Without the request, a block's body stands for it.
    pub(super) fn levels(&self, prompt: &Prompt, part: &Link) -> Result<Vec<Level>> {
        let place = (prompt.id, part.position);
        let levels = match self.last_located.take() {
            Some((last, levels)) if last == place => levels,
            _ => ctxscope_import::locate(self.sources, &self.run.transcript, prompt.call, part.position)?,
        };
        self.last_located.replace(Some((place, levels.clone())));
        if !levels.is_empty() {
            return Ok(levels);
        }
        Ok(vec![Level {
            path: String::new(),
            value: Value::from(BodyReader::new(self.sources).text(&part.block.body)?),
        }])
    }

    /// How much of `before` a cache could still serve.
    pub(super) fn kept_tokens(
        &self,
        before: &Prompt,
        after: &Prompt,
        change: Option<&Change>,
    ) -> Result<i64> {
        let by_token = before.rules.entries == Entries::Prefixes;
        match (change, self.shared_tokens.filter(|_| by_token && before.call.request.is_some())) {
            (Some(change), _) if change.tier == Tier::Model => Ok(0),
            (_, Some(shared_tokens)) => shared_tokens(before.id, after.id),
            (None, _) => Ok(before.total),
            (Some(change), _) => {
                let within = before.tokens_in(change.parts, change.share_before);
                Ok(before.tokens_before(change.parts) + if by_token { within } else { 0 })
            }
        }
    }
}

/// The list element that was added, removed or moved: a whole message, or a part of one.
fn element_path(levels: &[Level], kind: ChangeKind) -> String {
    let mut elements = levels.iter().filter(|level| level.path.ends_with(']'));
    let element = match kind {
        ChangeKind::HistoryTrimmed | ChangeKind::HistoryCompacted => elements.next_back(),
        _ => elements.next(),
    };
    element.or(levels.first()).map(|level| level.path.clone()).unwrap_or_default()
}
