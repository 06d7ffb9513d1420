//! Runs a policy's stages over a view.

use std::sync::Arc;

use ctxscope_core::numbers::thousands;
use ctxscope_core::{Api, Result, catalog};
use ctxscope_import::editing::ProviderEdit;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::caller::Summarizer;
use crate::economics::EditReport;
use crate::layout::Layout;
use crate::limits::Slots;
use crate::options::{OpenLoop, WindowOptions};
use crate::piece::{Piece, Texts};
use crate::planner_state::{Edit, PlannerState, Target};
use crate::policy::{Action, Policy, Stage, When};
use crate::pressure::{Class, Goal, Limits, Shortfall, Sizes};
use crate::refusal::Refusal;
use crate::view::{FRAMING_TOKENS, View};
use crate::wording;

/// What a model allows to be done to its earlier thinking.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Thinking {
    /// It goes only with its step.
    Required,
    Removable,
    /// It is valid only while all before it is unchanged.
    Bound,
}

impl Thinking {
    pub fn of(model: Option<&str>) -> Self {
        let Some(name) = model.map(catalog::base_name) else { return Self::Bound };
        let version: Vec<u32> = name.split('-').filter_map(|part| part.parse().ok()).collect();
        match version[..] {
            _ if !name.contains("claude") => Self::Required,
            [0..5, ..] | [5] | [5, 0] => Self::Removable,
            _ => Self::Bound,
        }
    }
}

/// What a plan depends on besides the prompt.
pub struct Setting<'a> {
    pub options: &'a WindowOptions,
    pub policy: &'a Policy,
    pub slots: Slots,
    /// In billed tokens.
    pub budget: i64,
    /// Billed tokens for each that we count, and the share of the budget to leave for our error.
    pub scale: f64,
    pub margin: f64,
    pub api: Api,
    pub thinking: Thinking,
    /// A turn must open with thinking.
    pub thinks_manually: bool,
    /// The tool that fetches offloaded text, if the agent has it.
    pub fetch_tool: Option<&'a str>,
    /// The caller's own notes.
    pub notes: &'a [String],
    /// The cache has expired since the last call.
    pub is_cold: bool,
    /// None without a `summarize` function.
    pub summarizer: Option<&'a dyn Summarizer>,
    /// A request that cannot fit is not refused, and is trimmed short of the last resorts.
    pub is_replay: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub reports: Vec<EditReport>,
    pub notices: Vec<String>,
    /// Texts for the store, by ID.
    pub offloads: Vec<(String, String)>,
    /// The tokens in and out of each summary that a model wrote, or would have.
    pub summaries: Vec<(i64, i64)>,
    pub provider_edits: Vec<ProviderEdit>,
    /// What the provider's own edits are expected to take off.
    pub provider_saving: i64,
    pub sorts_tools: bool,
    pub refusal: Option<Refusal>,
}

pub struct Planner<'a> {
    pub view: &'a mut View,
    pub state: &'a mut PlannerState,
    pub outcome: Outcome,
    pub(super) setting: &'a Setting<'a>,
    pub(super) texts: &'a dyn Texts,
    pub(super) limits: Limits,
    pub(super) batch: u32,
    keep_steps: usize,
    /// The first piece that differs from what the model was sent before.
    pub(super) broken_from: usize,
    pub(super) has_summarized: bool,
}

impl<'a> Planner<'a> {
    pub fn new(
        view: &'a mut View,
        state: &'a mut PlannerState,
        setting: &'a Setting<'a>,
        texts: &'a dyn Texts,
    ) -> Self {
        Self {
            limits: Limits::new(setting.budget, &setting.slots, setting.scale, setting.margin),
            batch: state.batches + 1,
            keep_steps: setting.options.keep.as_ref().and_then(|keep| keep.steps).unwrap_or(2),
            outcome: Outcome::default(),
            broken_from: usize::MAX,
            has_summarized: false,
            view,
            state,
            setting,
            texts,
        }
    }

