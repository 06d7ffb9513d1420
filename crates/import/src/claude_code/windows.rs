//! The second pass: each call's context is its chain of ancestors, not the lines above it.

use std::sync::Arc;

use ctxscope_core::{
    Api, Block, BlockId, Call, CallId, Compaction, ContextId, Coverage, EMPTY, Settings, ThreadId, ThreadKind,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::Builder;
use crate::claude_code::records::{Effect, Log};
use crate::{clock, subagents};

/// Where the conversation stands after a record.
#[derive(Clone, Copy, Default)]
struct State {
    context: ContextId,
    /// The latest reply on the way here that was a model call.
    last_call: Option<usize>,
    /// The entry that the chain starts from.
    root: usize,
}

struct Tree<'a> {
    log: &'a Log,
    /// By entry.
    parents: Vec<Option<usize>>,
    states: Vec<Option<State>>,
    /// The entries whose states are being worked out, from the last to the first; and by entry, whether it is one.
    path: Vec<usize>,
    is_on_path: Vec<bool>,
    /// By call ID. Parallel calls fork the tree, so a chain misses some results; they follow their reply instead.
    results: FxHashMap<Arc<str>, (usize, Vec<BlockId>)>,
}

pub fn rebuild(builder: &mut Builder, log: &Log) {
    let mut tree = Tree::new(builder, log);
    let inputs: Vec<State> =
        log.replies.iter().map(|reply| tree.before(builder, reply.first_entry)).collect();
    let threads = assign_threads(builder, log, &inputs);
    let settings = Settings { api: Api::Messages, ..Settings::default() };
    builder.transcript.calls.reserve(log.replies.len());
    let mut calls: Vec<Option<CallId>> = vec![None; log.replies.len()];
    let mut unplaced: FxHashMap<&Option<Arc<str>>, Vec<usize>> = FxHashMap::default();
    for (index, entry) in log.entries.iter().enumerate() {
        match entry.effect {
            Effect::Compaction { automatic } | Effect::Microcompaction { automatic, .. } => {
                let (file, micro) = (builder.file(), !matches!(entry.effect, Effect::Compaction { .. }));
                unplaced.entry(&entry.agent).or_default().push(builder.transcript.compactions.len());
                builder.transcript.compactions.push(Compaction { file, before_call: None, micro, automatic });
            }
            Effect::Reply(id) if log.replies[id].first_entry == index => {
                let (reply, input, Some(thread)) = (&log.replies[id], inputs[id], threads[id]) else {
                    continue;
                };
                if builder.transcript.threads[thread].calls.is_empty() {
                    let thread = &mut builder.transcript.threads[thread];
                    thread.started_by = input.last_call.and_then(|reply| calls[reply]);
                    let root = &log.entries[input.root];
                    thread.starts_midway = input.context == EMPTY
                        || (root.parent.is_some() && !matches!(root.effect, Effect::Compaction { .. }));
                }
                calls[id] = Some(builder.add_call(Call {
                    thread,
                    key: reply.key,
                    model: reply.model.clone(),
                    time: entry.time.and_then(clock::utc),
                    // A reply is logged when its first block is complete; the record before it, when the request began.
                    sent: tree.parents[index].and_then(|parent| log.entries[parent].time).or(entry.time),
                    agent_version: reply.version.clone(),
                    recorded_miss: reply.recorded_miss.clone(),
                    context: input.context,
                    usage: reply.usage,
                    settings: settings.clone(),
                    coverage: Coverage::History,
                    output: reply.blocks.clone(),
                    stands_alone: false,
                    answered: None,
                    preamble: EMPTY,
                    request: None,
                    window: None,
                }));
                for compaction in unplaced.remove(&entry.agent).unwrap_or_default() {
                    builder.transcript.compactions[compaction].before_call = calls[id];
                }
            }
            _ => {}
        }
    }
}

/// By reply; None for those that were no call. The way to a conversation's last call is its thread, and calls
/// off that way were rewound.
fn assign_threads(builder: &mut Builder, log: &Log, inputs: &[State]) -> Vec<Option<ThreadId>> {
    let agent_of = |reply: usize| log.entries[log.replies[reply].first_entry].agent.as_deref();
    // Sub-agents without IDs are told apart by where their chains start.
    let conversation =
        |reply| agent_of(reply).map(|agent| (agent, agent.is_empty().then(|| inputs[reply].root)));
    let calls: Vec<usize> =
        (0..log.replies.len()).filter(|&reply| log.replies[reply].usage.is_some()).collect();

    let mut latest = FxHashMap::default();
    let mut previous = vec![None; log.replies.len()];
    let mut before_root = FxHashMap::default();
    for &call in &calls {
        let before = latest.insert(conversation(call), call);
        // A fresh start, such as a cleared conversation, continues the thread. A rewind to the first prompt does not.
        let fresh_start = *before_root.entry(inputs[call].root).or_insert(before);
        let ancestor = inputs[call]
            .last_call
            .filter(|&earlier| earlier < call && conversation(earlier) == conversation(call));
        previous[call] = ancestor.or(fresh_start);
    }
    let on_the_way: FxHashSet<usize> =
        latest.values().flat_map(|&last| std::iter::successors(Some(last), |&call| previous[call])).collect();

    let mut trunks = FxHashMap::default();
    if latest.contains_key(&None) {
        trunks.insert(None, builder.add_thread("main", ThreadKind::Main));
    }
    let mut threads = vec![None; log.replies.len()];
    let mut branch_ends: FxHashMap<usize, ThreadId> = FxHashMap::default();
    let mut branches = 0;
    for &call in &calls {
        threads[call] = Some(if on_the_way.contains(&call) {
            let ordinal = trunks.len().to_string();
            *trunks.entry(conversation(call)).or_insert_with(|| {
                let agent = agent_of(call).filter(|agent| !agent.is_empty()).unwrap_or(&ordinal);
                builder.add_thread(&subagents::thread_id(agent), ThreadKind::Subagent)
            })
        } else {
            let thread = previous[call].and_then(|before| branch_ends.remove(&before)).unwrap_or_else(|| {
                branches += 1;
                builder.add_thread(&format!("branch-{branches}"), ThreadKind::Branch)
            });
            branch_ends.insert(call, thread);
            thread
        });
    }
    threads
}

