//! Writes the script of a run.

use std::sync::Arc;

use ctxscope_core::source::{BodyReader, Sources};
use ctxscope_core::{Api, Block, BlockId, CallId, CallRef, ContextId, Counted, Kind, Result, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::piece::Piece;
use crate::replay::needs;
use crate::replay::script::{Round, Script, Source};
use crate::terms::terms;

/// How many blocks after a reply its results are looked for.
const RESULT_REACH: usize = 200;

/// Where a conversation stands.
#[derive(Default)]
struct Conversation {
    preamble: Option<ContextId>,
    preamble_tokens: i64,
    seen: FxHashSet<usize>,
    answered: FxHashSet<Arc<str>>,
    /// Of the history as recorded: all of it, its thinking, and the part of that from earlier turns.
    tokens: [i64; 3],
    last_call: Option<CallId>,
    calls: usize,
}

struct Writer<'a> {
    run: &'a Counted,
    reader: BodyReader<'a>,
    count: &'a dyn Fn(&str) -> Result<usize>,
    script: Script,
    by_block: FxHashMap<BlockId, usize>,
    /// By source: the hashes of its terms.
    terms: Vec<Vec<u64>>,
}

impl Script {
    /// Without a `thread`, of all the calls in the named file.
    pub fn new(
        run: &Counted,
        sources: &dyn Sources,
        count: &dyn Fn(&str) -> Result<usize>,
        thread: Option<&str>,
        most_calls: usize,
    ) -> Result<Self> {
        let transcript = &run.transcript;
        if let Some(thread) = thread {
            run.find_call(&CallRef { thread: thread.into(), number: 1 })?;
        }
        let reader = BodyReader::new(sources);
        let mut writer = Writer {
            run,
            reader,
            count,
            script: Self::default(),
            by_block: FxHashMap::default(),
            terms: Vec::new(),
        };
        let mut conversations: Vec<Conversation> = Vec::new();
        let (mut tips, mut latest) = (FxHashMap::default(), FxHashMap::default());
        for (id, call) in transcript.calls.iter().enumerate() {
            let own = &transcript.threads[call.thread];
            if !thread.map_or(own.file == 0, |thread| own.id == thread)
                || writer.script.rounds.len() >= most_calls
            {
                continue;
            }
            let mut nodes: Vec<ContextId> = transcript
                .ancestry(call.context)
                .take_while(|&node| !tips.contains_key(&(call.thread, node)))
                .collect();
            let tip = nodes.last().map_or(call.context, |&first| transcript.nodes[first].parent);
            nodes.reverse();
            let pieces = writer.pieces(id, &nodes)?;
            let extended = tips.remove(&(call.thread, tip));
            // An agent that rewrites its history still has some of its earlier replies in it.
            let is_rewritten = |&conversation: &usize| {
                let is_old_reply = |source: &usize| {
                    writer.script.sources[*source].piece.role == Role::Assistant
                        && conversations[conversation].seen.contains(source)
                };
                run.compacted_before(id).is_some() || pieces.iter().any(is_old_reply)
            };
            let conversation = extended
                .or(latest.get(&call.thread).copied().filter(is_rewritten))
                .unwrap_or(conversations.len());
            conversations.resize_with(conversations.len().max(conversation + 1), Conversation::default);
            let state = &mut conversations[conversation];
            if let Some(last) = state.last_call {
                tips.remove(&(call.thread, transcript.calls[last].context));
            }
            tips.insert((call.thread, call.context), conversation);
            latest.insert(call.thread, conversation);
            let round = writer.round(id, conversation, state, pieces, extended.is_none())?;
            writer.script.rounds.push(round);
        }
        let mut script = writer.script;
        script.main =
            (0..conversations.len()).rev().max_by_key(|&index| conversations[index].calls).unwrap_or(0);
        let size = |round: &Round| {
            (run.window(round.call).tokens, round.overhead + conversations[script.main].preamble_tokens)
        };
        script.peak = script.followed().map(size).max().unwrap_or_default();
        needs::find(&mut script, &writer.terms);
        Ok(script)
    }
}

