//! Faults in a request that can be seen before it is sent.

use ctxscope_core::cache_rules::Entries;
use ctxscope_core::mask::mask_name;
use ctxscope_core::numbers::thousands;
use ctxscope_core::source::BodyReader;
use ctxscope_core::{
    Api, Availability, Block, BlockId, Coverage, Finding, FindingKind, Kind, Result, Role, Severity,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::change_kind::ChangeKind;
use crate::explain::Explanation;
use crate::findings::of_advice;
use crate::inspector::Inspector;
use crate::prompt::Prompt;
use crate::{volatile, wording};

/// Of one kind in a log: one fault is usually repeated by every request.
const MOST_OF_A_KIND: usize = 20;

/// More text than this after a value in the last block is taken for a document that will be sent again.
const LONGEST_QUESTION_BYTES: usize = 4096;

/// A finding whose path has not been looked up yet, since that means reading the request again.
struct Fault {
    kind: FindingKind,
    /// Of a block; None for the request as a whole.
    position: Option<usize>,
    reason: String,
    fix: &'static str,
}

struct Request<'p, 'a> {
    prompt: &'p Prompt<'a>,
    /// All of them, in the request's order: the prompt leaves some out.
    blocks: Vec<(BlockId, &'a Block)>,
    faults: Vec<Fault>,
}

impl Inspector<'_> {
    pub fn lint(&self, cache: &Explanation) -> Result<Vec<Finding>> {
        let transcript = &self.run.transcript;
        let mut findings: Vec<Finding> = Vec::new();
        let (mut reported, mut scanned) = (FxHashSet::default(), FxHashMap::default());
        for (id, call) in transcript.calls.iter().enumerate().filter(|(_, call)| call.request.is_some()) {
            let prompt = self.prompt(id);
            let blocks = transcript
                .prompt_blocks(call)
                .into_iter()
                .map(|block| (block, &transcript.blocks[block]))
                .collect();
            let mut request = Request { prompt: &prompt, blocks, faults: Vec::new() };
            request.check_volatile_text(&mut BodyReader::new(self.sources), &mut scanned)?;
            request.check_breakpoints();
            request.check_deferral();
            if call.coverage == Coverage::Whole {
                request.check_pairs();
            }
            for Fault { kind, position, reason, fix } in request.faults {
                if findings.iter().filter(|finding| finding.kind == kind).count() >= MOST_OF_A_KIND
                    || !reported.insert((kind, position))
                {
                    continue;
                }
                let levels = position.map_or(Ok(Vec::new()), |position| {
                    ctxscope_import::locate(self.sources, transcript, call, position)
                })?;
                let level = levels
                    .iter()
                    .find(|level| kind == FindingKind::VolatileText || level.path.ends_with(']'))
                    .or(levels.first());
                let path = Some(level.map_or("cache_control".into(), |level| mask_name(&level.path)));
                // A block moves when another is put before it, but its path may stay.
                if findings.iter().any(|finding| finding.kind == kind && finding.path == path) {
                    continue;
                }
                let call = (transcript.calls.len() > 1).then(|| self.run.call_ref(id));
                findings.push(Finding { call, path, ..Finding::new(kind, reason, fix) });
            }
        }
        findings.extend(of_advice(cache));
        findings.sort_by_key(|finding| finding.severity != Severity::Error);
        Ok(findings)
    }
}

impl Request<'_, '_> {
    fn report(
        &mut self,
        kind: FindingKind,
        position: Option<usize>,
        reason: impl Into<String>,
        fix: &'static str,
    ) {
        self.faults.push(Fault { kind, position, reason: reason.into(), fix });
    }

    /// History is fixed once it is sent, so only what is written afresh for each request is looked at: the preamble,
    /// and what leads up to the question in a conversation's first message.
    fn check_volatile_text(
        &mut self,
        reader: &mut BodyReader,
        scanned: &mut FxHashMap<BlockId, Option<(ChangeKind, usize)>>,
    ) -> Result<()> {
        let prompt = self.prompt;
        let last_cached = prompt.last_breakpoint().unwrap_or(usize::MAX);
        let written_afresh = if prompt.is_first() { prompt.parts.len() } else { prompt.preamble };
        for (index, part) in
            prompt.parts[..written_afresh].iter().enumerate().take_while(|&(index, _)| index <= last_cached)
        {
            let found = match scanned.get(&part.id) {
                Some(&found) => found,
                None => {
                    let text = reader.text(&part.block.body)?;
                    let is_message = index >= prompt.preamble;
                    let is_question = is_message && index + 1 == prompt.parts.len();
                    volatile::find(&text, is_message)
                        .filter(|(_, at)| !is_question || text.len() - at > LONGEST_QUESTION_BYTES)
                        .map(|(kind, at)| (kind, text[..at].encode_utf16().count()))
                }
            };
            scanned.insert(part.id, found);
            if let Some((kind, offset)) = found {
                let what = if kind == ChangeKind::Timestamp { "A date or time" } else { "An ID" };
                let place = if matches!(part.block.kind, Kind::Tool(_)) {
                    String::new()
                } else {
                    format!(" at character {}", thousands(offset as i64))
                };
                let after = thousands(prompt.total - prompt.tokens_before(index));
                let reason = format!(
                    "{what}{place} comes before stable text. Each time it changes, about {after} tokens miss the cache."
                );
                self.report(
                    FindingKind::VolatileText,
                    Some(part.position),
                    reason,
                    wording::of_kind(kind)[2],
                );
            }
        }
        Ok(())
    }

    fn check_breakpoints(&mut self) {
        let (prompt, rules, caching) = (self.prompt, &*self.prompt.rules, &self.prompt.call.settings.caching);
        if rules.entries != Entries::Breakpoints {
            return;
        }
        let mut breakpoints = prompt.breakpoints();
        let position = |at: &super::prompt::Breakpoint| Some(prompt.parts[at.part].position);
        if breakpoints.is_empty() && prompt.total >= rules.minimum {
            let reason = format!(
                "The request has about {} tokens and no breakpoint, so none of it is cached.",
                thousands(prompt.total)
            );
            self.report(FindingKind::NoBreakpoint, None, reason, "If any of it will be sent again, set a breakpoint at the end of that, or turn on automatic caching.");
        }
        for at in breakpoints.iter().filter(|at| {
            prompt.parts[at.part].end < rules.minimum && (rules.needs_markers() || !at.looks_back)
        }) {
            let (size, minimum) = (thousands(prompt.parts[at.part].end), thousands(rules.minimum));
            let reason = format!(
                "The prefix up to this breakpoint is about {size} tokens. Under {minimum}, this model caches nothing and gives no error."
            );
            self.report(
                FindingKind::UnderMinimum,
                position(at),
                reason,
                "Move the breakpoint further on, or remove it.",
            );
        }
        for marker in &caching.markers {
            let block = self.blocks[marker.position].1;
            let is_empty = matches!(block.kind, Kind::Text | Kind::System) && block.body.is_empty();
            if block.is_thinking() || is_empty || marker.is_nested {
                let what = if is_empty {
                    "empty text"
                } else if marker.is_nested {
                    "a part inside another block"
                } else {
                    "a thinking block"
                };
                self.report(
                    FindingKind::MisplacedBreakpoint,
                    Some(marker.position),
                    format!("A breakpoint cannot be set on {what}."),
                    "Move it to a neighbouring top-level block.",
                );
            }
        }
        let Some(most) = rules.max_breakpoints else { return };
        let explicit = caching.markers.len();
        if explicit > most || (explicit == most && caching.automatic == Some(true)) {
            let automatic =
                if caching.automatic == Some(true) { ", and automatic caching takes another" } else { "" };
            let last = caching.markers.get(most).map(|marker| marker.position);
            self.report(
                FindingKind::TooManyBreakpoints,
                last,
                format!("The request sets {explicit} breakpoints{automatic}. The limit is {most}."),
                "Remove those on older messages: a breakpoint finds earlier entries by itself.",
            );
        }
        breakpoints.dedup();
        for pair in breakpoints.windows(2) {
            if pair[0].part == pair[1].part {
                self.report(
                    FindingKind::TtlOrder,
                    position(&pair[1]),
                    "Automatic caching lands on a block that is marked with another lifetime.",
                    "Give the two the same ttl, or remove one.",
                );
            } else if pair[1].long && !pair[0].long {
                self.report(
                    FindingKind::TtlOrder,
                    position(&pair[1]),
                    "A long-lived breakpoint follows a short-lived one.",
                    "Put every long-lived breakpoint before the short-lived ones.",
                );
            }
        }
    }

    fn check_deferral(&mut self) {
        let is = |block: &Block, availability| block.kind == Kind::Tool(availability);
        let deferred: Vec<usize> = (0..self.blocks.len())
            .filter(|&position| is(self.blocks[position].1, Availability::Deferred))
            .collect();
        if !deferred.is_empty()
            && !self
                .blocks
                .iter()
                .any(|(_, block)| is(block, Availability::Declared) || is(block, Availability::Provider))
        {
            self.report(
                FindingKind::InvalidDeferral,
                Some(deferred[0]),
                "Every tool is deferred, so none can load the others.",
                "Leave at least one tool, such as the search tool, without defer_loading.",
            );
        }
        for marker in self
            .prompt
            .call
            .settings
            .caching
            .markers
            .iter()
            .filter(|marker| deferred.contains(&marker.position))
        {
            self.report(
                FindingKind::InvalidDeferral,
                Some(marker.position),
                "A deferred tool has a breakpoint, but is not part of the prefix.",
                "Move the breakpoint to the last tool that is not deferred.",
            );
        }
        let declared: FxHashSet<_> = self
            .blocks
            .iter()
            .filter(|(_, block)| is(block, Availability::Declared))
            .map(|(_, block)| &block.name)
            .collect();
        for position in 0..self.blocks.len() {
            let block = self.blocks[position].1;
            if is(block, Availability::Unlogged) && !declared.contains(&block.name) {
                let reason = format!(
                    "The tool {} is referred to but not defined.",
                    block.name.as_deref().unwrap_or_default()
                );
                self.report(
                    FindingKind::InvalidDeferral,
                    Some(position),
                    reason,
                    "Keep its definition in tools, with defer_loading.",
                );
            }
        }
    }

    /// Each call is answered before anything else is said, and each result answers a call.
    fn check_pairs(&mut self) {
        const ANSWER: &str = "Follow each tool call directly with its result, or drop the two together.";
        let api = self.prompt.call.settings.api;
        let mut open: Vec<(usize, &Block)> = Vec::new();
        let (mut seen, mut answered) = (FxHashSet::default(), FxHashSet::default());
        let mut faults = Vec::new();
        let mut previous_role = Role::System;
        for (position, &(_, block)) in
            self.blocks.iter().enumerate().filter(|(_, (_, block))| !block.is_server_side)
        {
            let interrupts = match block.role {
                Role::Tool => false,
                // The Responses API pairs by ID alone, wherever the two stand.
                _ if api == Api::Responses || matches!(block.kind, Kind::Tool(_)) => false,
                Role::Assistant => previous_role != Role::Assistant,
                _ => true,
            };
            if interrupts {
                faults.extend(open.drain(..).map(|(position, _)| {
                    (position, "This tool call is not directly followed by its result.")
                }));
            }
            // Gemini's calls need not have IDs.
            let is_pair = |call: &Block| {
                call.call_id == block.call_id
                    || (matches!(api, Api::GenerateContent | Api::Vertex) && call.name == block.name)
            };
            match block.kind {
                Kind::ToolCall if !seen.insert(&block.call_id) && api == Api::Messages => {
                    faults.push((position, "Two tool calls have this ID."))
                }
                Kind::ToolCall => open.push((position, block)),
                Kind::ToolResult { continues: false, .. }
                    if !answered.insert(&block.call_id) && api == Api::Messages =>
                {
                    faults.push((position, "This tool call already has a result."))
                }
                Kind::ToolResult { continues: false, .. } => {
                    match open.iter().position(|(_, call)| is_pair(call)) {
                        Some(index) => drop(open.remove(index)),
                        None if seen.contains(&block.call_id) => {}
                        None => faults.push((position, "This result has no tool call before it.")),
                    }
                }
                _ => {}
            }
            previous_role = block.role;
        }
        faults.extend(open.into_iter().map(|(position, _)| (position, "This tool call has no result.")));
        for (position, reason) in faults {
            self.report(FindingKind::BrokenPair, Some(position), reason, ANSWER);
        }
    }
}
