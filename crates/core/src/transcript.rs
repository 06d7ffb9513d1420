use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::block::{Block, BlockId};
use crate::cache_rules::Tier;
use crate::source::{Body, FileId};
use crate::usage::Usage;

pub type ThreadId = usize;
pub type CallId = usize;
/// A sequence of blocks, named by its last [`Node`].
pub type ContextId = usize;

/// The context that holds nothing.
pub const EMPTY: ContextId = 0;

/// One run of an agent: the file that was named, then the files of its sub-agents.
#[derive(Debug)]
pub struct Transcript {
    /// The label of the first file's format, for display.
    pub format: &'static str,
    /// What that format leaves out of each prompt, and how to capture it.
    pub capture_advice: &'static str,
    pub files: Vec<LogFile>,
    pub blocks: Vec<Block>,
    /// A tree of contexts, so calls share their common prefix. A parent precedes its children.
    pub nodes: Vec<Node>,
    pub threads: Vec<Thread>,
    pub calls: Vec<Call>,
    pub compactions: Vec<Compaction>,
    /// Billed replies that hold thinking, from which the size of hidden reasoning follows.
    pub replies: Vec<Reply>,
    /// What the log itself leaves in doubt.
    pub notes: Vec<String>,
}

#[derive(Debug, Default)]
pub struct LogFile {
    pub name: String,
    /// Line numbers, from 1, with the reason why each could not be read.
    pub skipped: Vec<(u64, &'static str)>,
    pub unknown_records: BTreeMap<String, u64>,
    /// It holds one call of the first file's run, and is no sub-agent's.
    pub is_piece: bool,
    /// For each task that the log marks: whether it was completed.
    pub tasks: Vec<bool>,
    /// Usage that is logged for a whole run, and not for its calls.
    pub run_usage: Vec<Usage>,
}

#[derive(Debug, Clone, Copy)]
pub struct Node {
    pub parent: ContextId,
    pub block: BlockId,
    /// Whether the block ends a tool loop, which is where many models forget their earlier thinking.
    pub opens_turn: bool,
}

/// How a thread relates to the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ThreadKind {
    Main,
    Subagent,
    /// Calls that were billed and then rewound.
    Branch,
    /// Another conversation in the same file, or its calls that belong to none.
    Conversation,
}

#[derive(Debug)]
pub struct Thread {
    pub id: String,
    pub kind: ThreadKind,
    /// A sub-agent's type, where the log has it.
    pub role: Option<String>,
    pub file: FileId,
    pub calls: Vec<CallId>,
    /// The call that started a sub-agent, or that a branch left from.
    pub started_by: Option<CallId>,
    /// The log opens after the conversation did, so earlier history is missing.
    pub starts_midway: bool,
}

#[derive(Debug, Default)]
pub struct Call {
    pub thread: ThreadId,
    /// Equal for the copies of one call in several logs.
    pub key: Option<u64>,
    /// It does not continue the call before it in its thread.
    pub stands_alone: bool,
    pub model: Option<Arc<str>>,
    /// In UTC, as RFC 3339.
    pub time: Option<Box<str>>,
    /// When the request and its response began, in seconds since 1970.
    pub sent: Option<f64>,
    pub answered: Option<f64>,
    /// The prompt is `preamble` followed by `context`. Apart, a history is still shared when what precedes it changes.
    pub preamble: ContextId,
    pub context: ContextId,
    /// The request's JSON, where the log has it.
    pub request: Option<Body>,
    pub recorded_miss: Option<RecordedMiss>,
    pub agent_version: Option<Arc<str>>,
    pub usage: Option<Usage>,
    pub settings: Settings,
    pub coverage: Coverage,
    /// The context window, where the log states it.
    pub window: Option<u64>,
    /// The blocks that the call produced.
    pub output: Vec<BlockId>,
}

/// The provider's own reason for a cache miss.
#[derive(Debug, Clone)]
pub struct RecordedMiss {
    pub reason: Arc<str>,
    pub tier: Option<Tier>,
    pub is_compaction: bool,
}

/// How much of a call's prompt its log can hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Coverage {
    #[default]
    Whole,
    /// An agent's own log, which leaves out tool definitions and often the system prompt.
    History,
    /// The server holds history that the request only refers to.
    ServerHeld,
}

