//! The parts of a prompt that an edit can address.

use std::collections::BTreeMap;
use std::rc::Rc;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::wording;
use crate::{Availability, Block, Body, Bucket, Kind, Outcome, Result, Role};

/// A block, or a tool result with all its blocks.
#[derive(Debug, Clone)]
pub struct Piece {
    pub kind: Kind,
    pub role: Role,
    pub name: Option<Rc<str>>,
    pub call_id: Option<Rc<str>>,
    /// Equal for the pieces of one message.
    pub message: usize,
    /// Names it to [`Texts`].
    pub source: usize,
    pub tokens: i64,
    pub chars: usize,
    /// Hashes of all that it holds, and of its text alone. Saved states hold them, so they must never change.
    pub content: u64,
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
}

/// Text that an earlier fit wrote.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ours {
    /// A stub, a summary, or the mark of a cut.
    Edit,
    Pin,
    /// A system block that was moved to the end.
    Moved,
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
        Self {
            kind: first.kind,
            role: first.role,
            name: first.name.clone(),
            call_id: first.call_id.clone(),
            message: 0,
            source: 0,
            tokens: 0,
            chars: text.chars().count(),
            content: ours.map_or(xxh3_64_with_seed(label.as_bytes(), hash ^ identity), |_| hash),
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

    /// All the text of a piece's blocks. A result that is JSON around one string is that string.
    pub fn text_of<'b>(blocks: impl Iterator<Item = (&'b Block, String)>) -> String {
        let unwrapped = |(block, text): (&Block, String)| {
            let is_wrapped = matches!((block.kind, &block.body), (Kind::ToolResult { .. }, Body::Json(_)));
            let fields =
                is_wrapped.then(|| serde_json::from_str::<BTreeMap<String, String>>(&text).ok()).flatten();
            fields
                .filter(|fields| fields.len() == 1)
                .and_then(|fields| fields.into_values().next())
                .unwrap_or(text)
        };
        blocks
            .map(unwrapped)
            .filter(|text| !text.is_empty())
            .reduce(|all, text| all + "\n" + &text)
            .unwrap_or_default()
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
