//! The first request of a sub-agent.

use std::sync::Arc;

use ctxscope_core::{Kind, Role};
use serde::Deserialize;

use crate::layout::Layout;
use crate::piece::Piece;
use crate::planner::Thinking;
use crate::view::View;

#[derive(Deserialize)]
pub struct Branch {
    pub task: String,
    /// How many of the parent's latest turns it starts with; None for a fork, which has them all.
    pub turns: Option<usize>,
}

impl Branch {
    pub fn apply(&self, view: &mut View, thinking: Thinking) {
        let (layout, preamble) = (Layout::new(&view.pieces, false), view.preamble());
        let start = self.turns.map_or(0, |turns| layout.latest(0, turns)).max(preamble);
        // The reply that starts the sub-agent has no result yet.
        let is_open = |step: &&super::layout::Unit| {
            let is_unanswered = |place: usize| {
                let piece = &view.pieces[place];
                piece.kind == Kind::ToolCall && !piece.is_server_side && !layout.calls.contains(&Some(place))
            };
            step.places.clone().any(is_unanswered)
        };
        let end = layout
            .steps()
            .next_back()
            .filter(is_open)
            .map_or(view.pieces.len(), |step| step.places.start)
            .max(start);
        view.change_from(preamble, |pieces| {
            pieces.truncate(end - preamble);
            pieces.drain(..start - preamble);
            if thinking == Thinking::Bound && start > preamble {
                pieces.retain(|piece| !(piece.is_thinking() && piece.is_editable));
            }
            pieces.push(Piece::inserted(Role::User, Arc::from(&*self.task), 0));
        });
    }
}
