//! A prompt as it stands after the edits so far.

use ctxscope_core::Role;
use rustc_hash::FxHashMap;

use crate::piece::{Key, Piece};
use crate::planner_state::Edit;

/// About what a provider puts around a result or a message. A live request is measured again afterwards.
pub const FRAMING_TOKENS: i64 = 10;

#[derive(Debug, Clone, Default)]
pub struct View {
    pub pieces: Vec<Piece>,
    /// Tokens that belong to no piece.
    pub overhead: i64,
    /// No piece before this one has changed since it was last reset.
    pub changed_from: usize,
    tokens: i64,
}

impl View {
    pub fn total(&self) -> i64 {
        self.overhead + self.tokens
    }

    pub fn add(&mut self, piece: Piece) {
        self.tokens += piece.tokens;
        self.pieces.push(piece);
    }

    /// Changes the pieces from `first` on. `change` gets those alone.
    pub fn change_from(&mut self, first: usize, change: impl FnOnce(&mut Vec<Piece>)) {
        let sum = |pieces: &[Piece]| pieces.iter().map(|piece| piece.tokens).sum::<i64>();
        let mut rest = self.pieces.split_off(first);
        self.tokens -= sum(&rest);
        change(&mut rest);
        self.tokens += sum(&rest);
        self.pieces.append(&mut rest);
        self.changed_from = self.changed_from.min(first);
    }

    /// Sets every piece's size.
    pub fn measure(&mut self, sizes: impl Iterator<Item = i64>) {
        self.pieces.iter_mut().zip(sizes).for_each(|(piece, tokens)| piece.tokens = tokens);
        self.tokens = self.pieces.iter().map(|piece| piece.tokens).sum();
    }

    /// The size of this call, and of the calls before it as far as the view still shows them.
    pub fn call_sizes(&self) -> Vec<i64> {
        let (mut size, mut sizes) = (self.total(), vec![self.total()]);
        for run in
            self.pieces.chunk_by(|a, b| (a.role == Role::Assistant) == (b.role == Role::Assistant)).rev()
        {
            size -= run.iter().map(|piece| piece.tokens).sum::<i64>();
            sizes.extend((run[0].role == Role::Assistant).then_some(size));
        }
        sizes
    }

    /// The number of pieces before the conversation.
    pub fn preamble(&self) -> usize {
        self.pieces.iter().take_while(|piece| piece.is_instruction()).count()
    }

    /// Applies edits in order. `allow` is given each edit with its targets' places, None for a target that is not
    /// here, and may strike some out.
    pub(super) fn apply<'e>(
        &mut self,
        edits: impl IntoIterator<Item = &'e Edit>,
        mut allow: impl FnMut(&'e Edit, &mut [Option<usize>], &[Option<Piece>]),
    ) {
        let mut places: FxHashMap<Key, usize> =
            self.pieces.iter().enumerate().map(|(place, piece)| (piece.key, place)).collect();
        let mut pieces: Vec<Option<Piece>> = std::mem::take(&mut self.pieces).into_iter().map(Some).collect();
        // By place: that of the piece that it was moved in front of.
        let mut moved = FxHashMap::default();
        for edit in edits {
            let mut found: Vec<_> =
                edit.targets.iter().map(|target| places.get(&target.key).copied()).collect();
            allow(edit, &mut found, &pieces);
            for (target, place) in edit.targets.iter().zip(found) {
                let Some((place, old)) = place.and_then(|place| Some((place, pieces[place].take()?))) else {
                    continue;
                };
                places.remove(&target.key);
                moved.remove(&place);
                self.changed_from = self.changed_from.min(place);
                let Some(text) = target.text.clone() else { continue };
                let new = match edit.action.cuts() {
                    true => Piece::inserted(Role::User, text, target.tokens),
                    false => old.rewritten(text, target.tokens),
                };
                if let Some(&next) = target.before.and_then(|key| places.get(&key)) {
                    moved.insert(place, next);
                    self.changed_from = self.changed_from.min(next);
                }
                places.insert(new.key, place);
                pieces[place] = Some(new);
            }
        }
        if moved.is_empty() {
            self.pieces = pieces.into_iter().flatten().collect();
        } else {
            let mut order: Vec<usize> = (0..pieces.len()).collect();
            order.sort_by_key(|place| moved.get(place).map_or((*place, true), |&next| (next, false)));
            self.pieces = order.into_iter().filter_map(|place| pieces[place].take()).collect();
        }
        self.keep_messages_whole();
        self.tokens = self.pieces.iter().map(|piece| piece.tokens).sum();
    }

    /// A new message cannot stand inside another, so it goes after it.
    fn keep_messages_whole(&mut self) {
        let mut open = None;
        for place in 0..self.pieces.len().saturating_sub(1) {
            if self.pieces[place].is_inserted && open == Some(self.pieces[place + 1].message) {
                self.pieces.swap(place, place + 1);
            }
            open = Some(self.pieces[place].message);
        }
    }
}
