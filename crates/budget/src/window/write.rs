//! Turns a view into a patch for the request that it came from.

use ctxscope_core::{Api, Availability, Kind, Role};
use ctxscope_import::editing::{Address, FrameEdits, Item, Patch};

use crate::piece::Piece;
use crate::planner::Outcome;
use crate::view::View;
use crate::window::digest::Digests;

/// `text` is the request's whole history, if that is one bare string. Returns the betas that the request needs too.
pub fn patch(
    digests: &Digests,
    view: &View,
    outcome: &Outcome,
    api: Api,
    text: Option<&str>,
) -> (Patch, Vec<&'static str>) {
    let mut pieces: Vec<Option<&Piece>> = vec![None; digests.origins.len()];
    for piece in view.pieces.iter().filter(|piece| !piece.is_inserted) {
        pieces[piece.source] = Some(piece);
    }
    let mut frame = FrameEdits {
        sorts_tools: outcome.sorts_tools,
        provider: &outcome.provider_edits,
        ..FrameEdits::default()
    };
    let mut edits: Vec<Vec<(Address, Option<&str>)>> = vec![Vec::new(); digests.messages.len()];
    // By message: whether it stays. One of which the model sees nothing is not ours to remove.
    let mut stays: Vec<Option<bool>> = vec![None; digests.messages.len()];
    for (source, (&(message, _), piece)) in digests.origins.iter().zip(pieces).enumerate() {
        let given = digests.piece(source);
        let edit = match piece.map(|piece| piece.made.as_deref()) {
            Some(None) => None,
            made => Some((given.address, made.flatten())),
        };
        match (message, piece) {
            (Some(index), _) => {
                edits[index].extend(edit);
                *stays[index].get_or_insert(false) |= piece.is_some();
            }
            (None, Some(piece)) if matches!(piece.kind, Kind::Tool(_)) => {
                frame.shortens_tools |= edit.is_some();
                let is_deferred =
                    piece.kind != given.kind && piece.kind == Kind::Tool(Availability::Deferred);
                frame.deferred_tools.extend(piece.name.as_deref().filter(|_| is_deferred));
            }
            (None, _) => frame.system.extend(edit),
        }
    }

    let (mut items, mut next) = (Vec::with_capacity(stays.len()), 0);
    let mut write_up_to = |items: &mut Vec<Item>, end: usize| {
        for index in (next..end).filter(|&index| stays[index] != Some(false)) {
            items.push(Item::of(index, Address::patch(digests.messages[index].list, &edits[index])));
        }
        next = next.max(end);
    };
    for piece in &view.pieces {
        match piece.made.as_deref().filter(|_| piece.is_inserted) {
            Some(pin)
                if piece.role == Role::System && !matches!(api, Api::ChatCompletions | Api::Responses) =>
            {
                frame.pin = Some(pin)
            }
            Some(text) => items.push(Item::New { value: digests.history.message(piece.role, text) }),
            None => write_up_to(&mut items, digests.origins[piece.source].0.map_or(0, |index| index + 1)),
        }
    }
    write_up_to(&mut items, stays.len());

    let (mut patch, betas) = digests.frame.patch(&frame);
    if let Some(Patch::Items(mut items)) = Patch::list(items, stays.len()) {
        // A bare string cannot stand in a list of messages.
        for (item, text) in items.iter_mut().filter(|item| **item == Item::Kept(0)).zip(text) {
            *item = Item::New { value: digests.history.message(Role::User, text) };
        }
        patch.set(&[digests.history.key()], Patch::Items(items));
    }
    (patch, betas)
}
