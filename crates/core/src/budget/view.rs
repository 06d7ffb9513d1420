//! A prompt as it stands after the edits so far.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::state::{Edit, Key};
use super::{Piece, wording};
use crate::{Block, Kind, Role};

/// About what a provider puts around a result or a message. A live request is measured again afterwards.
pub const FRAMING_TOKENS: i64 = 10;

#[derive(Debug, Clone)]
pub struct Slot {
    pub piece: Piece,
    pub key: Key,
    /// The text that stands in place of the piece's own.
    pub made: Option<Rc<str>>,
    /// It is a message of its own, which the caller's request does not have.
    pub is_inserted: bool,
}

#[derive(Debug, Clone, Default)]
pub struct View {
    pub slots: Vec<Slot>,
    /// Tokens that belong to no piece.
    pub overhead: i64,
    /// No slot before this one has changed since it was last reset.
    pub changed_from: usize,
    tokens: i64,
}

impl Slot {
    /// The same place in the prompt, holding `text`.
    pub fn rewritten(&self, text: Rc<str>, tokens: i64) -> Self {
        let hash = xxh3_64(text.as_bytes());
        let piece = Piece {
            kind: if self.piece.role == Role::User { Kind::Text } else { self.piece.kind },
            tokens,
            chars: text.len(),
            content: hash,
            text: hash,
            ours: wording::recognise(&text),
            has_media: false,
            is_retrieved: false,
            ..self.piece.clone()
        };
        Self { piece, key: Key(hash, 0), made: Some(text), is_inserted: self.is_inserted }
    }

    pub fn inserted(role: Role, text: Rc<str>, tokens: i64) -> Self {
        let piece = Piece::new(&[&Block::text(role)], &text, 0);
        // Unlike any other message's number.
        let message = piece.text as usize | 1 << (usize::BITS - 1);
        let key = Key(piece.content, 0);
        Self {
            piece: Piece { message, source: usize::MAX, tokens, ..piece },
            key,
            made: Some(text),
            is_inserted: true,
        }
    }
}

impl View {
    pub fn total(&self) -> i64 {
        self.overhead + self.tokens
    }

    /// Its key is right only if no piece before it is equal; `resume` numbers those that are.
    pub fn add(&mut self, piece: Piece) {
        self.tokens += piece.tokens;
        self.slots.push(Slot { key: Key(piece.content, 0), piece, made: None, is_inserted: false });
    }

    /// Changes the slots from `first` on. `change` gets those alone.
    pub fn change_from(&mut self, first: usize, change: impl FnOnce(&mut Vec<Slot>)) {
        let sum = |slots: &[Slot]| slots.iter().map(|slot| slot.piece.tokens).sum::<i64>();
        let mut rest = self.slots.split_off(first);
        self.tokens -= sum(&rest);
        change(&mut rest);
        self.tokens += sum(&rest);
        self.slots.append(&mut rest);
        self.changed_from = self.changed_from.min(first);
    }

    /// Sets every slot's size.
    pub fn measure(&mut self, sizes: impl Iterator<Item = i64>) {
        self.slots.iter_mut().zip(sizes).for_each(|(slot, tokens)| slot.piece.tokens = tokens);
        self.tokens = self.slots.iter().map(|slot| slot.piece.tokens).sum();
    }

    /// The size of this call, and of the calls before it as far as the view still shows them.
    pub fn call_sizes(&self) -> Vec<i64> {
        let (mut size, mut sizes) = (self.total(), vec![self.total()]);
        for run in self
            .slots
            .chunk_by(|a, b| (a.piece.role == Role::Assistant) == (b.piece.role == Role::Assistant))
            .rev()
        {
            size -= run.iter().map(|slot| slot.piece.tokens).sum::<i64>();
            sizes.extend((run[0].piece.role == Role::Assistant).then_some(size));
        }
        sizes
    }

    /// The number of slots before the conversation.
    pub fn preamble(&self) -> usize {
        self.slots.iter().take_while(|slot| slot.piece.is_instruction()).count()
    }

    /// Applies edits in order. `allow` is given each edit with its targets' places, None for a target that is not
    /// here, and may strike some out.
    pub(super) fn apply<'e>(
        &mut self,
        edits: impl IntoIterator<Item = &'e Edit>,
        mut allow: impl FnMut(&'e Edit, &mut [Option<usize>], &[Option<Slot>]),
    ) {
        let mut places: FxHashMap<Key, usize> =
            self.slots.iter().enumerate().map(|(place, slot)| (slot.key, place)).collect();
        let mut slots: Vec<Option<Slot>> = std::mem::take(&mut self.slots).into_iter().map(Some).collect();
        // By place: that of the slot that it was moved in front of.
        let mut moved = FxHashMap::default();
        for edit in edits {
            let mut found: Vec<_> =
                edit.targets.iter().map(|target| places.get(&target.key).copied()).collect();
            allow(edit, &mut found, &slots);
            for (target, place) in edit.targets.iter().zip(found) {
                let Some((place, old)) = place.and_then(|place| Some((place, slots[place].take()?))) else {
                    continue;
                };
                places.remove(&target.key);
                moved.remove(&place);
                self.changed_from = self.changed_from.min(place);
                let Some(text) = target.text.clone() else { continue };
                let new = match edit.action.cuts() {
                    true => Slot::inserted(Role::User, text, target.tokens),
                    false => old.rewritten(text, target.tokens),
                };
                if let Some(&next) = target.before.and_then(|key| places.get(&key)) {
                    moved.insert(place, next);
                    self.changed_from = self.changed_from.min(next);
                }
                places.insert(new.key, place);
                slots[place] = Some(new);
            }
        }
        if moved.is_empty() {
            self.slots = slots.into_iter().flatten().collect();
        } else {
            let mut order: Vec<usize> = (0..slots.len()).collect();
            order.sort_by_key(|place| moved.get(place).map_or((*place, true), |&next| (next, false)));
            self.slots = order.into_iter().filter_map(|place| slots[place].take()).collect();
        }
        self.keep_messages_whole();
        self.tokens = self.slots.iter().map(|slot| slot.piece.tokens).sum();
    }

    /// A new message cannot stand inside another, so it goes after it.
    fn keep_messages_whole(&mut self) {
        let mut open = None;
        for place in 0..self.slots.len().saturating_sub(1) {
            if self.slots[place].is_inserted && open == Some(self.slots[place + 1].piece.message) {
                self.slots.swap(place, place + 1);
            }
            open = Some(self.slots[place].piece.message);
        }
    }
}
