//! Plays a script under one policy.

use std::cell::RefCell;

use ctxscope_core::source::BodyReader;
use ctxscope_core::{Basis, Block, CallId, Error, ErrorCode, Kind, Result, Role, Usage};
use rustc_hash::FxHashMap;

use crate::caller::TrimItem;
use crate::limits::Slots;
use crate::options::WindowOptions;
use crate::piece::{Piece, Texts};
use crate::planner::{Planner, Setting, Thinking};
use crate::planner_state::PlannerState;
use crate::policy::Policy;
use crate::replay::chat::ChatMessage;
use crate::replay::facts::Facts;
use crate::replay::ledger::Ledger;
use crate::replay::options::{ReplayOptions, Strategy};
use crate::replay::replayer::Replayer;
use crate::replay::results::{ExtraCalls, PolicyReplay};
use crate::replay::script::Round;
use crate::view::View;

/// The script's text, with the planted facts in it.
pub struct Reading<'a> {
    pub replayer: &'a Replayer<'a>,
    pub facts: &'a Facts,
    pub reader: RefCell<BodyReader<'a>>,
}

impl Texts for Reading<'_> {
    fn text(&self, source: usize) -> Result<String> {
        let text = self.replayer.script.sources[source]
            .text(&self.replayer.run.transcript, &mut self.reader.borrow_mut())?;
        Ok(self.facts.planted_in(source, text))
    }

    fn count(&self, text: &str) -> Result<i64> {
        (self.replayer.count)(text).map(|tokens| tokens as i64)
    }
}

/// Stands for the tool that a policy which offloads needs the agent to have.
const ASSUMED_FETCH_TOOL: &str = "fetch_stored";
/// A window's margin once it has seen a few bills.
const MARGIN: f64 = 0.005;

pub struct Player<'a> {
    pub replayer: &'a Replayer<'a>,
    pub options: &'a ReplayOptions,
    pub window: &'a WindowOptions,
    pub slots: Slots,
    pub budget: i64,
    /// By source.
    pub pieces: &'a [Piece],
    pub texts: &'a Reading<'a>,
    pub strategy: Strategy,
}

struct Conversation<'a> {
    /// For a trimmer, the whole history.
    view: View,
    state: PlannerState,
    ledger: Ledger<'a>,
    preamble: usize,
    messages: usize,
    pieces: u32,
    last_call: Option<CallId>,
    /// A call and its re-fetch count as one.
    last_break: Option<CallId>,
}

