//! Sorts the calls of a log into conversations, which may be interleaved.

use std::cmp::Reverse;

use ctxscope_core::source::FileId;
use ctxscope_core::{
    Block, BlockId, Call, Compaction, ContextId, EMPTY, Kind, Role, ThreadKind, Transcript, hash,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::Builder;

/// Shorter IDs of tool calls are often counters, which every conversation has.
const UNIQUE_ID_LENGTH: usize = 12;

/// How many calls back a choice between conversations looks.
const SEARCHED: usize = 64;

#[derive(Default)]
struct Sorter {
    /// By call: its conversation, which is named by its first call.
    conversations: Vec<usize>,
    /// The calls whose history ended at a context, and that may yet be continued.
    ends: FxHashMap<ContextId, Vec<usize>>,
    /// For a history that was edited: the latest call that wrote a reply, or whose history ended in two blocks.
    traces: FxHashMap<u64, usize>,
    summaries: FxHashSet<BlockId>,
}

fn is_reply(block: &Block) -> bool {
    block.role == Role::Assistant && !block.is_thinking()
}

/// The same in a response and in the request that sends it back.
fn reply_key(block: &Block) -> u64 {
    let id = block.call_id.as_ref().filter(|id| id.len() >= UNIQUE_ID_LENGTH && !id.contains('#'));
    id.map_or(block.fingerprint.unwrap_or(0), hash)
}

fn ending_key(transcript: &Transcript, context: ContextId) -> u64 {
    hash(
        [context, transcript.nodes[context].parent]
            .map(|node| transcript.last_block(node).map(|block| block.fingerprint)),
    )
}

impl Sorter {
    /// Returns whether the call is the first with a new summary, which is all that a compaction leaves on the wire.
    fn visit(&mut self, transcript: &Transcript, calls: &[Call]) -> bool {
        let (index, call) = (self.conversations.len(), &calls[self.conversations.len()]);
        let block = |node: ContextId| &transcript.blocks[transcript.nodes[node].block];
        let (mut reply, mut continued, mut traced, mut is_compacted) = (None, None, None, false);
        let mut last_reply = None;
        for node in transcript.ancestry(call.context) {
            // Only a history with a reply in it continues anything.
            let has_reply =
                || reply.is_some() || transcript.ancestry(node).any(|earlier| is_reply(block(earlier)));
            if let Some(open) = self.ends.get_mut(&node).filter(|_| has_reply()) {
                let wrote = |&earlier: &usize| {
                    calls[earlier]
                        .output
                        .iter()
                        .any(|&output| Some(reply_key(&transcript.blocks[output])) == reply)
                };
                let writer = open.iter().rev().take(SEARCHED).position(wrote);
                let place = open.len() - 1 - writer.unwrap_or(0);
                // A history that was trimmed can come to start as another did.
                let is_likely = writer.is_some()
                    || traced.is_none()
                    || (reply == last_reply && calls[open[place]].output.is_empty());
                continued = is_likely.then(|| if open.len() > 1 { open.remove(place) } else { open[0] });
                break;
            }
            traced = traced.or_else(|| reply.and(self.traces.get(&ending_key(transcript, node)).copied()));
            // A greeting that opens every conversation tells nothing.
            if is_reply(block(node)) && transcript.nodes[node].parent != EMPTY {
                reply = Some(reply_key(block(node)));
                last_reply = last_reply.or(reply);
                traced = traced.or_else(|| self.traces.get(&reply_key(block(node))).copied());
            }
            is_compacted |= matches!(block(node).kind, Kind::Summary { .. })
                && self.summaries.insert(transcript.nodes[node].block);
        }
        let compacted = || {
            let recent = (0..index).rev().take(SEARCHED);
            recent
                .clone()
                .find(|&earlier| calls[earlier].preamble == call.preamble)
                .or(index.checked_sub(1))
                .filter(|_| is_compacted)
        };
        let earlier = continued.or(traced).or_else(compacted);
        self.conversations.push(earlier.map_or(index, |earlier| self.conversations[earlier]));
        self.ends.entry(call.context).or_default().push(index);
        let written = call
            .output
            .iter()
            .map(|&output| &transcript.blocks[output])
            .filter(|block| is_reply(block))
            .map(reply_key);
        self.traces.extend(
            written.chain(last_reply).chain([ending_key(transcript, call.context)]).map(|key| (key, index)),
        );
        is_compacted && index > 0
    }
}

/// Adds the builder's loose calls. The longest conversation is the main thread, and calls that stand alone share one.
pub fn add_all(builder: &mut Builder, file: FileId, as_one: bool) {
    let (calls, mut sorter) = (std::mem::take(&mut builder.wire.calls), Sorter::default());
    let compacted: Vec<bool> = calls.iter().map(|_| sorter.visit(&builder.transcript, &calls)).collect();
    let mut sizes = vec![0; calls.len()];
    sorter.conversations.iter().for_each(|&first| sizes[first] += usize::from(!as_one));
    let main = (0..calls.len()).filter(|&first| sizes[first] > 1).min_by_key(|&first| Reverse(sizes[first]));
    let start = builder.transcript.threads.len();
    let mut threads = FxHashMap::from_iter([(main, builder.add_conversation())]);
    for (index, (call, first)) in calls.into_iter().zip(sorter.conversations).enumerate() {
        let conversation = (sizes[first] > 1).then_some(first);
        let thread = *threads.entry(conversation).or_insert_with(|| match conversation {
            Some(_) => builder.add_conversation(),
            None => builder.add_thread("single-calls", ThreadKind::Conversation),
        });
        let id = builder.add_call(Call { thread, stands_alone: conversation.is_none(), ..call });
        if compacted[index] {
            builder.transcript.compactions.push(Compaction {
                file,
                before_call: Some(id),
                micro: false,
                automatic: None,
            });
        }
    }
    // They may have come from many files.
    builder.transcript.threads[start..].iter_mut().for_each(|thread| thread.file = file);
}
