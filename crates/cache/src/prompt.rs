//! A call's prompt as a cache sees it: parts in rendering order, each with the hash of all up to it.

use std::rc::Rc;

use ctxscope_core::cache_rules::{Entries, Positions, Rules, Tier};
use ctxscope_core::{Availability, Block, BlockId, Call, CallId, Kind, Media, Role, catalog, hash};
use serde_json::Value;

use crate::inspector::Inspector;

/// Not an option, but Anthropic's cache treats it as one.
const IMAGES_PRESENT: &str = "(images present)";

/// A block's place in the chain of hashes.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub id: BlockId,
    pub block: &'a Block,
    /// Among the call's blocks, in the request's own order.
    pub position: usize,
    pub tier: Tier,
    /// Tokens up to the end of this part.
    pub end: i64,
    pub prefix: u64,
}

/// A breakpoint after a part.
#[derive(Clone, Copy, PartialEq)]
pub struct Breakpoint {
    pub part: usize,
    pub long: bool,
    /// Whether it also finds entries that end a little before it.
    pub looks_back: bool,
}

pub struct Prompt<'a> {
    pub id: CallId,
    pub call: &'a Call,
    pub rules: Rc<Rules>,
    pub model: String,
    /// In the order of [`Rules::settings`].
    pub settings: Vec<Value>,
    pub parts: Vec<Link<'a>>,
    /// The number of parts before the messages.
    pub preamble: usize,
    pub total: i64,
}

pub fn mix(prefix: u64, next: u64) -> u64 {
    (prefix.rotate_left(29) ^ next).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl<'a> Inspector<'a> {
    pub(super) fn prompt(&self, id: CallId) -> Prompt<'a> {
        let (call, rules, count) = (self.call(id), self.rules(id), &self.run.counts.calls[id]);
        let mut parts: Vec<Link> = Vec::new();
        for shown in self.run.visible(id) {
            let block = &self.run.transcript.blocks[shown.block];
            let in_preamble = matches!(block.role, Role::System | Role::Developer)
                && parts.last().is_none_or(|last| last.tier != Tier::Messages);
            let tier = match block.kind {
                _ if block.fingerprint.is_none() => continue,
                Kind::Tool(Availability::Deferred) => continue,
                Kind::ResponseSchema | Kind::Thinking { .. } if shown.tokens == 0 => continue,
                Kind::ResponseSchema => Tier::Settings,
                Kind::Tool(Availability::Provider)
                    if rules.setting_tools.iter().any(|name| block.name.as_deref() == Some(name)) =>
                {
                    Tier::Settings
                }
                Kind::Tool(Availability::Declared | Availability::Provider) => Tier::Tools,
                Kind::System if in_preamble => Tier::System,
                _ => Tier::Messages,
            };
            parts.push(Link {
                id: shown.block,
                block,
                position: shown.position,
                tier,
                end: shown.tokens,
                prefix: 0,
            });
        }
        let preamble = parts.iter().take_while(|part| part.tier != Tier::Messages).count();
        parts[..preamble].sort_by_key(|part| rules.order(part.tier));

        let has_images =
            || parts.iter().any(|part| matches!(part.block.kind, Kind::Media(Media::Image { .. })));
        let value = |setting: &ctxscope_core::cache_rules::Setting| match setting
            .path
            .split('.')
            .fold(&*call.settings.options, |value, key| &value[key])
        {
            _ if setting.path == IMAGES_PRESENT => has_images().into(),
            Value::Null => setting.default.clone(),
            value => value.clone(),
        };
        let settings: Vec<Value> = rules.settings.iter().map(value).collect();
        let model = catalog::base_name(call.model.as_deref().unwrap_or_default());

        let (mut prefix, mut end, mut reached) = (hash(&model), 0, 0);
        let mut scaffolding =
            [(Tier::Tools, count.scaffolding.tools), (Tier::Messages, count.scaffolding.system)];
        for part in &mut parts {
            let order = rules.order(part.tier);
            if order > reached {
                let starting = rules
                    .settings
                    .iter()
                    .zip(&settings)
                    .filter(|(setting, _)| (reached + 1..=order).contains(&rules.order(setting.loses)));
                prefix = starting.fold(prefix, |prefix, (_, value)| mix(prefix, hash(value.to_string())));
                end += scaffolding
                    .iter_mut()
                    .filter(|(tier, _)| rules.order(*tier) <= order)
                    .map(|(_, tokens)| std::mem::take(tokens))
                    .sum::<i64>();
                reached = order;
            }
            prefix = mix(prefix, part.fingerprint());
            end += part.end;
            (part.prefix, part.end) = (prefix, end);
        }
        Prompt { id, call, rules, model, settings, parts, preamble, total: count.buckets.total() }
    }
}

