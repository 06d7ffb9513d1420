//! Stages that remove whole steps and messages.

use std::sync::Arc;

use ctxscope_core::{Kind, Result, Role};
use rustc_hash::FxHashSet;

use crate::caller::Purpose;
use crate::extract::extract;
use crate::layout::{Layout, Unit, UnitKind};
use crate::planner::Planner;
use crate::planner_state::Target;
use crate::policy::{Action, Stage, When};
use crate::pressure::{Class, Shortfall};
use crate::view::FRAMING_TOKENS;
use crate::{tools, wording};

const COLLAPSED_TOKENS: i64 = 150;
/// What is spared for after a summary may take this share of the room for history.
const RESTORED_SHARE: i64 = 6;

impl Planner<'_> {
    pub(crate) fn snip(&mut self, stage: &Stage, layout: &Layout, mut shortfall: Shortfall) -> Result<()> {
        shortfall.reserve(3 * FRAMING_TOKENS);
        let units = self.oldest(self.removable(stage, layout), layout, shortfall);
        self.cut(stage.action, layout, &units, wording::SNIPPED, "").map(drop)
    }

    /// Each finished turn's steps become a few lines.
    pub(crate) fn collapse(
        &mut self,
        stage: &Stage,
        layout: &Layout,
        mut shortfall: Shortfall,
    ) -> Result<()> {
        let mut units = self.removable(stage, layout);
        units.retain(|unit| unit.kind == UnitKind::Step && unit.turn < layout.turns());
        let mut cuts = Vec::new();
        for turn in units.chunk_by(|a, b| a.turn == b.turn) {
            if !shortfall.wants(Class::History) {
                break;
            }
            let tokens: i64 = turn.iter().map(|unit| unit.tokens).sum();
            let allowance = stage.max_tokens.unwrap_or(COLLAPSED_TOKENS).min(tokens / 3);
            let lines = extract(
                &self.passages(turn.iter().flat_map(|unit| unit.places.clone()))?,
                allowance,
                i32::MIN,
                self.texts,
            )?;
            let targets =
                self.targets(layout, turn, &wording::summary_heading(Purpose::Summary, true), &lines)?;
            shortfall.shed(Class::History, if targets.is_empty() { 0 } else { tokens - allowance });
            cuts.push(targets);
        }
        cuts.into_iter().for_each(|targets| self.commit(stage.action, targets));
        Ok(())
    }

    /// The units that a stage may remove, oldest first.
    pub(super) fn removable<'l>(&self, stage: &Stage, layout: &'l Layout) -> Vec<&'l Unit> {
        let (pieces, kept_from) = (&self.view.pieces, self.kept_from(layout, stage));
        let takes_all = matches!(stage.action, Action::Handoff | Action::ProviderCompact);
        let (users, first_user) =
            (takes_all || stage.users == Some(true), takes_all || stage.first_user == Some(true));
        let turns = stage.from_turn.unwrap_or(0)..stage.up_to_turn.unwrap_or(usize::MAX);
        let opener = self.opening_thought(layout).map(|unit| unit.places.start);
        let is_removable = |unit: &&Unit| {
            let is_users = pieces[unit.places.start].is_prompt();
            !unit.is_locked
                && turns.contains(&unit.turn)
                && (!pieces[unit.places.start].is_instruction() || stage.when() == When::LastResort)
                && Some(unit.places.start) != opener
                && (!is_users || if unit.turn <= 1 { first_user } else { users })
                && !unit.places.clone().any(|place| self.is_protected(layout, kept_from, place))
        };
        let mut units: Vec<&Unit> = layout.units.iter().filter(is_removable).collect();
        if let Some(files) = stage.restore_files {
            self.spare(&mut units, layout, files);
        }
        units
    }

    /// With manual thinking a turn must open with a thinking block, so the loop's latest step that has one stays.
    fn opening_thought<'l>(&self, layout: &'l Layout) -> Option<&'l Unit> {
        let applies = self.setting.thinks_manually && layout.is_in_loop(&self.view.pieces);
        let in_turn = layout.steps().rev().take_while(|step| applies && step.turn == layout.turns());
        in_turn.into_iter().find(|step| self.view.pieces[step.places.start].is_thinking())
    }

    /// Takes out memory files, the latest plan, and the latest reads of a few files.
    fn spare(&self, units: &mut Vec<&Unit>, layout: &Layout, files: usize) {
        let pieces = &self.view.pieces;
        let mut room = (self.limits.soft - self.sizes(layout).floor) / RESTORED_SHARE;
        let (mut spared, mut read, mut has_plan) = (Vec::new(), FxHashSet::default(), false);
        for unit in layout.units.iter().rev() {
            for place in unit.places.clone() {
                let (piece, name) = (&pieces[place], pieces[place].name.as_deref().unwrap_or_default());
                let rank = match piece.kind {
                    Kind::Injected { .. } if name == "Memory file" => 0,
                    Kind::ToolCall if tools::plans(name) && !std::mem::replace(&mut has_plan, true) => 1,
                    Kind::ToolResult { .. } if tools::reads_files(name) && read.len() < files => {
                        let is_new = read.insert(layout.calls[place].map(|call| pieces[call].text));
                        if is_new && piece.ours.is_none() { 2 } else { continue }
                    }
                    _ => continue,
                };
                spared.push((rank, unit.places.start));
            }
        }
        spared.sort_by_key(|&(rank, _)| rank);
        for (_, start) in spared {
            if let Some(index) =
                units.iter().position(|unit| unit.places.start == start && unit.tokens <= room)
            {
                room -= units.remove(index).tokens;
            }
        }
    }

    /// The oldest of `units` that make up the shortfall.
    pub(super) fn oldest<'l>(
        &self,
        mut units: Vec<&'l Unit>,
        layout: &Layout,
        mut shortfall: Shortfall,
    ) -> Vec<&'l Unit> {
        let mut last_message = None;
        units.retain(|unit| {
            let pieces = self.view.pieces[unit.places.clone()].iter();
            let message = self.view.pieces[unit.places.start].message;
            // A question does not stay without the start of its message.
            let is_taken = last_message == Some(message)
                || pieces.clone().any(|piece| shortfall.wants(Class::of(piece, layout)));
            if is_taken {
                pieces.for_each(|piece| shortfall.shed(Class::of(piece, layout), piece.tokens));
                last_message = Some(message).filter(|_| unit.kind == UnitKind::User);
            }
            is_taken
        });
        units
    }

    /// Removes `units` and puts a message in their place. Returns false if that would save nothing.
    pub(super) fn cut(
        &mut self,
        action: Action,
        layout: &Layout,
        units: &[&Unit],
        heading: &str,
        body: &str,
    ) -> Result<bool> {
        let targets = self.targets(layout, units, heading, body)?;
        let is_made = !targets.is_empty();
        self.commit(action, targets);
        Ok(is_made)
    }

    /// One mark of a cut in place of another would break the cache for nothing, and say less.
    fn are_only_marks(&self, units: &[&Unit]) -> Result<bool> {
        for place in units.iter().flat_map(|unit| unit.places.clone()) {
            if self.view.pieces[place].ours.is_none() || !wording::is_mark(&self.text(place)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn targets(&self, layout: &Layout, units: &[&Unit], heading: &str, body: &str) -> Result<Vec<Target>> {
        let pieces = &self.view.pieces;
        let role_at = |place: Option<usize>| Some(pieces.get(place?)?.role);
        let runs: Vec<_> = units.chunk_by(|a, b| a.places.end == b.places.start).collect();
        let mut targets = Vec::new();
        for (index, run) in runs.iter().enumerate() {
            let (start, end) = (run[0].places.start, run[run.len() - 1].places.end);
            targets.extend(pieces[start..end].iter().map(|piece| Target::dropped(piece.key)));
            let last = targets.last_mut().expect("a run is not empty");
            let follows_user = start
                .checked_sub(1)
                .is_some_and(|before| pieces[before].role == Role::User || pieces[before].is_result());
            let opener =
                self.opening_thought(layout).map(|unit| unit.places.start).filter(|&opener| opener < start);
            let text = match index + 1 == runs.len() {
                true => self.tagged(end - 1, heading, body),
                false
                    if index == 0
                        && runs
                            .iter()
                            .any(|run| role_at(Some(run[run.len() - 1].places.end)) == Some(Role::User)) =>
                {
                    self.tagged(end - 1, wording::ANSWERED, "")
                }
                // A reply must follow a user's message or a result.
                false if !follows_user && role_at(Some(end)) != Some(Role::User) => {
                    self.tagged(end - 1, wording::SNIPPED, "")
                }
                false => continue,
            };
            last.tokens = self.texts.count(&text)? + FRAMING_TOKENS;
            last.text = Some(Arc::from(text));
            last.before = opener.filter(|_| follows_user).map(|opener| pieces[opener].key);
        }
        let removed: i64 = units.iter().map(|unit| unit.tokens).sum();
        if self.are_only_marks(units)?
            || removed < targets.iter().map(|target| target.tokens).sum::<i64>() + FRAMING_TOKENS
        {
            targets.clear();
        }
        Ok(targets)
    }
}
