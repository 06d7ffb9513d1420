//! Counts every call of a transcript, tokenizing each block once for each family that was sent it.

use std::collections::BTreeSet;

use ctxscope_core::source::{BodyReader, Sources};
use ctxscope_core::{
    Basis, Block, Bucket, Buckets, Call, CallCount, CallId, ContextId, Counts, Coverage, Kind, Node,
    RequestCount, Result, Role, Scale, Subtraction, ToolChoice, Transcript,
};
use rustc_hash::FxHashMap;

use crate::family::Family;
use crate::open_model::OpenModel;
use crate::sizes::{Guess, Size, Sizer};
use crate::tally::Tally;
use crate::templated::Conversation;
use crate::text;

/// The family whose framing shares a chat template's total out among blocks.
pub const TEMPLATE_FAMILY: &str = "chat-template";

pub struct Counter<'a> {
    pub transcript: &'a Transcript,
    pub sources: &'a dyn Sources,
    /// In place of the model that each call names.
    pub model: Option<&'a str>,
    /// In place of the built-in vocabularies and framing.
    pub open: Option<&'a dyn OpenModel>,
}

/// Calls that are counted alike.
struct Group {
    family: &'static Family,
    keeps_thinking: bool,
    /// Each with whether its model is known.
    calls: Vec<(CallId, bool)>,
}

/// One call's count, with what a count of a single request also reports.
struct Measured {
    count: CallCount,
    subtraction: Option<Subtraction>,
    notes: Vec<String>,
}