impl Link<'_> {
    pub fn fingerprint(&self) -> u64 {
        self.block.fingerprint.unwrap_or_default()
    }
}

impl Prompt<'_> {
    pub fn history(&self) -> &[Link<'_>] {
        &self.parts[self.preamble..]
    }

    /// Whether it opens a conversation, or is a question on its own.
    pub fn is_first(&self) -> bool {
        self.history().iter().all(|part| part.block.role != Role::Assistant)
    }

    pub fn lifetime(&self, long: bool) -> Option<f64> {
        self.rules
            .in_memory_ttl
            .filter(|_| self.call.settings.caching.in_memory)
            .or(self.rules.lifetime(long))
    }

    /// A share of one part's tokens.
    pub fn tokens_in(&self, part: usize, share: f64) -> i64 {
        let end = self.tokens_before((part + 1).min(self.parts.len()));
        ((end - self.tokens_before(part)) as f64 * share) as i64
    }

    /// The tokens in the first `parts` parts.
    pub fn tokens_before(&self, parts: usize) -> i64 {
        parts.checked_sub(1).map_or(0, |last| self.parts[last].end.min(self.total))
    }

    /// How many parts it starts with in common with another.
    pub fn shared_parts(&self, other: &Self) -> usize {
        self.parts.iter().zip(&other.parts).take_while(|(ours, theirs)| ours.prefix == theirs.prefix).count()
    }

    /// Whether a look-back position ends after this part.
    pub fn ends_position(&self, part: usize) -> bool {
        let (block, next) = (self.parts[part].block, self.parts.get(part + 1).map(|next| next.block));
        let continues_run = next.is_some_and(|next| {
            (block.role == Role::Tool && next.role == Role::Tool)
                || (block.kind == Kind::ToolCall && next.kind == Kind::ToolCall)
        });
        match self.rules.positions {
            Positions::Blocks => true,
            Positions::Runs => !continues_run,
            Positions::TurnEnds if part + 1 == self.preamble => true,
            Positions::TurnEnds => {
                matches!(block.role, Role::User | Role::Tool)
                    && !continues_run
                    && next.is_none_or(|next| next.opens_message)
            }
        }
    }

    /// The breakpoint that the provider adds, on the last part that can take one.
    pub fn automatic(&self, long: bool) -> Option<Breakpoint> {
        let is_eligible = |&part: &usize| self.ends_position(part) && !self.parts[part].block.is_thinking();
        (0..self.parts.len()).rfind(is_eligible).map(|part| Breakpoint { part, long, looks_back: true })
    }

    /// Those that the request sets, and the one that it lets the provider set.
    pub fn breakpoints(&self) -> Vec<Breakpoint> {
        if self.rules.entries != Entries::Breakpoints {
            return Vec::new();
        }
        let caching = &self.call.settings.caching;
        let explicit = caching.markers.iter().filter_map(|marker| {
            let part = self.parts.iter().rposition(|part| part.position <= marker.position)?;
            Some(Breakpoint {
                part,
                long: marker.long || (self.rules.implicit && caching.long),
                looks_back: !self.rules.implicit,
            })
        });
        let is_automatic = caching.automatic.unwrap_or(self.rules.implicit);
        explicit.chain(self.automatic(caching.long).filter(|_| is_automatic)).collect()
    }

    /// The part that the last of them follows.
    pub fn last_breakpoint(&self) -> Option<usize> {
        self.breakpoints().iter().map(|at| at.part).max()
    }

    /// How much of it the cache holds afterwards, by our count.
    pub fn cached_tokens(&self) -> i64 {
        let tokens = if self.rules.entries == Entries::Breakpoints {
            self.tokens_before(self.last_breakpoint().map_or(0, |part| part + 1))
        } else {
            self.total
        };
        if tokens < self.rules.minimum { 0 } else { tokens }
    }
}
