//! Stages for what the caller marks as retrieved.

use ctxscope_core::{Result, Role};
use rustc_hash::FxHashMap;

use crate::layout::Layout;
use crate::planner::Planner;
use crate::policy::Stage;
use crate::pressure::Shortfall;
use crate::terms::traces;
use crate::wording;

/// A chunk is given this many replies in which to be used.
const REPLIES_TO_WAIT: usize = 3;

impl Planner<'_> {
    pub(crate) fn drop_uncited(
        &mut self,
        stage: &Stage,
        layout: &Layout,
        shortfall: Shortfall,
    ) -> Result<()> {
        let mut places = self.editable(stage, layout, |piece| piece.is_retrieved && !piece.has_media);
        // A system block may have been put there for this very call.
        places.retain(|&place| {
            !self.view.pieces[place].is_instruction()
                && layout.steps().rev().take_while(|step| step.places.start > place).count()
                    >= REPLIES_TO_WAIT
        });
        let Some(&first) = places.first() else { return Ok(()) };
        let mut last_said: FxHashMap<u64, usize> = FxHashMap::default();
        for place in
            (first..self.view.pieces.len()).filter(|&place| self.view.pieces[place].role == Role::Assistant)
        {
            last_said.extend(traces(&self.text(place)?).into_iter().map(|trace| (trace, place)));
        }
        self.edit_each(stage.action, layout, places, shortfall, |planner, place| {
            let is_cited = traces(&planner.text(place)?)
                .iter()
                .any(|trace| last_said.get(trace).is_some_and(|&said| said > place));
            if is_cited { Ok(None) } else { planner.stub(place, wording::UNCITED, "") }
        })
    }

    pub(crate) fn offload_retrieved(
        &mut self,
        stage: &Stage,
        layout: &Layout,
        shortfall: Shortfall,
    ) -> Result<()> {
        if self.setting.fetch_tool.is_none() {
            return Ok(());
        }
        let places = self.editable(stage, layout, |piece| piece.is_retrieved && !piece.has_media);
        self.edit_each(stage.action, layout, places, shortfall, |planner, place| {
            let title: String = planner.text(place)?.trim_start().chars().take(120).collect();
            planner.offloaded(place, &title)
        })
    }
}
