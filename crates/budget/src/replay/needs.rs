//! Which results each call drew on: those whose identifiers its reply uses.

use std::sync::Arc;

use ctxscope_core::{Kind, Role};
use rustc_hash::FxHashMap;

use crate::replay::script::{Need, Script};

/// One identifier could be a guess, or come from what the log leaves out.
pub const TELLING_TERMS: usize = 2;

#[derive(Default)]
struct Seen {
    /// By term: the call and result that had it last, among those that the agent really had in its window.
    results: FxHashMap<u64, (usize, usize)>,
    calls: FxHashMap<Arc<str>, usize>,
    last_round: Option<usize>,
}

/// Fills in the rounds' needs and the sources' terms. `hashes` are those of all the terms, by source.
pub fn find(script: &mut Script, hashes: &[Vec<u64>]) {
    let mut conversations: FxHashMap<usize, Seen> = FxHashMap::default();
    for index in 0..script.rounds.len() {
        let round = &script.rounds[index];
        let seen = conversations.entry(round.conversation).or_default();
        let reply =
            round.added.iter().take_while(|&&source| script.sources[source].piece.role == Role::Assistant);
        let mut needs: Vec<Need> = Vec::new();
        for (hash, &(call, result)) in
            reply.flat_map(|&source| &hashes[source]).filter_map(|hash| seen.results.get_key_value(hash))
        {
            let next = script.terms.len() as u32;
            let term = *script.terms.entry(*hash).or_insert(next);
            match needs.iter_mut().find(|need| need.result == result) {
                Some(need) if need.terms.contains(&term) => {}
                Some(need) => need.terms.push(term),
                None => needs.push(Need { call, result, terms: vec![term] }),
            }
        }
        needs.retain(|need| need.terms.len() >= TELLING_TERMS);
        if round.recorded.is_some() {
            seen.results.clear();
        }
        for &source in round.recorded.as_ref().unwrap_or(&round.added) {
            let piece = &script.sources[source].piece;
            let Some(id) = &piece.call_id else { continue };
            if piece.kind == Kind::ToolCall {
                seen.calls.insert(id.clone(), source);
            } else if let Some(&call) = seen.calls.get(id).filter(|_| piece.is_result()) {
                seen.results.extend(hashes[source].iter().map(|&hash| (hash, (call, source))));
            }
        }
        // A reply is in the history of the call after the one that wrote it.
        if let Some(writer) = seen.last_round.replace(index) {
            script.rounds[writer].needs = needs;
        }
    }
    for (source, hashes) in script.sources.iter_mut().zip(hashes) {
        source.terms = hashes.iter().filter_map(|hash| script.terms.get(hash).copied()).collect();
        source.terms.sort_unstable();
        source.terms.dedup();
    }
}