    /// Gives up edits whose content has changed. Thinking may be bound to a prefix that had them.
    pub fn lapse(&mut self, still_valid: Vec<Edit>) {
        self.state.edits = still_valid;
        self.broken_from = 0;
    }

    /// Comes after `shape_frame` and `leave_to_provider`.
    pub async fn trim(&mut self) -> Result<()> {
        let setting = self.setting;
        let is_due = |stage: &Stage| match stage.when() {
            When::Always => true,
            When::Cold => setting.is_cold,
            When::Above(share) => self.total() as f64 > self.limits.soft as f64 * share,
            When::OverBudget | When::LastResort => self.is_over() || self.limits.has_slots(),
        };
        if setting.policy.stages.iter().any(is_due) {
            let can_fit = self.can_fit();
            if can_fit || setting.is_replay {
                self.run_stages(can_fit).await?;
            }
        }
        self.strip_bound_thinking();
        Ok(())
    }

    pub fn soft_limit(&self) -> i64 {
        self.limits.soft
    }

    pub fn is_over(&self) -> bool {
        self.total() > self.limits.soft
    }

    pub fn refuse_if_over(&mut self) {
        if self.total() > self.limits.hard && self.outcome.refusal.is_none() {
            self.outcome.refusal = Some(self.refusal(&self.layout(), false));
        }
    }

    async fn run_stages(&mut self, can_fit: bool) -> Result<()> {
        let (setting, mut layout) = (self.setting, self.layout());
        let (refill, mut sizes) = (setting.policy.refill(), self.sizes(&layout));
        let batch = Goal::of_budget(&sizes, &self.limits, refill);
        // An edit would cost the loop its thinking, so it waits for the loop's end as long as the request fits.
        let waits = self.has_bound_loop(&layout) && !self.is_over();
        for stage in &setting.policy.stages {
            let goal = match stage.when() {
                _ if waits && !matches!(stage.action, Action::Offload | Action::TakeNotes) => continue,
                When::Always => Goal::UTMOST,
                When::Cold if setting.is_cold => Goal::UTMOST,
                When::Cold => continue,
                When::OverBudget => batch,
                When::Above(share) => {
                    Goal::of_total(&sizes, (self.limits.soft as f64 * share) as i64, refill)
                }
                // Neither headroom nor a slot is worth what these stages give up.
                When::LastResort if !self.is_over() || !can_fit => continue,
                When::LastResort => Goal::of_total(&sizes, self.limits.soft, (1.0 + refill) / 2.0),
            };
            let shortfall = goal.shortfall(&sizes);
            if shortfall.remains() {
                let before = (self.state.edits.len(), self.view.total());
                self.run_stage(stage, &layout, shortfall).await?;
                if before != (self.state.edits.len(), self.view.total()) {
                    layout = self.layout();
                    sizes = self.sizes(&layout);
                }
            }
        }
        self.report_slots(&sizes);
        Ok(())
    }

    async fn run_stage(&mut self, stage: &Stage, layout: &Layout, shortfall: Shortfall) -> Result<()> {
        match stage.action {
            Action::Offload => self.offload(stage, layout, shortfall),
            Action::DropThinking => self.drop_thinking(stage, layout, shortfall),
            Action::DropDuplicates => self.drop_duplicates(stage, layout, shortfall),
            Action::ClearResults => self.clear_results(stage, layout, shortfall),
            Action::DropUncited => self.drop_uncited(stage, layout, shortfall),
            Action::OffloadRetrieved => self.offload_retrieved(stage, layout, shortfall),
            Action::Snip => self.snip(stage, layout, shortfall),
            Action::Collapse => self.collapse(stage, layout, shortfall),
            Action::Summarize | Action::Handoff => self.summarize(stage, layout, shortfall).await,
            Action::TakeNotes => self.take_notes(stage, layout).await,
            Action::ShortenTools | Action::DeferTools => self.trim_tools(stage, shortfall),
            Action::Pin | Action::StableFirst | Action::ProviderClear | Action::ProviderCompact => Ok(()),
        }
    }

