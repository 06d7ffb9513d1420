//! Blocks that a run could have done without. Each is claimed by one finding at most.

use std::collections::BTreeMap;

use ctxscope_budget::tools::{is_read_only, reads_files};
use ctxscope_core::numbers::{plural, thousands};
use ctxscope_core::{Block, BlockId, Clue, ContextId, Finding, FindingKind, Kind, Outcome, label};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Analysis;
use crate::findings::rates::Rates;
use crate::tools::{ToolStatus, ToolsReport};

const NAMES_LISTED: usize = 4;

/// About where coding agents themselves start to cut a command's output, and what is left of it.
const OVERSIZED: i64 = 8_000;
const CUT_TO: i64 = 2_000;
/// A smaller result costs little more than a note in its place would.
const SMALLEST_READ: i64 = 200;
/// A tool of unknown effect may have been called again for that, unless it returned this much.
const SMALLEST_OTHER: i64 = 1_000;

/// What leaving out some nodes would have saved.
#[derive(Default)]
struct Saving {
    tokens: i64,
    usd: f64,
    /// By block: the tokens saved, and its first node.
    blocks: BTreeMap<BlockId, (i64, ContextId)>,
}

pub struct Audit<'a> {
    pub analysis: &'a Analysis<'a>,
    pub rates: &'a Rates,
}