impl<'a> Tree<'a> {
    fn new(builder: &Builder, log: &'a Log) -> Self {
        let mut latest_by_agent = FxHashMap::default();
        let mut results: FxHashMap<Arc<str>, (usize, Vec<BlockId>)> = FxHashMap::default();
        let mut parents = Vec::with_capacity(log.entries.len());
        for (index, entry) in log.entries.iter().enumerate() {
            let above = latest_by_agent.insert(&entry.agent, index);
            parents.push(match entry.parent {
                // A parent lost to a broken line was most likely just above.
                Some(parent) => log.by_key.get(&parent).copied().or(above),
                None => above.filter(|_| matches!(entry.effect, Effect::Compaction { .. })),
            });
            for &block in if let Effect::Adds(blocks) = &entry.effect { &blocks[..] } else { &[] } {
                let Some(call_id) = &builder.transcript.blocks[block].call_id else { continue };
                let (first_entry, blocks) = results.entry(call_id.clone()).or_insert((index, Vec::new()));
                blocks.extend((*first_entry == index).then_some(block));
            }
        }
        let (states, is_on_path) = (vec![None; log.entries.len()], vec![false; log.entries.len()]);
        Self { log, parents, states, path: Vec::new(), is_on_path, results }
    }

    /// The state that an entry starts from.
    fn before(&mut self, builder: &mut Builder, entry: usize) -> State {
        let mut top = entry;
        let mut state = loop {
            self.path.push(top);
            self.is_on_path[top] = true;
            match self.parents[top].map(|parent| (parent, self.states[parent])) {
                Some((_, Some(known))) => break known,
                Some((parent, None)) if !self.is_on_path[parent] => top = parent,
                // The root, or a cycle of links, which is cut here.
                _ => break self.opening(builder, top),
            }
        };
        while let Some(ancestor) = self.path.pop() {
            self.is_on_path[ancestor] = false;
            if ancestor != entry {
                state = self.apply(builder, ancestor, state);
                self.states[ancestor] = Some(state);
            }
        }
        state
    }

    /// Version 2.0 leaves a sub-agent's task out of its file, but its parent has it.
    fn opening(&self, builder: &mut Builder, root: usize) -> State {
        let entry = &self.log.entries[root];
        let agent = entry.agent.as_deref().filter(|_| matches!(entry.effect, Effect::Reply(_)));
        let spawn = builder.spawns.iter().find(|spawn| agent.is_some() && spawn.agent_id.as_deref() == agent);
        let task = spawn.and_then(|spawn| spawn.prompt);
        State { context: builder.extend(EMPTY, task.as_slice()), last_call: None, root }
    }

    fn apply(&self, builder: &mut Builder, entry: usize, state: State) -> State {
        match &self.log.entries[entry].effect {
            Effect::Reply(id) if self.log.replies[*id].first_entry == entry => {
                let reply = &self.log.replies[*id];
                let call_ids = reply
                    .blocks
                    .iter()
                    .filter_map(|&block| builder.transcript.blocks[block].call_id.as_ref());
                let results = call_ids.filter_map(|id| self.results.get(id)).flat_map(|(_, blocks)| blocks);
                let blocks: Vec<BlockId> = reply.blocks.iter().chain(results).copied().collect();
                let last_call = reply.usage.map(|_| *id).or(state.last_call);
                State { context: builder.extend(state.context, &blocks), last_call, ..state }
            }
            Effect::Adds(blocks) => {
                // A result has a name if its call is in the log, and then it came with that reply.
                let came_with_reply = |block: &Block| block.call_id.is_some() && block.name.is_some();
                let mut blocks = blocks.clone();
                blocks.retain(|&block| !came_with_reply(&builder.transcript.blocks[block]));
                State { context: builder.extend(state.context, &blocks), ..state }
            }
            Effect::Compaction { .. } => State { context: EMPTY, ..state },
            Effect::Microcompaction { cleared, .. } => {
                State { context: builder.without_results(state.context, cleared), ..state }
            }
            Effect::Nothing | Effect::Reply(_) => state,
        }
    }
}
