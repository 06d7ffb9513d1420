use std::sync::Arc;

use crate::buckets::Bucket;
use crate::source::Body;

pub type BlockId = usize;

/// One piece of a prompt. It is stored and tokenized once, however many calls carry it.
#[derive(Debug, Clone)]
pub struct Block {
    pub kind: Kind,
    pub role: Role,
    /// Whether this is the first block of its message.
    pub opens_message: bool,
    /// The tool that a definition, call or result belongs to; what an injected block is; or who wrote a text.
    pub name: Option<Arc<str>>,
    /// Pairs a tool call with the blocks of its result.
    pub call_id: Option<Arc<str>>,
    pub body: Body,
    /// Equal for blocks that a prompt cache takes for the same, however their JSON is spelled. None for a block that
    /// it ignores.
    pub fingerprint: Option<u64>,
    /// Of the body alone, as it is spelled in the log.
    pub text_hash: u64,
    /// A call to a tool that the provider runs itself, or its result.
    pub is_server_side: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    System,
    /// Instructions that some APIs rank below the system prompt.
    Developer,
    User,
    Assistant,
    Tool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    System,
    /// The body is `{"type": "function", "function": {name, description, parameters}}`.
    Tool(Availability),
    /// The body is `{name, description, schema}`.
    ResponseSchema,
    Text,
    /// Added by the agent, not typed by the user. Logs often keep the data and leave out the fixed
    /// wording around it; `unlogged_bytes` is the length of that wording.
    Injected {
        unlogged_bytes: u32,
    },
    /// What replaced the history at a compaction. `sealed_bytes` is the size of its encrypted form.
    Summary {
        sealed_bytes: u32,
    },
    /// The body is the arguments.
    ToolCall,
    /// A result made of several parts has one block for each; all but the first `continue` it.
    ToolResult {
        outcome: Outcome,
        continues: bool,
    },
    /// The body is the visible text, if any. `sealed_bytes` is the size of the signature or ciphertext from
    /// which the provider restores the rest.
    Thinking {
        sealed_bytes: u32,
    },
    /// Part of a result, such as a page that a search found, which only the provider can read. The body is empty.
    Sealed {
        bytes: u32,
    },
    Media(Media),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Availability {
    /// Defined at the top of the prompt.
    Declared,
    /// Sent, but kept out of the prompt until the model asks for it.
    Deferred,
    /// A deferred definition, expanded in the conversation.
    Loaded,
    /// Loaded by name, but the definition is not in the log. The body is empty.
    Unlogged,
    /// Defined by the provider, in words that the request does not hold. The body is its type.
    Provider,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Outcome {
    Success,
    Failure,
    NoSuchTool,
}

/// Sizes are `None` where the log has only a link or a file ID.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Media {
    Image {
        size: Option<(u32, u32)>,
        detail: Detail,
    },
    Pdf {
        pages: Option<u32>,
        detail: Detail,
    },
    /// Audio, video and other files, which no formula covers.
    Other,
}

/// The resolution that the request asks for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Detail {
    #[default]
    Auto,
    Low,
    Medium,
    High,
    Original,
}

impl Kind {
    pub fn bucket(self) -> Bucket {
        match self {
            Self::System => Bucket::System,
            Self::Tool(_) | Self::ResponseSchema => Bucket::Tools,
            Self::Text | Self::ToolCall => Bucket::Conversation,
            Self::Injected { .. } => Bucket::Injected,
            Self::Summary { .. } => Bucket::Summary,
            Self::ToolResult { .. } | Self::Sealed { .. } => Bucket::ToolResults,
            Self::Thinking { .. } => Bucket::Thinking,
            Self::Media(_) => Bucket::Media,
        }
    }
}

impl Block {
    /// A message of plain text, without its body.
    pub fn text(role: Role) -> Self {
        Self {
            kind: if role == Role::System { Kind::System } else { Kind::Text },
            role,
            opens_message: true,
            name: None,
            call_id: None,
            body: Body::Inline("".into()),
            fingerprint: None,
            text_hash: 0,
            is_server_side: false,
        }
    }

    pub fn bucket(&self) -> Bucket {
        self.kind.bucket()
    }

    pub fn is_thinking(&self) -> bool {
        matches!(self.kind, Kind::Thinking { .. })
    }

    /// Whether it ends a tool loop, coming after a block of this role.
    pub fn opens_turn(&self, after: Option<Role>) -> bool {
        self.is_prompt() || (self.role == Role::User && after == Some(Role::Assistant))
    }

    /// Whether a person wrote this.
    pub fn is_prompt(&self) -> bool {
        self.kind == Kind::Text && self.role == Role::User
    }
}
