//! The parts of a prompt that an edit can address.

use std::sync::Arc;

use ctxscope_core::{Availability, Block, Bucket, Kind, Outcome, Result, Role};
use ctxscope_import::editing::Address;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::wording::{self, Ours};

/// A hash of all that a piece holds, and how many equal ones came before it in the original history. Saved states
/// hold keys, so the hash must never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Key(pub u64, pub u32);

/// A block, or a tool result with all its blocks.
#[derive(Debug, Clone)]
pub struct Piece {
    pub kind: Kind,
    pub role: Role,
    pub name: Option<Arc<str>>,
    pub call_id: Option<Arc<str>>,
    /// Equal for the pieces of one message.
    pub message: usize,
    /// Names it to [`Texts`].
    pub source: usize,
    /// Where it is in its message, in a live request.
    pub address: Address,
    pub tokens: i64,
    pub chars: usize,
    /// A hash of its text alone.
    pub text: u64,
    pub ours: Option<Ours>,
    /// It can be replaced by text; or, for thinking, removed from its message.
    pub is_editable: bool,
    /// The provider needs it, and so its step.
    pub is_anchor: bool,
    pub is_server_side: bool,
    pub has_media: bool,
    pub is_pinned: bool,
    pub is_retrieved: bool,
    /// Right only if no piece before it is equal; `resume` numbers those that are.
    pub key: Key,
    /// The text that an edit put in place of its own.
    pub made: Option<Arc<str>>,
    /// It is a message of its own, which the caller's request does not have.
    pub is_inserted: bool,
}

/// Reads and measures text for the planner.
pub trait Texts {
    fn text(&self, source: usize) -> Result<String>;
    fn count(&self, text: &str) -> Result<i64>;
}

impl Piece {
    /// `blocks` are not empty. `identity` is a hash of what they hold besides `text`, such as an image.
    pub fn new(blocks: &[&Block], text: &str, identity: u64) -> Self {
        let (first, hash) = (blocks[0], xxh3_64(text.as_bytes()));
        let ours = wording::recognise(text).filter(|&ours| match first.role {
            Role::Assistant => false,
            // A tool cannot claim a place at the end by imitating a pin.
            Role::Tool => ours == Ours::Edit,
            _ => true,
        });
        let label = [Self::tag(first), first.call_id.as_deref().unwrap_or_default()].concat();
        let is_anchor = |block: &&Block| match block.kind {
            Kind::Tool(availability) => matches!(availability, Availability::Loaded | Availability::Unlogged),
            Kind::Summary { sealed_bytes } => sealed_bytes > 0 || block.role == Role::Assistant,
            _ => false,
        };
        let is_anchor = blocks.iter().any(is_anchor);
        let content =
            if ours.is_some() { hash } else { xxh3_64_with_seed(label.as_bytes(), hash ^ identity) };
        Self {
            kind: first.kind,
            role: first.role,
            name: first.name.clone(),
            call_id: first.call_id.clone(),
            message: 0,
            source: 0,
            address: Address::default(),
            tokens: 0,
            chars: text.chars().count(),
            key: Key(content, 0),
            made: None,
            is_inserted: false,
            text: hash,
            ours,
            is_editable: !is_anchor && !first.is_server_side,
            is_anchor,
            is_server_side: first.is_server_side,
            has_media: blocks.iter().any(|block| matches!(block.kind, Kind::Media(_))),
            is_pinned: false,
            is_retrieved: false,
        }
    }

    /// The same place in the prompt, holding `text`.
    pub fn rewritten(&self, text: Arc<str>, tokens: i64) -> Self {
        let hash = xxh3_64(text.as_bytes());
        Self {
            kind: if self.role == Role::User { Kind::Text } else { self.kind },
            tokens,
            chars: text.len(),
            text: hash,
            ours: wording::recognise(&text),
            has_media: false,
            is_retrieved: false,
            key: Key(hash, 0),
            made: Some(text),
            ..self.clone()
        }
    }

    pub fn inserted(role: Role, text: Arc<str>, tokens: i64) -> Self {
        let piece = Self::new(&[&Block::text(role)], &text, 0);
        // Unlike any other message's number.
        let message = piece.text as usize | 1 << (usize::BITS - 1);
        Self { message, source: usize::MAX, tokens, made: Some(text), is_inserted: true, ..piece }
    }

    pub fn content(&self) -> u64 {
        self.key.0
    }

    fn tag(block: &Block) -> &'static str {
        match block.role {
            Role::System | Role::Developer => "s",
            Role::User => "u",
            Role::Assistant if block.is_thinking() => "h",
            Role::Assistant => "a",
            Role::Tool => "t",
        }
    }

    pub fn is_thinking(&self) -> bool {
        matches!(self.kind, Kind::Thinking { .. })
    }

    pub fn is_result(&self) -> bool {
        self.role == Role::Tool && !self.is_server_side
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.kind, Kind::ToolResult { outcome, .. } if outcome != Outcome::Success)
    }

    pub fn is_instruction(&self) -> bool {
        matches!(self.role, Role::System | Role::Developer)
    }

    /// Whether a person wrote or attached it.
    pub fn is_prompt(&self) -> bool {
        self.role == Role::User
            && (matches!(self.kind, Kind::Text | Kind::Media(_)) || self.name.as_deref() == Some("Document"))
            && self.ours.is_none()
            && !self.is_retrieved
    }

    /// Whether a model that forgets its thinking between turns does so here.
    pub fn ends_loop(&self) -> bool {
        self.role == Role::User && matches!(self.kind, Kind::Text)
    }

    pub fn bucket(&self) -> Bucket {
        match self.ours {
            Some(Ours::Edit) if self.role == Role::User => Bucket::Summary,
            Some(Ours::Pin | Ours::Moved) => Bucket::Injected,
            _ => self.kind.bucket(),
        }
    }
}

impl From<Key> for String {
    fn from(Key(content, number): Key) -> Self {
        format!("{content:x}.{number}")
    }
}

impl TryFrom<String> for Key {
    type Error = &'static str;

    fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
        let read = |(content, number): (&str, &str)| {
            Some(Self(u64::from_str_radix(content, 16).ok()?, number.parse().ok()?))
        };
        text.split_once('.').and_then(read).ok_or("a key is malformed")
    }
}