impl Counter<'_> {
    pub async fn count(&self) -> Result<Counts> {
        let (scales, measured) = self.measure(false).await?;
        let notes: BTreeSet<&String> = measured.iter().flat_map(|call| &call.notes).collect();
        let notes = notes.into_iter().cloned().collect();
        Ok(Counts {
            scales,
            notes,
            model: self.model.map(str::to_owned),
            calls: measured.into_iter().map(|call| call.count).collect(),
        })
    }

    pub async fn count_requests(&self) -> Result<Vec<RequestCount>> {
        let request = |(Measured { count, subtraction, notes }, call): (Measured, &Call)| RequestCount {
            total: count.buckets.total(),
            basis: count.basis,
            error: count.error,
            buckets: count.buckets,
            subtraction: subtraction.expect("it was asked for"),
            model: self.model_of(call).map(str::to_owned),
            notes,
        };
        Ok(self.measure(true).await?.1.into_iter().zip(&self.transcript.calls).map(request).collect())
    }

    fn model_of<'c>(&'c self, call: &'c Call) -> Option<&'c str> {
        self.model.or(call.model.as_deref())
    }

    fn groups(&self) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        let mut families = FxHashMap::default();
        for (id, call) in self.transcript.calls.iter().enumerate() {
            let model = if self.open.is_some() { Some(TEMPLATE_FAMILY) } else { self.model_of(call) };
            let api = call.settings.api;
            let (family, known) =
                *families.entry((model, api)).or_insert_with(|| Family::nearest(model, api));
            let keeps_thinking = family.keeps_thinking(&call.settings);
            match groups
                .iter_mut()
                .find(|group| std::ptr::eq(group.family, family) && group.keeps_thinking == keeps_thinking)
            {
                Some(group) => group.calls.push((id, known)),
                None => groups.push(Group { family, keeps_thinking, calls: vec![(id, known)] }),
            }
        }
        groups
    }

    async fn measure(&self, subtract: bool) -> Result<(Vec<Scale>, Vec<Measured>)> {
        let transcript = self.transcript;
        let mut reader = BodyReader::new(self.sources);
        let (mut scales, mut measured) = (Vec::new(), Vec::new());
        for group in self.groups() {
            if self.open.is_none() {
                text::load([group.family.encoding.vocabulary()]).await?;
            }
            let count = |text: &str| match self.open {
                Some(model) => model.count_text(text),
                None => Ok(text::count(group.family.encoding, text)),
            };
            let sizer = Sizer { family: group.family, count: &count };
            let (nodes, mut blocks) = self.reach(&group);
            // In a request's exact count, the conversation is what the other buckets leave of the total.
            if subtract
                && self.open.is_some()
                && transcript.calls.iter().all(|call| call.coverage != Coverage::History)
            {
                for (wanted, block) in blocks.iter_mut().zip(&transcript.blocks) {
                    *wanted &= block.bucket() != Bucket::Conversation;
                }
            }
            let sizes = sizer.sizes(transcript, blocks, self.sources)?;
            let (tokens, tallies) = self.add_up(&group, &nodes, &sizes);
            for &(id, known) in &group.calls {
                let call = &transcript.calls[id];
                let forced_name = if let ToolChoice::Named(name) = &call.settings.tool_choice {
                    sizer.text(name)?
                } else {
                    0
                };
                let prompt = Prompt { transcript, group: &group, call, sizes: &sizes, forced_name };
                let mut result = prompt.estimate(
                    &tallies[&call.preamble].followed_by(&tallies[&call.context]),
                    scales.len(),
                    self.model_of(call),
                    known,
                );
                match self.open.filter(|_| call.coverage != Coverage::History) {
                    Some(model) => result
                        .make_exact(&Conversation::new(model, transcript, call, &mut reader)?, subtract)?,
                    None => {
                        result.subtraction =
                            subtract.then(|| prompt.subtraction(result.count.buckets.total()))
                    }
                }
                measured.push((id, result));
            }
            scales.push(Scale { tokens, keeps_thinking: group.keeps_thinking });
        }
        measured.sort_by_key(|&(id, _)| id);
        Ok((scales, measured.into_iter().map(|(_, result)| result).collect()))
    }

    /// Each node's size, and the tallies where calls' prompts end. A node mostly follows its parent directly, so a
    /// tally is kept only where it is needed again.
    fn add_up(
        &self,
        group: &Group,
        reached: &[bool],
        sizes: &[Size],
    ) -> (Vec<i32>, FxHashMap<ContextId, Tally>) {
        let transcript = self.transcript;
        let nodes = || transcript.nodes.iter().enumerate().filter(|&(id, _)| reached[id]);
        let ends = group
            .calls
            .iter()
            .flat_map(|&(id, _)| [transcript.calls[id].preamble, transcript.calls[id].context]);
        let forks = nodes().filter(|(id, node)| node.parent + 1 != *id).map(|(_, node)| node.parent);
        let mut tallies: FxHashMap<_, _> = ends.chain(forks).map(|id| (id, Tally::default())).collect();
        let (mut tokens, mut tally) = (vec![0; reached.len()], Tally::default());
        for (id, &node) in nodes() {
            if node.parent + 1 != id {
                tally = tallies[&node.parent];
            }
            tokens[id] =
                tally.add(group.family, node.opens_turn, &transcript.blocks[node.block], sizes[node.block]);
            tallies.entry(id).and_modify(|kept| *kept = tally);
        }
        (tokens, tallies)
    }

    /// How many tokens two calls' rendered prompts start with alike. Needs an open model.
    pub fn shared_tokens(&self, calls: [CallId; 2]) -> Result<i64> {
        let model = self.open.expect("there is an open model");
        let mut reader = BodyReader::new(self.sources);
        let [a, b] = calls.map(|id| {
            Conversation::new(model, self.transcript, &self.transcript.calls[id], &mut reader)?.tokens()
        });
        Ok(a?.iter().zip(b?).take_while(|(a, b)| **a == *b).count() as i64)
    }

    /// By node and by block: whether the group's calls hold or produce it.
    fn reach(&self, group: &Group) -> (Vec<bool>, Vec<bool>) {
        let transcript = self.transcript;
        let (mut nodes, mut blocks) =
            (vec![false; transcript.nodes.len()], vec![false; transcript.blocks.len()]);
        for call in group.calls.iter().map(|&(id, _)| &transcript.calls[id]) {
            call.output.iter().for_each(|&block| blocks[block] = true);
            for part in [call.preamble, call.context] {
                for node in
                    transcript.ancestry(part).take_while(|&node| !std::mem::replace(&mut nodes[node], true))
                {
                    blocks[transcript.nodes[node].block] = true;
                }
            }
        }
        (nodes, blocks)
    }
}

/// One call, as its family frames it.
struct Prompt<'a> {
    transcript: &'a Transcript,
    group: &'a Group,
    call: &'a Call,
    sizes: &'a [Size],
    forced_name: i32,
}