impl Audit<'_> {
    fn block(&self, node: ContextId) -> &Block {
        &self.analysis.transcript.blocks[self.analysis.transcript.nodes[node].block]
    }

    fn sent(&self) -> impl Iterator<Item = ContextId> {
        (1..self.rates.nodes.len()).filter(|&node| self.rates.nodes[node].calls > 0)
    }

    fn claim(&self, saving: &mut Saving, node: ContextId, tokens: i64, usd: f64) {
        (saving.tokens, saving.usd) = (saving.tokens + tokens, saving.usd + usd);
        saving.blocks.entry(self.analysis.transcript.nodes[node].block).or_insert((0, node)).0 += tokens;
    }

    /// All of a node but `kept` tokens.
    fn leave_out(&self, saving: &mut Saving, node: ContextId, kept: i64) {
        let rate = self.rates.nodes[node];
        let cut = rate.tokens - kept;
        self.claim(
            saving,
            node,
            cut * rate.calls as i64,
            rate.usd() * cut as f64 / rate.tokens.max(1) as f64,
        );
    }

    /// `reason` is given the number of blocks, and the names of their tools.
    fn finding(
        &self,
        kind: FindingKind,
        saving: &Saving,
        reason: impl Fn(usize, &[&str]) -> String,
        fix: &str,
    ) -> Option<Finding> {
        let mut ranked: Vec<_> = saving.blocks.iter().collect();
        ranked.sort_by_key(|(_, (tokens, _))| -tokens);
        let mut seen = FxHashSet::default();
        let names: Vec<&str> = ranked
            .iter()
            .filter_map(|(_, (_, node))| self.block(*node).name.as_deref())
            .filter(|name| seen.insert(*name))
            .collect();
        let clue = |&(&block, &(_, node)): &(&BlockId, &(i64, ContextId))| {
            let rate = self.rates.nodes[node];
            Clue {
                call: self.analysis.call_ref(rate.first_call),
                block: Some(block),
                label: label(self.block(node)),
                tokens: rate.tokens,
            }
        };
        (saving.tokens > 0).then(|| {
            Finding::new(kind, reason(ranked.len(), &names), fix)
                .saving(self.rates.run_usd.map(|_| saving.usd), saving.tokens)
                .shown_by(ranked.iter().map(clue))
        })
    }

    pub fn findings(&self, tools: &ToolsReport) -> Vec<Finding> {
        let with_status = |status| {
            tools
                .tools
                .iter()
                .filter(|tool| tool.status == status)
                .map(|tool| &*tool.name)
                .collect::<FxHashSet<_>>()
        };
        let (never_used, missing) = (with_status(ToolStatus::NeverUsed), with_status(ToolStatus::Missing));
        // A request or two, or a log without a single tool call, does not show that a tool goes unused.
        let any_used =
            self.analysis.transcript.calls.len() > 2 && tools.tools.iter().any(|tool| tool.cost.uses > 0);
        let [mut unused, mut undefined, mut repeated, mut superseded, mut oversized] = Default::default();
        let mut claimed = vec![false; self.rates.nodes.len()];
        for node in self.sent() {
            let block = self.block(node);
            let is_among =
                |names: &FxHashSet<&str>| block.name.as_deref().is_some_and(|name| names.contains(name));
            match block.kind {
                Kind::Tool(_) if any_used && is_among(&never_used) => self.leave_out(&mut unused, node, 0),
                _ if block.call_id.is_some() && is_among(&missing) => self.leave_out(&mut undefined, node, 0),
                _ => continue,
            }
            claimed[node] = true;
        }
        let pairs = self.calls_made_again();
        let is_same = |&&(earlier, later): &&(ContextId, ContextId)| {
            self.block(earlier).text_hash == self.block(later).text_hash
        };
        for &(_, later) in pairs.iter().filter(is_same) {
            let is_read = self.block(later).name.as_deref().is_some_and(is_read_only);
            if self.rates.nodes[later].tokens >= if is_read { SMALLEST_READ } else { SMALLEST_OTHER }
                && !std::mem::replace(&mut claimed[later], true)
            {
                self.leave_out(&mut repeated, later, 0);
            }
        }
        for &(earlier, later) in pairs
            .iter()
            .filter(|pair| !is_same(pair) && self.block(pair.0).name.as_deref().is_some_and(reads_files))
        {
            let (old, new) = (self.rates.nodes[earlier], self.rates.nodes[later]);
            // Clearing the old copy means writing all that came after it to the cache again.
            let usd = old.tokens as f64 * new.read_usd
                - (new.depth - new.tokens - old.depth) as f64 * new.fresh_usd;
            // A much shorter answer is a note that the file is unchanged, or an error.
            if old.tokens >= SMALLEST_READ
                && new.tokens * 2 > old.tokens
                && (usd > 0.0 || self.rates.run_usd.is_none())
                && !std::mem::replace(&mut claimed[earlier], true)
            {
                self.claim(&mut superseded, earlier, old.tokens * new.calls as i64, usd);
            }
        }
        let is_oversized = |&node: &ContextId| {
            !claimed[node]
                && self.rates.nodes[node].tokens > OVERSIZED
                && matches!(self.block(node).kind, Kind::ToolResult { .. })
        };
        self.sent().filter(is_oversized).for_each(|node| self.leave_out(&mut oversized, node, CUT_TO));

        let idle: Vec<&str> = tools
            .servers
            .iter()
            .filter(|server| server.never_used == server.tools)
            .map(|server| &*server.name)
            .collect();
        let servers = if idle.is_empty() {
            String::new()
        } else {
            format!(" No tool of these MCP servers was used: {}.", list(&idle))
        };
        let [over, cut_to] = [OVERSIZED, CUT_TO].map(thousands);
        [
            self.finding(FindingKind::UnusedTools, &unused, |_, names| format!("Never used: {}.{servers}", list(names)), "Remove or defer them."),
            self.finding(FindingKind::MissingTools, &undefined, |_, names| format!("Called but not defined: {}.", list(names)), "Look for a tool that the model meant, and name or describe it better."),
            self.finding(
                FindingKind::RepeatedReads, &repeated,
                |count, names| format!("{} of {} repeated what was already in the window.", plural(count, "result"), list(names)),
                "Have the tool answer “unchanged” when asked for the same again, or tell the agent not to read twice.",
            ),
            self.finding(
                FindingKind::SupersededReads, &superseded,
                |count, names| format!("{} of {} stayed in the window after the file had changed and been read again.", plural(count, "result"), list(names)),
                "Clear the old copy when the new one comes in. The saving is net of rewriting the cache.",
            ),
            self.finding(
                FindingKind::OversizedResults, &oversized,
                |count, names| format!("{} of {} had over {over} tokens.", plural(count, "result"), list(names)),
                &format!("Page, filter or offload such output. The saving is for {cut_to} tokens of each, if that is all that the agent needed."),
            ),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// The results of each call that was made again, with the same arguments, while its first result was in the window.
    fn calls_made_again(&self) -> Vec<(ContextId, ContextId)> {
        let (mut arguments, mut results, mut pairs) =
            (FxHashMap::default(), FxHashMap::default(), Vec::new());
        for node in self.sent() {
            let block = self.block(node);
            match (block.kind, arguments.get(&block.call_id)) {
                (Kind::ToolCall, _) => _ = arguments.insert(&block.call_id, block.text_hash),
                (Kind::ToolResult { outcome: Outcome::Success, .. }, Some(&asked))
                    if !block.body.is_empty() =>
                {
                    let earlier = results.insert((&block.name, asked), node);
                    pairs.extend(
                        earlier
                            .filter(|&earlier| {
                                self.block(earlier).call_id != block.call_id
                                    && self.rates.precedes(earlier, node)
                            })
                            .map(|earlier| (earlier, node)),
                    );
                }
                _ => {}
            }
        }
        pairs
    }
}

fn list(names: &[&str]) -> String {
    match names.split_at(NAMES_LISTED.min(names.len())) {
        ([], _) => "a tool".into(),
        (listed, []) => listed.join(", "),
        (listed, more) => format!("{} and {} more", listed.join(", "), more.len()),
    }
}