    /// Refuses before any summary is paid for, if what is protected is itself too large.
    fn can_fit(&mut self) -> bool {
        if self.total() <= self.limits.hard {
            return true;
        }
        let layout = self.layout();
        let trims_tools = |stage: &Stage| matches!(stage.action, Action::ShortenTools | Action::DeferTools);
        let keeps_tools = !self.setting.policy.stages.iter().any(trims_tools);
        let floor = |planner: &Self| {
            let latest = planner.protected_from(&layout);
            let stays = |&(place, piece): &(usize, &Piece)| match Class::of(piece, &layout) {
                Class::Tools => keeps_tools,
                _ if piece.is_thinking() => false,
                _ if piece.is_result() && !piece.is_pinned && planner.setting.fetch_tool.is_some() => false,
                _ => planner.is_protected(&layout, latest, place),
            };
            let staying = planner.view.pieces.iter().enumerate().filter(stays);
            planner.view.overhead + staying.map(|(_, piece)| piece.tokens).sum::<i64>()
        };
        // Little would be left for anything else, the user's own messages included.
        let room = self.limits.soft - self.sizes(&layout).floor;
        if self.limits.soft - floor(self) < room / 4
            && self.setting.options.keep.as_ref().is_none_or(|keep| keep.steps.is_none())
        {
            self.keep_steps = 1;
        }
        let can_fit = floor(self) <= self.limits.hard;
        self.outcome.refusal = (!can_fit && !self.setting.is_replay).then(|| self.refusal(&layout, true));
        can_fit
    }

    fn has_bound_loop(&self, layout: &Layout) -> bool {
        let thinks = |piece: &Piece| piece.is_thinking() && piece.is_editable;
        self.setting.thinking == Thinking::Bound
            && layout.is_in_loop(&self.view.pieces)
            && self.view.pieces[layout.latest(1, 1)..].iter().any(thinks)
    }

    fn strip_bound_thinking(&mut self) {
        if self.setting.thinking != Thinking::Bound || self.broken_from >= self.view.pieces.len() {
            return;
        }
        let layout = self.layout();
        let bound = |from: usize| {
            self.view.pieces[from..].iter().filter(|piece| piece.is_thinking() && piece.is_editable)
        };
        let targets = bound(self.broken_from).map(|piece| Target::dropped(piece.key)).collect();
        if layout.is_in_loop(&self.view.pieces)
            && bound(layout.latest(1, 0).max(self.broken_from)).next().is_some()
        {
            if self.setting.options.open_loop == Some(OpenLoop::Refuse) {
                self.outcome.refusal.get_or_insert_with(Refusal::open_loop);
            }
            self.notice("The edit fell inside a tool loop, so the thinking of the latest reply was stripped too: this model refuses thinking whose prefix has changed.");
        }
        self.commit(Action::DropThinking, targets);
        self.broken_from = usize::MAX;
    }

    fn report_slots(&mut self, sizes: &Sizes) {
        for class in Class::ALL {
            let size = sizes.classes[class as usize];
            if let Some(slot) = self.limits.slots[class as usize].filter(|&slot| size > slot) {
                let [size, slot] =
                    [size, slot].map(|tokens| thousands((tokens as f64 * self.setting.scale).round() as i64));
                self.notice(&format!(
                    "The {} slot holds about {size} tokens, over its {slot}.",
                    class.name()
                ));
            }
        }
    }

    /// Applies an edit, and remembers it.
    pub(super) fn commit(&mut self, action: Action, targets: Vec<Target>) {
        if targets.is_empty() {
            return;
        }
        let edit = Edit { batch: self.batch, action, targets };
        let earlier = std::mem::replace(&mut self.view.changed_from, usize::MAX);
        let reports = &mut self.outcome.reports;
        self.view.apply([&edit], |edit, places, pieces| EditReport::add(reports, edit, places, pieces, true));
        // Removing the oldest thinking leaves the rest valid.
        if action != Action::DropThinking || self.broken_from != usize::MAX {
            self.broken_from = self.broken_from.min(self.view.changed_from);
        }
        self.view.changed_from = self.view.changed_from.min(earlier);
        self.state.batches = self.batch;
        self.state.edits.push(edit);
    }