impl Player<'_> {
    pub async fn play(&self, name: String) -> Result<PolicyReplay> {
        let (run, script, facts) = (self.replayer.run, self.replayer.script, self.texts.facts);
        let blank = Block::text(Role::User);
        let mut row = PolicyReplay {
            name,
            policy: if let Strategy::Policy(policy) = &self.strategy { Some(policy.clone()) } else { None },
            basis: if matches!(self.strategy, Strategy::Recorded) { Basis::Billed } else { Basis::Estimated },
            input_tokens: 0,
            cache_read_tokens: 0,
            cost_usd: None,
            peak_tokens: 0,
            breaks: 0,
            over_budget_calls: 0,
            summarizer: ExtraCalls::default(),
            refetches: ExtraCalls::default(),
            facts_kept: 0,
            fact_shares: Default::default(),
            fact_calls: vec![Vec::new(); facts.listed.len()],
            stacks: Vec::new(),
            last_window: Vec::new(),
            notices: Vec::new(),
        };
        let last_rounds: FxHashMap<usize, CallId> =
            script.rounds.iter().map(|round| (round.conversation, round.call)).collect();
        let mut conversations: FxHashMap<usize, Conversation> = FxHashMap::default();
        let (mut followed, mut held) = (Vec::new(), vec![0; facts.listed.len()]);
        let per_column = script.followed().count().div_ceil(self.options.columns.max(1));
        for round in &script.rounds {
            let conversation = conversations.entry(round.conversation).or_insert_with(|| Conversation {
                view: View::default(),
                state: PlannerState::default(),
                ledger: Ledger::new(self.replayer, facts, &blank),
                preamble: 0,
                messages: 0,
                pieces: 0,
                last_call: None,
                last_break: None,
            });
            self.advance(conversation, round, &mut row);
            let (usage, trimmed) = self.send(conversation, round, &mut row).await?;
            let (total, count) = (usage.input_tokens as i64, &run.counts.calls[round.call]);
            let output_tokens = run.transcript.calls[round.call]
                .bill()
                .map_or(count.visible_output as u64, |bill| bill.output_tokens);
            add(&mut row.cost_usd, self.price(round.call, Usage { output_tokens, ..usage }));
            row.input_tokens += usage.input_tokens;
            row.cache_read_tokens += usage.cache_read_tokens;
            row.peak_tokens = row.peak_tokens.max(total);
            row.over_budget_calls += u64::from(total > self.budget);
            row.basis = row.basis.max(run.window(round.call).basis);

            if round.conversation == script.main {
                let number = run.call_ref(round.call).number;
                for fact in (0..held.len()).filter(|&fact| conversation.ledger.has_fact(fact)) {
                    held[fact] += usize::from(facts.listed[fact].first_call <= Some(number));
                    match row.fact_calls[fact].last_mut().filter(|range| Some(&range.1) == followed.last()) {
                        Some(range) => range.1 = number,
                        None => row.fact_calls[fact].push((number, number)),
                    }
                }
                let buckets = conversation.ledger.buckets(total, count.scaffolding);
                match row.stacks.last_mut().filter(|_| followed.len() % per_column > 0) {
                    Some(column) if column.total() < total => *column = buckets,
                    None if self.options.columns > 0 => row.stacks.push(buckets),
                    _ => {}
                }
                followed.push(number);
                if self.options.windows && last_rounds[&round.conversation] == round.call {
                    row.last_window =
                        ChatMessage::of_view(trimmed.as_ref().unwrap_or(&conversation.view), self.texts)?;
                }
            }
            self.refetch(conversation, round, &mut row).await?;
            conversation.last_call = Some(round.call);
            if last_rounds[&round.conversation] == round.call {
                conversations.remove(&round.conversation);
            }
        }
        row.facts_kept = row
            .fact_calls
            .iter()
            .filter(|ranges| ranges.last().map(|range| &range.1) == followed.last())
            .count();
        row.fact_shares = facts.shares(&followed, &held);
        row.cost_usd = row.cost_usd.map(|cost| {
            cost + [row.summarizer, row.refetches].iter().filter_map(|extra| extra.cost_usd).sum::<f64>()
        });
        Ok(row)
    }

    fn price(&self, call: CallId, usage: Usage) -> Option<f64> {
        let run = self.replayer.run;
        run.config
            .model(run.model_for_replay(call)?)?
            .cost_usd(&usage, run.transcript.calls[call].time.as_deref())
    }

    fn charge(&self, extra: &mut ExtraCalls, call: CallId, usage: Usage) {
        (extra.calls, extra.input_tokens) = (extra.calls + 1, extra.input_tokens + usage.input_tokens);
        add(&mut extra.cost_usd, self.price(call, usage));
    }

    /// Brings a conversation up to a call.
    fn advance(&self, conversation: &mut Conversation, round: &Round, row: &mut PolicyReplay) {
        if let Some(sources) = &round.preamble {
            let mut preamble = View::default();
            sources.iter().for_each(|&source| preamble.add(self.pieces[source].clone()));
            let old = conversation
                .view
                .pieces
                .iter()
                .take(conversation.preamble)
                .take_while(|piece| piece.is_instruction())
                .count();
            conversation.view.change_from(0, |pieces| _ = pieces.splice(..old, preamble.pieces));
            conversation.preamble = sources.len();
        }
        conversation.view.overhead = round.overhead;
        let Some(recorded) = round.recorded.as_ref().filter(|_| matches!(self.strategy, Strategy::Recorded))
        else {
            return self.append(conversation, &round.added, round);
        };
        // The agent's own summary was a call too, which read its window from the cache.
        let summary = recorded
            .iter()
            .map(|&source| &self.pieces[source])
            .rfind(|piece| matches!(piece.kind, Kind::Summary { .. }));
        if let Some((summary, _)) =
            summary.zip(self.replayer.run.compacted_before(round.call).filter(|compaction| !compaction.micro))
        {
            let input_tokens = conversation.view.total().max(0) as u64;
            let usage = Usage {
                input_tokens,
                cache_read_tokens: input_tokens,
                output_tokens: summary.tokens as u64,
                ..Usage::default()
            };
            self.charge(&mut row.summarizer, round.call, usage);
        }
        conversation.view.change_from(conversation.preamble, Vec::clear);
        self.append(conversation, recorded, round);
    }

    fn append(&self, conversation: &mut Conversation, sources: &[usize], round: &Round) {
        let (transcript, view) = (&self.replayer.run.transcript, &mut conversation.view);
        for &source in sources {
            let piece = &self.pieces[source];
            if round.forgets_thinking && piece.ends_loop() {
                let turn = view
                    .pieces
                    .iter()
                    .rposition(|piece| piece.ends_loop() && piece.made.is_none())
                    .unwrap_or(0);
                view.change_from(turn, |pieces| pieces.retain(|piece| !piece.is_thinking()));
            }
            let opens = transcript.blocks[self.replayer.script.sources[source].blocks[0]].opens_message;
            conversation.messages +=
                usize::from(opens || view.pieces.last().is_none_or(|last| last.role != piece.role));
            conversation.pieces += 1;
            view.add(Piece { message: conversation.messages, ..piece.clone() });
            view.pieces.last_mut().expect("it was just added").key.1 = conversation.pieces;
        }
    }

    /// Returns what a trimmer left, too.
    async fn send(
        &self,
        conversation: &mut Conversation<'_>,
        round: &Round,
        row: &mut PolicyReplay,
    ) -> Result<(Usage, Option<View>)> {
        let mut trimmed = None;
        match &self.strategy {
            Strategy::Recorded => {}
            Strategy::Policy(policy) => self.plan(policy, conversation, round, row).await?,
            Strategy::Trimmer(policy) => trimmed = Some(self.trim(*policy, &conversation.view).await?),
        }
        let view = trimmed.as_mut().unwrap_or(&mut conversation.view);
        let (usage, is_break) = conversation.ledger.send(view, round.call, round.forgets_thinking);
        row.breaks += u64::from(is_break && conversation.last_break.replace(round.call) != Some(round.call));
        Ok((usage, trimmed))
    }

    async fn plan(
        &self,
        policy: &Policy,
        conversation: &mut Conversation<'_>,
        round: &Round,
        row: &mut PolicyReplay,
    ) -> Result<()> {
        let (run, calls) = (self.replayer.run, &self.replayer.run.transcript.calls);
        let call = &calls[round.call];
        let idle = conversation.last_call.and_then(|last| Some(call.sent? - calls[last].sent?));
        let setting = Setting {
            options: self.window,
            policy,
            slots: self.slots,
            budget: self.budget,
            scale: 1.0,
            margin: MARGIN,
            api: call.settings.api,
            thinking: Thinking::of(run.model_for_replay(round.call)),
            thinks_manually: call.settings.thinking_budget,
            fetch_tool: self
                .window
                .fetch_tool
                .as_deref()
                .or(policy.needs_fetch_tool().then_some(ASSUMED_FETCH_TOOL)),
            notes: &[],
            is_cold: idle.zip(conversation.ledger.lifetime()).is_some_and(|(idle, lifetime)| idle > lifetime),
            summarizer: self.replayer.summarizer,
            is_replay: true,
        };
        let mut planner = Planner::new(&mut conversation.view, &mut conversation.state, &setting, self.texts);
        planner.shape_frame()?;
        planner.leave_to_provider().await?;
        planner.trim().await?;
        let outcome = planner.outcome;
        // The view is carried on as it is, so no edit needs to be applied again.
        conversation.state.edits.clear();
        conversation.state.offloaded.clear();
        for (read, written) in outcome.summaries {
            self.charge(
                &mut row.summarizer,
                round.call,
                Usage { input_tokens: read as u64, output_tokens: written as u64, ..Usage::default() },
            );
        }
        for notice in outcome.notices {
            if row.notices.len() < 5 && !row.notices.contains(&notice) {
                row.notices.push(notice);
            }
        }
        Ok(())
    }

    async fn trim(&self, policy: usize, whole: &View) -> Result<View> {
        let item = |piece: &Piece| TrimItem {
            message: piece.message,
            role: ["system", "system", "user", "assistant", "tool"][piece.role as usize],
            bucket: piece.bucket(),
            name: piece.name.as_deref().map(str::to_owned),
            call_id: piece.call_id.as_deref().map(str::to_owned),
            tokens: piece.tokens,
        };
        let trimmers = self.replayer.trimmers.ok_or_else(|| Error::bad_input("No trimmer was given."))?;
        let items = whole.pieces.iter().map(item).collect();
        let places = trimmers.trim(policy, items, self.budget - whole.overhead).await?;
        let kept: Option<Vec<Piece>> =
            places.into_iter().map(|place| whole.pieces.get(place).cloned()).collect();
        let kept = kept.ok_or_else(|| {
            Error::new(ErrorCode::BadInput, "A trimmer must return some of the items that it was given.")
        })?;
        let mut view = View::default();
        view.overhead = whole.overhead;
        view.change_from(0, |pieces| *pieces = kept);
        Ok(view)
    }

    /// The agent would have called the tools again, in one more step, before it could write its reply.
    async fn refetch(
        &self,
        conversation: &mut Conversation<'_>,
        round: &Round,
        row: &mut PolicyReplay,
    ) -> Result<()> {
        let lacking = || round.needs.iter().filter(|need| conversation.ledger.lacks(need));
        let calls: Vec<usize> = lacking().map(|need| need.call).collect();
        if calls.is_empty() {
            return Ok(());
        }
        let (results, first): (Vec<usize>, _) =
            (lacking().map(|need| need.result).collect(), conversation.messages + 1);
        self.append(conversation, &[&calls[..], &results].concat(), round);
        conversation.ledger.refetched.extend(first..=conversation.messages);
        let (usage, _) = self.send(conversation, round, row).await?;
        let output_tokens = calls.iter().map(|&call| self.pieces[call].tokens as u64).sum();
        self.charge(&mut row.refetches, round.call, Usage { output_tokens, ..usage });
        Ok(())
    }
}

fn add(sum: &mut Option<f64>, cost: Option<f64>) {
    if let Some(cost) = cost {
        *sum.get_or_insert(0.0) += cost;
    }
}
