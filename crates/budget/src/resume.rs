//! Applies a window's earlier edits to a new request, which may hold the original history or a fitted one.

use ctxscope_core::Api;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::economics::EditReport;
use crate::layout::Layout;
use crate::options::WindowOptions;
use crate::piece::{Key, Piece};
use crate::planner_state::{Edit, PlannerState, Target};
use crate::policy::Action;
use crate::view::View;

pub struct Resumed {
    pub view: View,
    /// The latest batch that the request already shows.
    pub batch: u32,
    /// The edits that changed it.
    pub reports: Vec<EditReport>,
    /// The state's edits, less those whose content is no longer there.
    pub still_valid: Option<Vec<Edit>>,
}

pub fn resume(mut view: View, state: &PlannerState, options: &WindowOptions, api: Api) -> Resumed {
    let ours: FxHashMap<u64, bool> = view
        .pieces
        .iter()
        .filter(|piece| piece.ours.is_some())
        .map(|piece| (piece.content(), piece.is_instruction()))
        .collect();
    let shown = |target: &Target| if ours.is_empty() { None } else { ours.get(&target.made()?).copied() };
    // Callers often pass a fitted history with their original system prompt, so that says nothing of the history.
    let is_shown = |edit: &&Edit| edit.targets.iter().any(|target| shown(target) == Some(false));
    let batch = state.edits.iter().rfind(is_shown).map_or(0, |edit| edit.batch);
    let applied = state.edits.iter().take_while(|edit| edit.batch <= batch);
    let gone: FxHashSet<Key> = applied.flat_map(|edit| &edit.targets).map(|target| target.key).collect();

    // Equal pieces are numbered as in the original history, so the numbers of those that have gone are skipped.
    let mut numbers: FxHashMap<u64, u32> =
        FxHashMap::with_capacity_and_hasher(view.pieces.len(), Default::default());
    let preamble = view.preamble();
    for (place, Piece { key, .. }) in view.pieces.iter_mut().enumerate() {
        let next = numbers.entry(key.0).or_default();
        while place >= preamble && gone.contains(&Key(key.0, *next)) {
            *next += 1;
        }
        (key.1, *next) = (*next, *next + 1);
    }
    let mut reports = Vec::new();
    let mut void: FxHashSet<(u32, Key)> = FxHashSet::default();
    if !state.edits.is_empty() {
        let mut guard = Guard::new(&view.pieces, options, api);
        view.apply(&state.edits, |edit, places, pieces| {
            guard.check(edit, places, pieces);
            EditReport::add(&mut reports, edit, places, pieces, false);
            let missed = edit
                .targets
                .iter()
                .zip(places)
                .filter(|(target, place)| place.is_none() && shown(target).is_none());
            // Thinking that was stripped must never be sent again, so that edit is never given up.
            let can_lapse = edit.batch > batch && edit.action != Action::DropThinking;
            void.extend(missed.filter(|_| can_lapse).map(|(target, _)| (edit.batch, target.key)));
        });
    }
    let still_valid = (!void.is_empty()).then(|| {
        let mut edits = state.edits.clone();
        edits.retain_mut(|Edit { batch, targets, .. }| {
            targets.retain(|target| !void.contains(&(*batch, target.key)));
            !targets.is_empty()
        });
        edits
    });
    view.changed_from = usize::MAX;
    Resumed { view, batch, reports, still_valid }
}

/// Strikes out what an edit may no longer do, since the caller has changed or pinned it, or gone back to it.
struct Guard {
    layout: Layout,
    /// By place: its unit; None once a cut has put its own text there.
    units: Vec<Option<usize>>,
    latest: usize,
}

impl Guard {
    fn new(pieces: &[Piece], options: &WindowOptions, api: Api) -> Self {
        let layout = Layout::new(pieces, api == Api::Messages);
        let steps = options
            .keep
            .as_ref()
            .and_then(|keep| keep.steps)
            .unwrap_or(1)
            .clamp(layout.open_steps(pieces), 1);
        let units = layout
            .units
            .iter()
            .enumerate()
            .flat_map(|(index, unit)| unit.places.clone().map(move |_| Some(index)));
        Self { units: units.collect(), latest: layout.latest(steps, 0), layout }
    }

    fn check(&mut self, edit: &Edit, places: &mut [Option<usize>], pieces: &[Option<Piece>]) {
        let is_protected = |&mut place: &mut usize| {
            let piece = pieces[place].as_ref().expect("it was found");
            let is_recent = place >= self.latest || self.layout.is_task(piece);
            piece.is_pinned || (is_recent && edit.action != Action::Offload)
        };
        if edit.action != Action::DropThinking {
            places.iter_mut().for_each(|place| _ = place.take_if(is_protected));
        }
        if !edit.action.cuts() {
            return;
        }
        let covered: FxHashSet<usize> = places.iter().flatten().copied().collect();
        let is_whole = |unit: usize| {
            let unit = &self.layout.units[unit];
            let is_covered =
                |place| covered.contains(&place) || pieces[place].is_none() || self.units[place].is_none();
            !unit.is_locked && unit.places.clone().all(is_covered)
        };
        let touched: FxHashSet<usize> = covered.iter().filter_map(|&place| self.units[place]).collect();
        if covered.len() == places.len() && touched.into_iter().all(is_whole) {
            covered.into_iter().for_each(|place| self.units[place] = None);
        } else {
            places.fill(None);
        }
    }
}
