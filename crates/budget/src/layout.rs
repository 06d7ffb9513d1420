//! Which pieces must stay or go together for a request to be valid.

use std::ops::Range;

use ctxscope_core::{Kind, Role};
use rustc_hash::FxHashMap;

use crate::piece::Piece;
use crate::wording::Ours;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum UnitKind {
    /// A reply, with its reasoning and the results of its calls.
    Step,
    /// One piece of a user's message.
    User,
    Instruction,
}

#[derive(Debug, Clone)]
pub struct Unit {
    pub places: Range<usize>,
    pub kind: UnitKind,
    /// From 1; 0 before the first user message.
    pub turn: usize,
    pub tokens: i64,
    /// The provider or the caller needs it.
    pub is_locked: bool,
}

pub struct Layout {
    pub units: Vec<Unit>,
    /// By piece: for a result, the piece of its call.
    pub calls: Vec<Option<usize>>,
    /// The message with the latest words of the user.
    pub task: Option<usize>,
}

impl Layout {
    /// With `system_leads_reply`, a system message inside the conversation must be followed by a reply.
    pub fn new(pieces: &[Piece], system_leads_reply: bool) -> Self {
        let mut layout = Self { units: Vec::new(), calls: vec![None; pieces.len()], task: None };
        let mut called: FxHashMap<&str, usize> = FxHashMap::default();
        let (mut turn, preamble) = (0, pieces.iter().take_while(|piece| piece.is_instruction()).count());
        for (place, piece) in pieces.iter().enumerate() {
            let before = place.checked_sub(1).map(|before| &pieces[before]);
            let follows_model =
                before.is_some_and(|before| before.role == Role::Assistant || before.is_server_side);
            let follows_step = layout.units.last().is_some_and(|unit| unit.kind == UnitKind::Step);
            if piece.is_prompt()
                && matches!(piece.kind, Kind::Text)
                && layout.task.replace(piece.message) != Some(piece.message)
            {
                turn += 1;
            }
            if matches!(piece.kind, Kind::ToolCall) {
                called.extend(piece.call_id.as_deref().map(|id| (id, place)));
            } else {
                layout.calls[place] = piece.call_id.as_deref().and_then(|id| called.remove(id));
            }
            let (kind, joins) = match piece.role {
                Role::Assistant => (UnitKind::Step, follows_model),
                Role::Tool => (UnitKind::Step, follows_step),
                Role::User => (UnitKind::User, false),
                // An item that we do not know may be what the reasoning before it led to.
                Role::System | Role::Developer => {
                    (UnitKind::Instruction, follows_model && piece.kind != Kind::System)
                }
            };
            let is_aside = |piece: &Piece| {
                system_leads_reply
                    && place > preamble
                    && piece.role == Role::System
                    && matches!(piece.kind, Kind::System)
            };
            // Such a system message makes one step with its reply.
            let (kind, joins) = match before.is_some_and(is_aside) && piece.role != Role::User {
                true => (UnitKind::Step, true),
                false if is_aside(piece) && pieces.get(place + 1).is_some() => (UnitKind::Step, false),
                false => (kind, joins),
            };
            let is_locked = kind == UnitKind::Instruction
                || piece.is_anchor
                || piece.is_pinned
                || matches!(piece.ours, Some(Ours::Pin | Ours::Moved));
            layout.units.push(Unit { places: place..place + 1, kind, turn, tokens: piece.tokens, is_locked });
            layout.join_from(layout.calls[place].unwrap_or(place).min(place - usize::from(joins)));
        }
        // The latest may well be still in force.
        if let Some(latest) = layout.units.iter_mut().rfind(|unit| pieces[unit.places.start].is_instruction())
        {
            latest.is_locked = true;
        }
        layout
    }

    /// Makes one unit of all from the one that holds `place`.
    fn join_from(&mut self, place: usize) {
        while let Some(last) = self.units.pop_if(|last| last.places.start > place) {
            let unit = self.units.last_mut().expect("the first unit starts at 0");
            unit.places.end = last.places.end;
            unit.tokens += last.tokens;
            unit.is_locked |= last.is_locked || last.kind == UnitKind::User;
        }
    }

    /// Results may share a message with the user's words, and are no part of them.
    pub fn is_task(&self, piece: &Piece) -> bool {
        Some(piece.message) == self.task && piece.role == Role::User
    }

    /// Whether a piece is part of the system prompt, or an instruction that stands alone.
    pub fn is_standing(&self, piece: &Piece, place: usize) -> bool {
        piece.is_instruction()
            && self.units[self.units.partition_point(|unit| unit.places.end <= place)].is_locked
    }

    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Unit> + Clone {
        self.units.iter().filter(|unit| unit.kind == UnitKind::Step)
    }

    pub fn turns(&self) -> usize {
        self.units.last().map_or(0, |unit| unit.turn)
    }

    /// The first piece of the latest `steps` steps and `turns` turns, whichever reach further back.
    pub fn latest(&self, steps: usize, turns: usize) -> usize {
        let end = self.calls.len();
        let start = |unit: &Unit| unit.places.start;
        let of_steps = self.steps().rev().take(steps).last().map_or(end, start);
        let of_turns = self.units.iter().find(|unit| unit.turn + turns > self.turns()).map_or(end, start);
        of_steps.min(of_turns)
    }

    /// 1 if the last step is not over: its results are yet to be answered, or it is the start of the reply.
    pub fn open_steps(&self, pieces: &[Piece]) -> usize {
        usize::from(
            self.is_in_loop(pieces) || self.units.last().is_some_and(|last| last.kind == UnitKind::Step),
        )
    }

    /// Whether the next call goes on with a reply that called tools.
    pub fn is_in_loop(&self, pieces: &[Piece]) -> bool {
        self.steps().next_back().is_some_and(|step| pieces[step.places.end - 1].is_result())
    }
}