impl Prompt<'_> {
    /// The buckets, and the part of them that belongs to no block.
    fn buckets(&self, tally: &Tally) -> (Buckets, Buckets) {
        let scaffolding = tally.scaffolding(self.group.family, &self.call.settings, self.forced_name);
        let mut buckets = tally.buckets(self.group.keeps_thinking);
        buckets += scaffolding;
        (buckets, scaffolding)
    }

    fn estimate(&self, tally: &Tally, scale: usize, model: Option<&str>, known: bool) -> Measured {
        let family = self.group.family;
        let server_held = self.call.coverage == Coverage::ServerHeld;
        let mut notes: Vec<String> = tally.guesses().map(|guess| guess.note().to_owned()).collect();
        notes.extend(server_held.then(|| {
            "The server holds history that the request only refers to, which is not counted.".into()
        }));
        notes.extend((!known).then(|| match model {
            Some(model) => format!("The model {model} is unknown, so it is counted like {}. For an open model, give its tokenizer.", family.name),
            None => format!("No model is named, so the input is counted like {}.", family.name),
        }));
        let (buckets, scaffolding) = self.buckets(tally);
        let visible = self.call.output.iter().filter(|&&block| !self.transcript.blocks[block].is_thinking());
        let count = CallCount {
            scale,
            buckets,
            scaffolding,
            visible_output: visible.map(|&block| i64::from(self.sizes[block].tokens)).sum(),
            basis: if server_held || tally.guesses().any(Guess::omits) {
                Basis::Partial
            } else {
                Basis::Estimated
            },
            error: family.error.filter(|_| notes.is_empty() && self.call.coverage == Coverage::Whole),
        };
        Measured { count, subtraction: None, notes }
    }

    fn subtraction(&self, total: i64) -> Subtraction {
        let mut nodes: Vec<Node> =
            self.transcript.prompt(self.call).map(|id| self.transcript.nodes[id]).collect();
        nodes.reverse();
        let block = |node: &Node| &self.transcript.blocks[node.block];
        let count = |nodes: &[Node], keep: fn(&Block) -> bool| {
            let mut tally = Tally::default();
            for node in nodes.iter().filter(|node| keep(block(node))) {
                tally.add(self.group.family, node.opens_turn, block(node), self.sizes[node.block]);
            }
            self.buckets(&tally).0.total()
        };
        let preamble = &nodes[..nodes
            .iter()
            .take_while(|node| matches!(block(node).role, Role::System | Role::Developer))
            .count()];
        let system = count(preamble, |block| block.bucket() != Bucket::Tools);
        let tool_results = total - count(&nodes, |block| block.role != Role::Tool);
        // Without a system prompt, what every request adds once belongs with the conversation.
        let has_system = preamble.iter().any(|node| block(node).kind == Kind::System);
        Subtraction::of(
            total,
            if has_system { system } else { 0 },
            count(preamble, |_| true) - system,
            tool_results,
        )
    }
}

impl Measured {
    /// The template's total replaces the estimate. What it adds around blocks becomes scaffolding.
    fn make_exact(&mut self, conversation: &Conversation, subtract: bool) -> Result<()> {
        let count = &mut self.count;
        let (blocks, total) = (count.buckets, conversation.total()?);
        count.buckets.tools = conversation.tools()?;
        count.buckets.thinking = conversation.thinking(total)?;
        count.buckets.conversation += total + blocks.media - count.buckets.total();
        // A template may leave out what it has no role for. No bucket holds less than nothing.
        for bucket in [Bucket::ToolResults, Bucket::Injected, Bucket::Summary, Bucket::System] {
            let excess = (-count.buckets.conversation).clamp(0, count.buckets[bucket]);
            count.buckets[bucket] -= excess;
            count.buckets.conversation += excess;
        }
        for bucket in Bucket::ALL {
            count.scaffolding[bucket] += count.buckets[bucket] - blocks[bucket];
        }
        if blocks.media > 0 {
            self.notes.push("A chat template does not size images or files, so they are estimated.".into());
        } else if count.basis == Basis::Estimated {
            count.basis = Basis::Exact;
        }
        self.subtraction = subtract.then(|| conversation.subtraction(&count.buckets));
        Ok(())
    }
}
