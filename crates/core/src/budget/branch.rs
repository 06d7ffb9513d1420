//! The first request of a sub-agent.

use std::rc::Rc;

use serde::Deserialize;

use super::layout::Layout;
use super::{Slot, Thinking, View};
use crate::{Kind, Role};

#[derive(Deserialize)]
pub struct Branch {
    pub task: String,
    /// How many of the parent's latest turns it starts with; None for a fork, which has them all.
    pub turns: Option<usize>,
}

impl Branch {
    pub fn apply(&self, view: &mut View, thinking: Thinking) {
        let (layout, preamble) = (Layout::new(&view.slots, false), view.preamble());
        let start = self.turns.map_or(0, |turns| layout.latest(0, turns)).max(preamble);
        // The reply that starts the sub-agent has no result yet.
        let is_open = |step: &&super::layout::Unit| {
            let is_unanswered = |place: usize| {
                let piece = &view.slots[place].piece;
                piece.kind == Kind::ToolCall && !piece.is_server_side && !layout.calls.contains(&Some(place))
            };
            step.slots.clone().any(is_unanswered)
        };
        let end = layout
            .steps()
            .next_back()
            .filter(is_open)
            .map_or(view.slots.len(), |step| step.slots.start)
            .max(start);
        view.change_from(preamble, |slots| {
            slots.truncate(end - preamble);
            slots.drain(..start - preamble);
            if thinking == Thinking::Bound && start > preamble {
                slots.retain(|slot| !(slot.piece.is_thinking() && slot.piece.is_editable));
            }
            slots.push(Slot::inserted(Role::User, Rc::from(&*self.task), 0));
        });
    }
}
