//! What a run would have cost, and forgotten, under other policies. The agent's actions are held fixed.
//!
//! A [`Script`] says what each call added to its conversation. A [`player`] feeds that to the planner that live
//! requests use, and a [`ledger`] bills the result and notes which [`facts`] it holds.

mod chat;
mod facts;
mod ledger;
mod needs;
mod player;
mod results;
mod script;

use std::cell::RefCell;

use serde::Deserialize;
use serde_json::Value;

pub use chat::ChatMessage;
use facts::{Facts, Marked};
use player::{Player, Strategy};
pub use results::*;
pub use script::Script;

use crate::budget::{Caller, Policy, Texts, WindowOptions};
use crate::report::Analysis;
use crate::source::{BodyReader, Sources};
use crate::{Error, ErrorCode, Result};

pub const AS_RECORDED: &str = "as-recorded";
const USUAL_POLICIES: [&str; 9] = [
    AS_RECORDED,
    "full",
    "default",
    "sliding-window",
    "stub-results",
    "compaction",
    "compaction-notes",
    "user-messages",
    "tiered",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ReplayOptions {
    pub window: Value,
    /// Each a policy, `"as-recorded"`, or `{"trimmer": name}` for a function of the caller's.
    pub policies: Option<Vec<Value>>,
    pub facts: Vec<Marked>,
    /// How many facts to plant in user messages, and in tool results.
    pub plant: Option<usize>,
    pub thread: Option<String>,
    /// The most columns that each policy's stacks may have.
    pub columns: usize,
    /// Returns each policy's last window as text.
    pub windows: bool,
    pub summarizes: bool,
}

pub struct Replayer<'a> {
    pub analysis: &'a Analysis,
    pub sources: &'a dyn Sources,
    pub script: &'a Script,
    pub count: &'a dyn Fn(&str) -> Result<usize>,
    pub caller: &'a Caller,
}

/// The script's text, with the planted facts in it.
struct Reading<'a> {
    replayer: &'a Replayer<'a>,
    facts: &'a Facts,
    reader: RefCell<BodyReader<'a>>,
}

impl Texts for Reading<'_> {
    fn text(&self, source: usize) -> Result<String> {
        let text = self.replayer.script.sources[source]
            .text(&self.replayer.analysis.transcript, &mut self.reader.borrow_mut())?;
        Ok(self.facts.planted_in(source, text))
    }

    fn count(&self, text: &str) -> Result<i64> {
        (self.replayer.count)(text).map(|tokens| tokens as i64)
    }
}

impl Replayer<'_> {
    pub async fn replay(&self, options: &ReplayOptions) -> Result<Replay> {
        let window = WindowOptions::parse(&options.window)?;
        let listed = options.policies.clone().unwrap_or_else(|| USUAL_POLICIES.map(Value::from).into());
        let strategies = listed
            .iter()
            .enumerate()
            .map(|(index, entry)| strategy(index, entry))
            .collect::<Result<Vec<_>>>()?;
        if self.script.rounds.is_empty() {
            return Err(Error::new(ErrorCode::BadInput, "The log holds no model call to replay."));
        }
        let slots = window.slots()?;
        let budget = slots.total.map_or_else(|| self.script.usual_budget(), i64::from);
        let mut reader = BodyReader::new(self.sources);
        let facts = Facts::new(self, options, &mut reader)?;
        let pieces = self.script.marked(&self.analysis.transcript, &window, &mut reader)?;
        let texts = Reading { replayer: self, facts: &facts, reader: reader.into() };
        let mut policies = Vec::new();
        for (name, strategy) in strategies {
            let player = Player {
                replayer: self,
                options,
                window: &window,
                slots,
                budget,
                pieces: &pieces,
                texts: &texts,
                strategy,
            };
            policies.push(player.play(name).await?);
        }
        let calls = || self.script.rounds.iter().map(|round| round.call);
        let costs =
            calls().map(|call| self.analysis.price(call, &self.analysis.transcript.calls[call].bill()?));
        let followed: Vec<_> = self.script.followed().map(|round| round.call).collect();
        let (first, last) = (self.analysis.call_ref(followed[0]), followed[followed.len() - 1]);
        Ok(Replay {
            version: REPLAY_VERSION,
            calls: calls().count(),
            call_range: (first.number, self.analysis.call_ref(last).number),
            thread: first.thread,
            budget,
            not_in_log: self.analysis.buckets(last).not_in_log,
            billed_usd: costs.sum(),
            facts: facts.listed,
            policies,
            notes: NOTES.map(String::from).into(),
        })
    }
}

fn strategy(index: usize, entry: &Value) -> Result<(String, Strategy)> {
    Ok(match entry["trimmer"].as_str() {
        Some(name) => (name.to_owned(), Strategy::Trimmer(index)),
        None if entry == AS_RECORDED => (AS_RECORDED.to_owned(), Strategy::Recorded),
        None => {
            let policy = Policy::parse(entry)?;
            let joined =
                || Some(entry.as_array()?.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join("+"));
            (
                policy.name.clone().or_else(joined).unwrap_or(format!("policy-{}", index + 1)),
                Strategy::Policy(policy),
            )
        }
    })
}

const NOTES: [&str; 3] = [
    "A replay holds the agent's actions fixed. With another window it might have acted otherwise, for better or worse.",
    "Costs are simulated at list prices, output included, with cache breakpoints after the system prompt and on the last message. What the log leaves out is carried as a cached prefix. The bill can be higher, by misses that no request caused.",
    "A re-fetch is priced where the agent went on to use identifiers from a result that the policy had removed.",
];