    /// Text for a place, with a tag that makes it unlike any other, so that it is known again in a fitted history.
    pub(super) fn tagged(&self, place: usize, heading: &str, body: &str) -> String {
        let seed = u64::from(self.batch) << 32 | place.saturating_sub(self.view.preamble()) as u64;
        wording::tagged(xxh3_64_with_seed(&self.view.pieces[place].key.0.to_le_bytes(), seed), heading, body)
    }

    /// `text` in place of a piece, if that is smaller by enough to be worth it.
    pub(super) fn replacement(&self, place: usize, text: String) -> Result<Option<Target>> {
        let (piece, tokens) = (&self.view.pieces[place], self.texts.count(&text)? + FRAMING_TOKENS);
        let is_worth_it = tokens + 2 * FRAMING_TOKENS < piece.tokens;
        Ok(is_worth_it.then(|| Target { key: piece.key, text: Some(Arc::from(text)), tokens, before: None }))
    }

    pub(super) fn notice(&mut self, notice: &str) {
        if !self.outcome.notices.iter().any(|known| known == notice) {
            self.outcome.notices.push(notice.to_owned());
        }
    }

    pub(super) fn text(&self, place: usize) -> Result<String> {
        let piece = &self.view.pieces[place];
        piece.made.as_deref().map_or_else(|| self.texts.text(piece.source), |made| Ok(made.to_owned()))
    }

    /// What the model will be given.
    pub fn total(&self) -> i64 {
        self.view.total() - self.outcome.provider_saving
    }

    pub(super) fn sizes(&self, layout: &Layout) -> Sizes {
        let mut sizes = Sizes::new(self.view, layout, &self.limits);
        sizes.total -= self.outcome.provider_saving;
        sizes.classes[Class::History as usize] -= self.outcome.provider_saving;
        sizes
    }

    pub(super) fn layout(&self) -> Layout {
        Layout::new(&self.view.pieces, self.setting.api == Api::Messages)
    }

    /// The first of the latest pieces, which no stage touches.
    pub(super) fn protected_from(&self, layout: &Layout) -> usize {
        layout.latest(
            self.keep_steps.max(layout.open_steps(&self.view.pieces)),
            self.setting.options.keep.as_ref().and_then(|keep| keep.turns).unwrap_or(0),
        )
    }

    /// The first of the latest pieces that a stage leaves alone.
    pub(super) fn kept_from(&self, layout: &Layout, stage: &Stage) -> usize {
        let messages = self.view.pieces.chunk_by(|a, b| a.message == b.message);
        let in_messages: usize = messages.rev().take(stage.keep_messages.unwrap_or(0)).map(<[_]>::len).sum();
        let own = layout.latest(stage.keep_steps.unwrap_or(0), stage.keep_turns.unwrap_or(0));
        own.min(self.view.pieces.len() - in_messages).min(self.protected_from(layout))
    }

    pub(super) fn is_protected(&self, layout: &Layout, kept_from: usize, place: usize) -> bool {
        let piece = &self.view.pieces[place];
        match layout.is_standing(piece, place) {
            true => !piece.is_retrieved || piece.is_pinned,
            false => place >= kept_from || piece.is_pinned || layout.is_task(piece),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_is_bound_from_version_5_1_on() {
        for model in
            ["claude-fable-5-1", "us.anthropic.claude-opus-5-6-20261221-v1:0", "claude-sonnet-6", "claude"]
        {
            assert_eq!(Thinking::of(Some(model)), Thinking::Bound, "{model}");
        }
        for model in ["claude-opus-5", "claude-opus-4-8", "claude-3-7-sonnet-20250219", "claude-fable-5"] {
            assert_eq!(Thinking::of(Some(model)), Thinking::Removable, "{model}");
        }
        assert_eq!(Thinking::of(Some("deepseek-v4-pro")), Thinking::Required);
    }
}
