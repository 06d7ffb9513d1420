//! Stages that shrink single pieces and leave the conversation's shape as it is.

use std::cmp::Reverse;

use ctxscope_core::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::extract::{Passage, STANDS_OUT, extract};
use crate::layout::Layout;
use crate::piece::Piece;
use crate::planner::{Planner, Thinking};
use crate::planner_state::Target;
use crate::policy::{Action, Stage, When};
use crate::pressure::{Class, Shortfall};
use crate::{tools, wording};

/// A smaller result costs about as much as its stub.
const WORTH_CLEARING: i64 = 100;
const RESULT_CHARS: usize = 50_000;
const STEP_CHARS: usize = 200_000;
const PREVIEW_CHARS: usize = 2_000;

impl Planner<'_> {
    /// Offers each place to `edit`, in order, until the shortfall is met.
    pub(super) fn edit_each(
        &mut self,
        action: Action,
        layout: &Layout,
        places: Vec<usize>,
        mut shortfall: Shortfall,
        mut edit: impl FnMut(&mut Self, usize) -> Result<Option<Target>>,
    ) -> Result<()> {
        let mut targets = Vec::new();
        for place in places {
            let (class, tokens) =
                (Class::of(&self.view.pieces[place], layout), self.view.pieces[place].tokens);
            if let Some(target) = if shortfall.wants(class) { edit(self, place)? } else { None } {
                shortfall.shed(class, tokens - target.tokens);
                targets.push((place, target));
            }
        }
        targets.sort_by_key(|&(place, _)| place);
        self.commit(action, targets.into_iter().map(|(_, target)| target).collect());
        Ok(())
    }

    /// The places of the pieces that a stage may change, of those that `wanted` picks.
    pub(super) fn editable(
        &self,
        stage: &Stage,
        layout: &Layout,
        wanted: impl Fn(&Piece) -> bool,
    ) -> Vec<usize> {
        let kept_from = self.kept_from(layout, stage);
        let is_editable = |&place: &usize| {
            let piece = &self.view.pieces[place];
            piece.is_editable
                && piece.ours.is_none()
                && wanted(piece)
                && !stage.excepts(piece)
                && !self.is_protected(layout, kept_from, place)
        };
        (0..self.view.pieces.len()).filter(is_editable).collect()
    }

    pub(super) fn is_repeatable(&self, piece: &Piece) -> bool {
        piece.name.as_deref().is_some_and(|name| {
            tools::is_read_only(name)
                || self.setting.fetch_tool == Some(name)
                || self.setting.options.repeatable.iter().flatten().any(|declared| declared == name)
        })
    }

    pub(crate) fn drop_thinking(
        &mut self,
        stage: &Stage,
        layout: &Layout,
        shortfall: Shortfall,
    ) -> Result<()> {
        if self.setting.thinking == Thinking::Required {
            return Ok(());
        }
        let mut places = self.editable(stage, layout, Piece::is_thinking);
        let end = if self.setting.thinks_manually { layout.latest(0, 1) } else { usize::MAX };
        // What remains must be one unbroken run.
        let thinking =
            (0..end.min(self.view.pieces.len())).filter(|&place| self.view.pieces[place].is_thinking());
        places.truncate(thinking.zip(&places).take_while(|(any, editable)| any == *editable).count());
        // Where the provider leaves it out of the prompt anyway, there is nothing to gain.
        if places.iter().all(|&place| self.view.pieces[place].tokens == 0) {
            return Ok(());
        }
        self.edit_each(stage.action, layout, places, shortfall, |planner, place| {
            Ok(Some(Target::dropped(planner.view.pieces[place].key)))
        })
    }

    pub(crate) fn drop_duplicates(
        &mut self,
        stage: &Stage,
        layout: &Layout,
        shortfall: Shortfall,
    ) -> Result<()> {
        let (mut texts, mut calls) = (FxHashSet::default(), FxHashSet::default());
        let mut outdated: FxHashMap<usize, &str> = FxHashMap::default();
        for (place, piece) in self.view.pieces.iter().enumerate().rev() {
            if !(piece.is_result() || piece.is_retrieved)
                || piece.ours.is_some()
                || piece.tokens < WORTH_CLEARING
                || piece.has_failed()
            {
                continue;
            }
            let call =
                layout.calls[place].filter(|_| self.is_repeatable(piece)).map(|call| &self.view.pieces[call]);
            let is_superseded = call.is_some_and(|call| !calls.insert((&call.name, call.text)));
            if !piece.has_media && !texts.insert(piece.text) {
                outdated.insert(place, wording::DUPLICATE);
            } else if is_superseded {
                outdated.insert(place, wording::SUPERSEDED);
            }
        }
        let mut places = self.editable(stage, layout, |_| true);
        places.retain(|place| outdated.contains_key(place));
        self.edit_each(stage.action, layout, places, shortfall, |planner, place| {
            planner.stub(place, outdated[&place], "")
        })
    }

    pub(crate) fn clear_results(
        &mut self,
        stage: &Stage,
        layout: &Layout,
        shortfall: Shortfall,
    ) -> Result<()> {
        let mut places = self.old_results(stage, layout);
        // Those that have cost most go first, so that few need to.
        places.sort_by_key(|&place| {
            Reverse(self.view.pieces[place].tokens * (self.view.pieces.len() - place) as i64)
        });
        let summarizes = self.summarizer().is_some()
            && self.setting.policy.stages.iter().any(|stage| stage.action == Action::Summarize);
        self.edit_each(stage.action, layout, places, shortfall, |planner, place| {
            let piece = planner.view.pieces[place].clone();
            let extract_of = |share: i64, most: i64, least: i32| {
                let allowance = (piece.tokens / share).clamp(most.min(40), most);
                match most {
                    0 => Ok(String::new()),
                    _ => extract(
                        &[Passage::of_result(String::new(), planner.text(place)?)],
                        allowance,
                        least,
                        planner.texts,
                    ),
                }
            };
            let most = stage.extract_tokens.unwrap_or(120);
            if planner.is_repeatable(&piece) {
                let lines = extract_of(10, most, STANDS_OUT)?;
                planner.stub(
                    place,
                    &wording::repeatable(piece.name.as_deref().unwrap_or_default(), !lines.is_empty()),
                    &lines,
                )
            } else if piece.has_media {
                // Neither the store nor an extract holds an image.
                Ok(None)
            } else if planner.setting.fetch_tool.is_some() {
                let lines = extract_of(10, most, STANDS_OUT)?;
                planner.offloaded(place, &lines)
            } else if summarizes {
                Ok(None)
            } else {
                let lines = extract_of(6, 2 * most.max(60), i32::MIN)?;
                planner.stub(place, &wording::extracted(piece.tokens), &lines)
            }
        })
    }

    pub(super) fn old_results(&self, stage: &Stage, layout: &Layout) -> Vec<usize> {
        let results = (0..self.view.pieces.len()).filter(|&place| self.view.pieces[place].is_result());
        let kept_from = results.rev().take(stage.keep_results.unwrap_or(0)).last().unwrap_or(usize::MAX);
        let mut places =
            self.editable(stage, layout, |piece| piece.is_result() && piece.tokens >= WORTH_CLEARING);
        places.retain(|&place| place < kept_from);
        places
    }

    /// Unlike other stages it takes the latest results too, so that they are never sent whole.
    pub(crate) fn offload(&mut self, stage: &Stage, layout: &Layout, shortfall: Shortfall) -> Result<()> {
        let Some(fetch_tool) = self.setting.fetch_tool else {
            if stage.when() != When::LastResort {
                self.notice(
                    "Nothing is offloaded, since the request has no tool named by the fetchTool option.",
                );
            }
            return Ok(());
        };
        let preview = stage.preview_chars.unwrap_or(PREVIEW_CHARS);
        let mut places = Vec::new();
        for step in layout.steps() {
            let piece = |place: usize| &self.view.pieces[place];
            let mut results: Vec<usize> =
                step.places.clone().filter(|&place| piece(place).is_result()).collect();
            results.sort_by_key(|&place| Reverse(piece(place).chars));
            let mut together: usize = results.iter().map(|&place| piece(place).chars).sum();
            for place in results {
                let (piece, name) = (piece(place), piece(place).name.as_deref().unwrap_or_default());
                let own = stage.tool_chars.as_ref().and_then(|limits| limits.get(name).copied());
                let limit = own.or(stage.chars).or(tools::own_result_limit(name)).unwrap_or(RESULT_CHARS);
                // Reading an offloaded file back would offload it again.
                let would_loop = name == fetch_tool || (tools::reads_files(name) && own.is_none());
                let can_go =
                    piece.is_editable && !piece.is_pinned && !piece.has_media && piece.ours.is_none();
                let is_large = piece.chars > limit || together > stage.step_chars.unwrap_or(STEP_CHARS);
                if can_go && is_large && !would_loop && !stage.excepts(piece) {
                    together -= piece.chars.saturating_sub(preview);
                    places.push(place);
                }
            }
        }
        places.sort();
        self.edit_each(stage.action, layout, places, shortfall, |planner, place| {
            let start: String = planner
                .text(place)?
                .chars()
                .take(preview.min(planner.view.pieces[place].chars / 2))
                .collect();
            planner.offloaded(place, &start)
        })
    }

    pub(super) fn stub(&self, place: usize, heading: &str, body: &str) -> Result<Option<Target>> {
        self.replacement(place, self.tagged(place, heading, body))
    }

    pub(super) fn offloaded(&mut self, place: usize, preview: &str) -> Result<Option<Target>> {
        let text = self.text(place)?;
        let id = format!("{:016x}", xxh3_64(text.as_bytes()));
        let heading = wording::offloaded(
            self.setting.fetch_tool.unwrap_or_default(),
            &id,
            self.view.pieces[place].chars,
        );
        let target = self.stub(place, &heading, preview)?;
        if target.is_some() && !self.state.offloaded.contains(&id) {
            self.state.offloaded.push(id.clone());
            self.outcome.offloads.push((id, text));
        }
        Ok(target)
    }
}

impl Stage {
    pub(super) fn excepts(&self, piece: &Piece) -> bool {
        self.except_tools.iter().flatten().any(|tool| piece.name.as_deref() == Some(tool))
    }
}
