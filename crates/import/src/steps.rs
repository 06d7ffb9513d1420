//! A conversation as an agent's own log has it: steps, each of which follows an earlier one.

use ctxscope_core::{
    Api, Availability, BlockId, Call, CallId, ContextId, Coverage, EMPTY, Role, Settings, ThreadId,
    ThreadKind, Usage, hash,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::Builder;
use crate::clock;
use crate::dialect::tools;
use crate::json::{Parsed, Raw};

pub type StepId = usize;

#[derive(Default)]
pub struct Steps {
    steps: Vec<Step>,
    /// The step that the next one follows.
    pub tip: Option<StepId>,
    /// Tool definitions, where the log has them.
    tools: ContextId,
    /// Set for a bare history, which is all that was sent.
    api: Option<Api>,
}

struct Step {
    parent: Option<StepId>,
    time: Option<f64>,
    blocks: Vec<BlockId>,
    effect: Effect,
}

enum Effect {
    Adds,
    Replies(Reply),
    /// The window is now just these steps.
    Restarts {
        kept: Vec<StepId>,
        is_compaction: bool,
    },
    /// The results of these tool calls are cleared.
    Clears(Vec<String>),
}

/// What a log says of a model call.
#[derive(Default)]
pub struct Reply {
    pub model: Option<String>,
    pub usage: Option<Usage>,
    /// When the request began, if that was not at the step before.
    pub sent: Option<f64>,
    /// It was billed, but is not sent back.
    pub is_dropped: bool,
}

impl Steps {
    pub fn with_tools(builder: &mut Builder, tools: Option<Raw>) -> Parsed<Self> {
        let mut steps = Self::default();
        steps.set_tools(builder, tools).map(|()| steps)
    }

    pub fn set_tools(&mut self, builder: &mut Builder, tools: Option<Raw>) -> Parsed {
        builder.resume(Role::System);
        tools::push_all(builder, tools, Availability::Declared)?;
        let blocks = builder.take();
        self.tools = builder.extend(EMPTY, &blocks);
        Ok(())
    }

    pub fn of_api(api: Api) -> Self {
        Self { api: Some(api), ..Self::default() }
    }

    fn push(&mut self, blocks: Vec<BlockId>, time: Option<f64>, effect: Effect) -> StepId {
        self.steps.push(Step { parent: self.tip, time, blocks, effect });
        *self.tip.insert(self.steps.len() - 1)
    }

    /// Of the builder's pending blocks.
    pub fn add(&mut self, builder: &mut Builder, time: Option<f64>) -> StepId {
        self.push(builder.take(), time, Effect::Adds)
    }

    pub fn reply(&mut self, builder: &mut Builder, time: Option<f64>, reply: Reply) -> StepId {
        self.push(builder.take(), time, Effect::Replies(reply))
    }

    /// Gives a step the pending blocks in place of its own.
    pub fn rewrite(&mut self, builder: &mut Builder, step: StepId, reply: Option<Reply>) {
        self.steps[step].blocks = builder.take();
        reply.into_iter().for_each(|reply| self.steps[step].effect = Effect::Replies(reply));
    }

    /// Gives a step the pending blocks after its own.
    pub fn extend(&mut self, builder: &mut Builder, step: StepId) {
        self.steps[step].blocks.extend(builder.take());
    }

    pub fn restart(&mut self, kept: Vec<StepId>, is_compaction: bool) -> StepId {
        self.push(Vec::new(), None, Effect::Restarts { kept, is_compaction })
    }

    pub fn clear_results(&mut self, call_ids: Vec<String>) {
        self.push(Vec::new(), None, Effect::Clears(call_ids));
    }

    pub fn parent(&self, step: StepId) -> Option<StepId> {
        self.steps[step].parent
    }

    pub fn blocks(&self, step: StepId) -> &[BlockId] {
        &self.steps[step].blocks
    }

    /// The steps that the next call would be sent, in order.
    pub fn window(&self) -> Vec<StepId> {
        let mut window = Vec::new();
        for step in self.ancestry() {
            if let Effect::Restarts { kept, .. } = &self.steps[step].effect {
                window.extend(kept.iter().rev());
                break;
            }
            window.push(step);
        }
        window.reverse();
        window
    }

    fn ancestry(&self) -> impl Iterator<Item = StepId> {
        std::iter::successors(self.tip, |&step| self.steps[step].parent)
    }

    /// Adds the calls as a thread. Those off the way to the tip were rewound, and become branches.
    pub fn finish(self, builder: &mut Builder) {
        let on_the_way: FxHashSet<StepId> = self.ancestry().collect();
        let (mut trunk, mut branch_ends) = (None, FxHashMap::<CallId, ThreadId>::default());
        let mut states: Vec<State> = Vec::with_capacity(self.steps.len());
        for (id, step) in self.steps.iter().enumerate() {
            let mut state = step.parent.map_or(State::default(), |parent| states[parent]);
            match &step.effect {
                Effect::Adds => {}
                Effect::Replies(reply) => {
                    let trunk = *trunk.get_or_insert_with(|| builder.add_conversation());
                    let branch = state
                        .last_call
                        .and_then(|call| branch_ends.remove(&call).filter(|_| !on_the_way.contains(&id)));
                    let thread = match branch {
                        _ if on_the_way.contains(&id) => trunk,
                        Some(branch) => branch,
                        None => {
                            let branch = builder.add_thread(
                                &format!("branch-{}", builder.transcript.threads.len() - trunk),
                                ThreadKind::Branch,
                            );
                            builder.transcript.threads[branch].started_by = state.last_call;
                            branch
                        }
                    };
                    let call = Call { thread, ..call_of(builder, &self, &state, step, reply) };
                    let call = builder.add_call(call);
                    branch_ends.extend((thread != trunk).then_some((call, thread)));
                    if let Some(compaction) = state.compaction.take() {
                        builder.transcript.compactions[compaction].before_call = Some(call);
                    }
                    state.last_call = Some(call);
                }
                Effect::Restarts { kept, is_compaction } => {
                    state.context = kept
                        .iter()
                        .fold(EMPTY, |context, &kept| builder.extend(context, self.steps[kept].sent_back()));
                    state.compaction =
                        is_compaction.then(|| builder.add_compaction(false)).or(state.compaction);
                }
                Effect::Clears(call_ids) => {
                    state.context = builder.without_results(state.context, call_ids);
                    state.compaction = state.compaction.or_else(|| Some(builder.add_compaction(true)));
                }
            }
            state.context = builder.extend(state.context, step.sent_back());
            state.time = step.time.or(state.time);
            states.push(state);
        }
        // Every call may have been rewound.
        if let Some(trunk) = trunk.filter(|&trunk| builder.transcript.threads[trunk].calls.is_empty()) {
            builder.remove_thread(trunk);
        }
    }
}

/// Where the conversation stands after a step.
#[derive(Clone, Copy, Default)]
struct State {
    context: ContextId,
    time: Option<f64>,
    last_call: Option<CallId>,
    /// One that no call has followed yet.
    compaction: Option<usize>,
}

impl Step {
    fn sent_back(&self) -> &[BlockId] {
        if matches!(self.effect, Effect::Replies(Reply { is_dropped: true, .. })) {
            &[]
        } else {
            &self.blocks
        }
    }
}

fn call_of(builder: &mut Builder, steps: &Steps, before: &State, step: &Step, reply: &Reply) -> Call {
    let is_of = |maker: &str| reply.model.as_ref().is_some_and(|model| model.contains(maker));
    let api = match (is_of("claude"), is_of("gemini")) {
        (true, _) => Api::Messages,
        (_, true) => Api::GenerateContent,
        _ => Api::ChatCompletions,
    };
    Call {
        // A session that is branched into a new file has the same times and usage there.
        key: step
            .time
            .zip(reply.usage)
            .map(|(time, usage)| hash((time.to_bits(), usage.input_tokens, usage.output_tokens))),
        model: reply.model.as_deref().map(|model| builder.name(model)),
        time: step.time.and_then(clock::utc),
        sent: reply.sent.or(before.time).or(step.time),
        preamble: steps.tools,
        context: before.context,
        usage: reply.usage,
        settings: Settings { api: steps.api.unwrap_or(api), ..Settings::default() },
        coverage: if steps.api.is_some() { Coverage::Whole } else { Coverage::History },
        output: step.blocks.clone(),
        ..Call::default()
    }
}
