//! Adds blocks up into a prompt, with the framing that their order calls for.

use ctxscope_core::{Availability, Block, Buckets, Kind, Outcome, Role, Settings, ToolChoice};

use crate::family::{Family, Retention};
use crate::sizes::{Guess, Size};

/// The running count of a context. Each node's follows from its parent's, so a shared prefix is added up once.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    buckets: Buckets,
    /// The part of `buckets.thinking` from before the latest turn.
    earlier_thinking: i64,
    /// Whether the last message was the model's; None before the first.
    model_spoke_last: Option<bool>,
    calls_in_reply: u32,
    /// Whether the leading system message ends in a word; None if there is none.
    system: Option<bool>,
    has_tools: bool,
    has_deferred_tools: bool,
    has_schema: bool,
    guesses: u8,
}

impl Tally {
    /// Returns the block's size with its framing.
    pub fn add(&mut self, family: &Family, opens_turn: bool, block: &Block, size: Size) -> i32 {
        if opens_turn {
            self.earlier_thinking = self.buckets.thinking;
        }
        self.guesses |= size.guess.map_or(0, |guess| 1 << guess as u8);
        let tokens = size.tokens + self.framing(family, block, size);
        self.buckets[block.bucket()] += i64::from(tokens);
        tokens
    }

    /// The tally of a preamble and a history that were added up apart.
    pub fn followed_by(&self, history: &Self) -> Self {
        let mut buckets = self.buckets;
        buckets += history.buckets;
        Self {
            buckets,
            system: history.system.or(self.system),
            has_tools: self.has_tools || history.has_tools,
            has_deferred_tools: self.has_deferred_tools || history.has_deferred_tools,
            has_schema: self.has_schema || history.has_schema,
            guesses: self.guesses | history.guesses,
            ..*history
        }
    }

    fn framing(&mut self, family: &Family, block: &Block, size: Size) -> i32 {
        let frame = &family.frame;
        match block.kind {
            Kind::Tool(Availability::Loaded | Availability::Unlogged) => return frame.loaded_tool,
            Kind::Tool(availability) => {
                self.has_tools = true;
                self.has_deferred_tools |= availability == Availability::Deferred;
                return 0;
            }
            Kind::ResponseSchema => {
                self.has_schema = true;
                return 0;
            }
            Kind::System => {
                if self.model_spoke_last.is_none() {
                    self.system = Some(size.ends_in_word);
                }
                return if block.opens_message { frame.system_message } else { 0 };
            }
            Kind::Thinking { .. } if family.thinking == Retention::Never => return 0,
            // The message that thinking opens is charged to what follows, which outlasts it.
            Kind::Thinking { .. } => return frame.thinking,
            _ => {}
        }
        let is_model = block.role == Role::Assistant;
        let message = match self.model_spoke_last.replace(is_model) == Some(is_model) {
            false => frame.message,
            true if block.opens_message => frame.merged_message.unwrap_or(frame.message),
            true => 0,
        };
        self.calls_in_reply =
            if is_model { self.calls_in_reply + u32::from(block.kind == Kind::ToolCall) } else { 0 };
        match block.kind {
            Kind::ToolCall if self.calls_in_reply == 1 => message + frame.call,
            Kind::ToolCall if self.calls_in_reply == 2 => message + frame.second_call.unwrap_or(frame.call),
            Kind::ToolCall => message + frame.later_call.unwrap_or(frame.call),
            Kind::ToolResult { continues: false, outcome: Outcome::Success } => message + frame.result,
            Kind::ToolResult { continues: false, .. } => message + frame.result + frame.failed_result,
            _ => message,
        }
    }

    /// What a request adds once, outside any block. `forced_name` is the size of the tool name that it forces.
    pub fn scaffolding(&self, family: &Family, settings: &Settings, forced_name: i32) -> Buckets {
        let frame = &family.frame;
        let when = |condition: bool, tokens: i32| if condition { i64::from(tokens) } else { 0 };
        let choice = match settings.tool_choice {
            ToolChoice::Auto => when(settings.serial_tools, frame.serial_tools),
            ToolChoice::Required => i64::from(frame.forced_tools),
            ToolChoice::Named(_) => {
                i64::from(frame.forced_tools + frame.named_tool) + when(frame.named_tool != 0, forced_name)
            }
        };
        let join = self.system.map_or(frame.system_message, i32::from);
        Buckets {
            tools: if self.has_tools { i64::from(frame.tools) + choice } else { 0 }
                + when(self.has_deferred_tools, frame.deferred_tools)
                + when(frame.joins_system && (self.has_tools || self.has_schema), join),
            system: when(settings.thinking_budget, frame.thinking_budget)
                + when(settings.task_budget, frame.task_budget)
                + when(settings.pro_mode, frame.pro_mode),
            conversation: i64::from(frame.request),
            ..Buckets::default()
        }
    }

    pub fn buckets(&self, keeps_thinking: bool) -> Buckets {
        let forgotten = if keeps_thinking { 0 } else { self.earlier_thinking };
        Buckets { thinking: self.buckets.thinking - forgotten, ..self.buckets }
    }

    pub fn guesses(&self) -> impl Iterator<Item = Guess> {
        let guesses = self.guesses;
        Guess::ALL.into_iter().filter(move |&guess| guesses & 1 << guess as u8 != 0)
    }
}