/// The request options that change the rendered prompt.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Settings {
    pub api: Api,
    pub tool_choice: ToolChoice,
    /// Parallel tool calls are switched off.
    pub serial_tools: bool,
    /// Thinking is on with a fixed budget.
    pub thinking_budget: bool,
    pub task_budget: bool,
    /// OpenAI's `pro` reasoning mode.
    pub pro_mode: bool,
    /// Whether earlier turns' reasoning stays in the prompt, where the request overrides the model's default.
    pub keeps_thinking: Option<bool>,
    /// The request's small top-level fields, for cache rules to look into.
    pub options: Arc<serde_json::Value>,
    pub caching: Caching,
}

/// What a request asks of the cache.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Caching {
    pub markers: Vec<Marker>,
    /// Whether the provider is to set a breakpoint of its own, where the request says.
    pub automatic: Option<bool>,
    /// The request as a whole asks for the long lifetime.
    pub long: bool,
    /// It asks for the brief one.
    pub in_memory: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Marker {
    /// Of the block that it follows, among the call's blocks.
    pub position: usize,
    pub long: bool,
    /// It stands on a part of a block that takes none.
    pub is_nested: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Api {
    #[default]
    ChatCompletions,
    Messages,
    Responses,
    GenerateContent,
    /// The same body on Google Cloud, which bills it differently.
    Vertex,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum ToolChoice {
    #[default]
    Auto,
    Required,
    Named(Arc<str>),
}

#[derive(Debug)]
pub struct Compaction {
    pub file: FileId,
    /// The first call after it, if the log goes on.
    pub before_call: Option<CallId>,
    /// Only old tool results were cleared; the conversation stayed.
    pub micro: bool,
    /// Whether the agent compacted on its own, where the log says.
    pub automatic: Option<bool>,
}

#[derive(Debug)]
pub struct Reply {
    pub blocks: Vec<BlockId>,
    pub usage: Usage,
}

impl Default for Transcript {
    fn default() -> Self {
        Self {
            format: "",
            capture_advice: "Mostly the tool definitions, and the system prompt if the log lacks it. To see them, record the requests with a logging proxy.",
            files: Vec::new(),
            blocks: Vec::new(),
            nodes: vec![Node { parent: EMPTY, block: BlockId::MAX, opens_turn: false }],
            threads: Vec::new(),
            calls: Vec::new(),
            compactions: Vec::new(),
            replies: Vec::new(),
            notes: Vec::new(),
        }
    }
}

impl Transcript {
    /// Adds the context that is `parent` followed by `block`.
    pub fn push_node(&mut self, parent: ContextId, block: BlockId) -> ContextId {
        let opens_turn = self.blocks[block].opens_turn(self.last_block(parent).map(|last| last.role));
        self.nodes.push(Node { parent, block, opens_turn });
        self.nodes.len() - 1
    }

    pub fn last_block(&self, context: ContextId) -> Option<&Block> {
        self.blocks.get(self.nodes[context].block)
    }

    /// The nodes of a context, from the last to the first.
    pub fn ancestry(&self, context: ContextId) -> impl Iterator<Item = ContextId> {
        std::iter::successors(Some(context), |&id| Some(self.nodes[id].parent)).take_while(|&id| id != EMPTY)
    }

    /// The nodes of a call's prompt, from the last to the first.
    pub fn prompt(&self, call: &Call) -> impl Iterator<Item = ContextId> {
        self.ancestry(call.context).chain(self.ancestry(call.preamble))
    }

    pub fn prompt_blocks(&self, call: &Call) -> Vec<BlockId> {
        [self.blocks_of(call.preamble), self.blocks_of(call.context)].concat()
    }

    /// The blocks of a context, in prompt order.
    pub fn blocks_of(&self, context: ContextId) -> Vec<BlockId> {
        let mut blocks: Vec<BlockId> = self.ancestry(context).map(|id| self.nodes[id].block).collect();
        blocks.reverse();
        blocks
    }
}

impl Api {
    /// The maker of the only models that it serves.
    pub fn usual_model(self) -> Option<&'static str> {
        match self {
            Self::Messages => Some("claude"),
            Self::GenerateContent | Self::Vertex => Some("gemini"),
            Self::ChatCompletions | Self::Responses => None,
        }
    }
}

impl Call {
    /// The usage, if it is a bill.
    pub fn bill(&self) -> Option<Usage> {
        self.billed().and(self.usage)
    }

    /// The billed input. Servers that do not meter log zeros, which are no bill.
    pub fn billed(&self) -> Option<u64> {
        self.usage.map(|usage| usage.input_tokens).filter(|&tokens| tokens > 0)
    }
}
