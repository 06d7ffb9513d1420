//! How far a prompt is over its budget and its slots.

use ctxscope_core::Kind;

use crate::layout::{Layout, UnitKind};
use crate::limits::Slots;
use crate::piece::Piece;
use crate::view::View;

/// The slots of a budget.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Class {
    System,
    Tools,
    Retrieved,
    History,
    Task,
}

impl Class {
    pub const ALL: [Self; 5] = [Self::System, Self::Tools, Self::Retrieved, Self::History, Self::Task];

    pub fn of(piece: &Piece, layout: &Layout) -> Self {
        match piece.kind {
            Kind::Tool(_) | Kind::ResponseSchema => Self::Tools,
            _ if piece.is_retrieved => Self::Retrieved,
            _ if piece.is_instruction() => Self::System,
            _ if layout.is_task(piece) => Self::Task,
            _ => Self::History,
        }
    }

    pub fn name(self) -> &'static str {
        ["system", "tools", "retrieved", "history", "task"][self as usize]
    }
}

/// A budget in our own tokens, before any correction by bills.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub hard: i64,
    /// Less the safety margin.
    pub soft: i64,
    pub headroom: i64,
    pub slots: [Option<i64>; Class::ALL.len()],
}

impl Limits {
    pub fn new(total: i64, slots: &Slots, scale: f64, margin: f64) -> Self {
        let counted = |tokens: u32| (f64::from(tokens) / scale) as i64;
        let hard = (total as f64 / scale) as i64;
        Self {
            hard,
            soft: (hard as f64 / (1.0 + margin)) as i64,
            headroom: slots.headroom.map_or(0, counted),
            slots: [slots.system, slots.tools, slots.retrieved, slots.history, slots.task]
                .map(|slot| slot.map(counted)),
        }
    }

    pub fn has_slots(&self) -> bool {
        self.headroom > 0 || self.slots.iter().any(Option::is_some)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Sizes {
    pub total: i64,
    pub classes: [i64; Class::ALL.len()],
    /// What every call carries whatever the history.
    pub floor: i64,
}

impl Sizes {
    /// The newest results are charged to the headroom as far as it goes, and not to their slot.
    pub fn new(view: &View, layout: &Layout, limits: &Limits) -> Self {
        let newest = layout
            .units
            .iter()
            .rfind(|unit| unit.kind == UnitKind::Step)
            .filter(|_| layout.is_in_loop(&view.pieces));
        let (mut classes, mut headroom) = ([0; Class::ALL.len()], limits.headroom);
        for (place, piece) in view.pieces.iter().enumerate() {
            let is_newest = piece.is_result() && newest.is_some_and(|step| step.places.contains(&place));
            let excused = if is_newest { piece.tokens.clamp(0, headroom) } else { 0 };
            headroom -= excused;
            classes[Class::of(piece, layout) as usize] += piece.tokens - excused;
        }
        let floor = view.overhead + classes[Class::System as usize] + classes[Class::Tools as usize];
        Self { total: view.total() + headroom, classes, floor: floor + limits.headroom }
    }
}

/// Sizes to get down to; None where there is no need.
#[derive(Debug, Clone, Copy, Default)]
pub struct Goal {
    total: Option<i64>,
    classes: [Option<i64>; Class::ALL.len()],
}

impl Goal {
    /// As far as a stage can go.
    pub const UTMOST: Self = Self { total: Some(i64::MIN / 2), classes: [None; Class::ALL.len()] };

    /// Above `limit`: to leave the room between the floor and the limit `refill` full.
    pub fn of_total(sizes: &Sizes, limit: i64, refill: f64) -> Self {
        let floor = sizes.floor.min(limit);
        Self {
            total: (sizes.total > limit).then(|| floor + ((limit - floor) as f64 * refill) as i64),
            ..Self::default()
        }
    }

    pub fn of_budget(sizes: &Sizes, limits: &Limits, refill: f64) -> Self {
        let goal = |class: Class| {
            let slot = limits.slots[class as usize].filter(|&slot| sizes.classes[class as usize] > slot)?;
            match class {
                Class::Tools => Some(slot),
                Class::Retrieved | Class::History => Some((slot as f64 * refill) as i64),
                Class::System | Class::Task => None,
            }
        };
        Self { classes: Class::ALL.map(goal), ..Self::of_total(sizes, limits.soft, refill) }
    }

    pub fn shortfall(&self, sizes: &Sizes) -> Shortfall {
        let over = |goal: Option<i64>, size: i64| goal.map_or(0, |goal| size - goal);
        let classes =
            Class::ALL.map(|class| over(self.classes[class as usize], sizes.classes[class as usize]));
        Shortfall { total: over(self.total, sizes.total), classes }
    }
}

/// The tokens that are still to be shed.
#[derive(Debug, Clone, Copy)]
pub struct Shortfall {
    pub total: i64,
    classes: [i64; Class::ALL.len()],
}

impl Shortfall {
    pub fn remains(&self) -> bool {
        Class::ALL.into_iter().any(|class| self.wants(class))
    }

    pub fn wants(&self, class: Class) -> bool {
        self.total > 0 || self.classes[class as usize] > 0
    }

    pub fn shed(&mut self, class: Class, tokens: i64) {
        self.total -= tokens;
        self.classes[class as usize] -= tokens;
    }

    /// Makes room for text that is yet to be written.
    pub fn reserve(&mut self, tokens: i64) {
        for short in [&mut self.total, &mut self.classes[Class::History as usize]] {
            *short += if *short > 0 { tokens } else { 0 };
        }
    }
}