impl Writer<'_> {
    fn round(
        &mut self,
        id: CallId,
        conversation: usize,
        state: &mut Conversation,
        pieces: Vec<usize>,
        is_whole: bool,
    ) -> Result<Round> {
        let (transcript, counts) = (&self.run.transcript, &self.run.counts);
        let call = &transcript.calls[id];
        let mut preamble = None;
        if state.preamble.replace(call.preamble) != Some(call.preamble) {
            let mut nodes: Vec<ContextId> = transcript.ancestry(call.preamble).collect();
            nodes.reverse();
            let sources = preamble.insert(self.pieces(id, &nodes)?);
            state.preamble_tokens =
                sources.iter().map(|&source| self.script.sources[source].piece.tokens).sum();
        }
        let (added, recorded) = match state.last_call.filter(|_| is_whole) {
            Some(last) => (self.undo(id, last, state, &pieces)?, Some(pieces)),
            None => (pieces, None),
        };
        if is_whole {
            state.tokens = [0; 3];
        }
        for &source in recorded.as_ref().unwrap_or(&added) {
            let (piece, [all, thinking, earlier]) = (&self.script.sources[source].piece, &mut state.tokens);
            *all += piece.tokens;
            *thinking += if piece.is_thinking() { piece.tokens } else { 0 };
            *earlier = if piece.ends_loop() { *thinking } else { *earlier };
        }
        for &source in added.iter().chain(recorded.iter().flatten()) {
            let piece = &self.script.sources[source].piece;
            state.answered.extend(piece.call_id.clone().filter(|_| piece.is_result()));
            state.seen.insert(source);
        }
        (state.last_call, state.calls) = (Some(id), state.calls + 1);
        let forgets_thinking = !counts.scales[counts.calls[id].scale].keeps_thinking;
        let logged =
            state.preamble_tokens + state.tokens[0] - if forgets_thinking { state.tokens[2] } else { 0 };
        let overhead = self.run.window(id).tokens - logged;
        Ok(Round {
            call: id,
            conversation,
            preamble,
            added,
            recorded,
            overhead,
            forgets_thinking,
            needs: Vec::new(),
        })
    }

    /// What a rewritten history would have added to the whole one.
    fn undo(
        &mut self,
        id: CallId,
        last: CallId,
        state: &Conversation,
        pieces: &[usize],
    ) -> Result<Vec<usize>> {
        let transcript = &self.run.transcript;
        let piece = |source: usize| &self.script.sources[source].piece;
        let summary = pieces.iter().rposition(|&source| {
            matches!(piece(source).kind, Kind::Summary { .. }) && !state.seen.contains(&source)
        });
        let is_new = |&(place, &source): &(usize, &usize)| match piece(source) {
            // A result that was cleared.
            result if result.is_result() => {
                result.call_id.as_ref().is_none_or(|call| !state.answered.contains(call))
            }
            // The summary, and what was restored with it.
            Piece { kind: Kind::Summary { .. } | Kind::Injected { .. }, .. } if summary.is_some() => false,
            // A user may well say the same again.
            other => {
                !state.seen.contains(&source)
                    || (other.is_prompt() && summary.is_some_and(|summary| place > summary))
            }
        };
        let mut added: Vec<usize> =
            pieces.iter().enumerate().filter(is_new).map(|(_, &source)| source).collect();
        if summary.is_some() && added.iter().all(|&source| piece(source).role != Role::Assistant) {
            // The last reply and its results went straight into the summary, so no call had them.
            let reply = &transcript.calls[last].output;
            let answers = |block: &Block| {
                block.role == Role::Tool
                    && reply.iter().any(|&call| transcript.blocks[call].call_id == block.call_id)
            };
            let after = reply.iter().min().map_or(transcript.blocks.len(), |&first| first);
            let results = (after..transcript.blocks.len())
                .take(RESULT_REACH)
                .filter(|&block| answers(&transcript.blocks[block]) && !reply.contains(&block));
            let blocks: Vec<_> = reply.iter().copied().chain(results).map(|block| (block, None)).collect();
            added.splice(..0, self.intern(id, &blocks)?);
        }
        Ok(added)
    }

    fn pieces(&mut self, call: CallId, nodes: &[ContextId]) -> Result<Vec<usize>> {
        let (transcript, counts) = (&self.run.transcript, &self.run.counts);
        let tokens = &counts.scales[counts.calls[call].scale].tokens;
        let blocks: Vec<_> =
            nodes.iter().map(|&node| (transcript.nodes[node].block, Some(i64::from(tokens[node])))).collect();
        self.intern(call, &blocks)
    }

    /// Each block comes with its size, if a call had it.
    fn intern(&mut self, call: CallId, blocks: &[(BlockId, Option<i64>)]) -> Result<Vec<usize>> {
        let transcript = &self.run.transcript;
        let is_one_result = |a: &(BlockId, _), b: &(BlockId, _)| {
            let (a, b) = (&transcript.blocks[a.0], &transcript.blocks[b.0]);
            (a.role, b.role) == (Role::Tool, Role::Tool) && a.call_id == b.call_id
        };
        let mut sources = Vec::new();
        for group in blocks.chunk_by(is_one_result) {
            let ids: Vec<BlockId> = group.iter().map(|&(block, _)| block).collect();
            let known = self
                .by_block
                .get(&ids[ids.len() - 1])
                .copied()
                .filter(|&source| self.script.sources[source].blocks == ids);
            sources.push(known.unwrap_or(self.script.sources.len()));
            if known.is_some() {
                continue;
            }
            let held: Vec<&Block> = ids.iter().map(|&id| &transcript.blocks[id]).collect();
            let mut source = Source { piece: Piece::new(&held, "", 0), blocks: ids, terms: Vec::new() };
            let text = source.text(transcript, &mut self.reader)?;
            let piece = Piece::new(&held, &text, self.script.sources.len() as u64);
            source.piece = Piece {
                source: self.script.sources.len(),
                tokens: match group.iter().map(|&(_, tokens)| tokens).sum() {
                    Some(tokens) => tokens,
                    None => (self.count)(&text)? as i64,
                },
                is_editable: piece.is_editable
                    && (!piece.is_thinking() || transcript.calls[call].settings.api == Api::Messages),
                ..piece
            };
            self.terms.push(if source.piece.is_thinking() { Vec::new() } else { terms(&text).collect() });
            self.by_block.insert(source.blocks[source.blocks.len() - 1], self.script.sources.len());
            self.script.sources.push(source);
        }
        Ok(sources)
    }
}
