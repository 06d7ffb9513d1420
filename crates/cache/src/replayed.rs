//! The simulated bills of a conversation that is made up call by call, with the usual breakpoints: after the system
//! prompt, and on the last message.

use std::rc::Rc;

use ctxscope_core::cache_rules::{Rules, Tier};
use ctxscope_core::{Block, Call, Usage, hash};

use crate::prompt::{Breakpoint, Link, Prompt, mix};
use crate::simulate::{Overlap, Simulator};

pub struct Replayed<'a> {
    /// Its first part stands for all that is not in the log.
    prompt: Prompt<'a>,
    simulator: Simulator,
    is_long: bool,
    /// The parts that this call shares with the last.
    shared: usize,
}

impl<'a> Replayed<'a> {
    /// `unlogged` is the size of what precedes the first part, and `opening` a block to stand for it.
    pub fn new(
        call: &'a Call,
        model: &str,
        rules: Rules,
        is_long: bool,
        (opening, unlogged): (&'a Block, i64),
    ) -> Self {
        let first = Link {
            id: 0,
            block: opening,
            position: 0,
            tier: Tier::System,
            end: unlogged.max(0),
            prefix: hash(model),
        };
        let (rules, model) = (Rc::new(rules), model.to_owned());
        let prompt = Prompt {
            id: 0,
            call,
            rules,
            model,
            settings: Vec::new(),
            parts: vec![first],
            preamble: 1,
            total: 0,
        };
        Self { prompt, simulator: Simulator::default(), is_long, shared: 0 }
    }

    pub fn model(&self) -> &str {
        &self.prompt.model
    }

    pub fn lifetime(&self) -> Option<f64> {
        self.prompt.lifetime(self.is_long)
    }

    pub fn keep(&mut self, parts: usize) {
        self.prompt.parts.truncate(parts + 1);
        self.shared = self.shared.min(parts + 1);
    }

    pub fn push(&mut self, block: &'a Block, content: u64, tokens: i64) {
        let last = self.prompt.parts[self.prompt.parts.len() - 1];
        self.prompt.parts.push(Link {
            block,
            end: last.end + tokens,
            prefix: mix(last.prefix, content),
            ..last
        });
    }

    /// `total` is the whole input. The first `preamble` parts precede the history, and the last `tail` are not cached.
    pub fn send(&mut self, call: &'a Call, total: i64, preamble: usize, tail: usize) -> Usage {
        let prompt = &mut self.prompt;
        let overlap = Overlap {
            parts: self.shared,
            tokens: prompt.tokens_before(self.shared),
            sent: prompt.call.sent,
            is_latest: true,
        };
        let parts = prompt.parts.len();
        (prompt.call, prompt.preamble, prompt.total, self.shared) =
            (call, preamble + 1, prompt.parts[parts - 1].end, parts);
        let breakpoints = [preamble, parts - 1 - tail].map(|part| Breakpoint {
            part,
            long: self.is_long,
            looks_back: true,
        });
        let breakpoints = if prompt.rules.has_breakpoints() { &breakpoints[..] } else { &[] };
        let mut usage = self.simulator.run(prompt, breakpoints, overlap).usage;
        // The unlogged part changes size from call to call, yet is taken to be cached like the prefix that it is.
        let grown = |tokens: u64| tokens.saturating_add_signed(total - prompt.total);
        if usage.cache_read_tokens > 0 {
            usage.cache_read_tokens = grown(usage.cache_read_tokens);
        } else if usage.cache_write_tokens > 0 {
            usage.cache_write_tokens = grown(usage.cache_write_tokens);
        }
        usage.long_cache_write_tokens = if self.is_long { usage.cache_write_tokens } else { 0 };
        Usage { input_tokens: total.max(0) as u64, ..usage }
    }
}
