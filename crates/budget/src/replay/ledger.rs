//! Follows what one conversation sends, at a cost that depends only on what changed since its last call.

use std::rc::Rc;

use ctxscope_cache::Replayed;
use ctxscope_core::{Block, Bucket, Buckets, CallId, Usage};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::piece::Piece;
use crate::replay::facts::Facts;
use crate::replay::needs::TELLING_TERMS;
use crate::replay::replayer::Replayer;
use crate::replay::script::Need;
use crate::terms::terms;
use crate::view::View;
use crate::wording::Ours;

/// The facts and the needed terms in a piece.
type Holdings = Rc<(Vec<usize>, Vec<u32>)>;

struct Sent {
    content: u64,
    tokens: i64,
    bucket: Bucket,
    /// Its going is no policy's doing.
    is_passing: bool,
    holds: Holdings,
}

pub struct Ledger<'a> {
    replayer: &'a Replayer<'a>,
    facts: &'a Facts,
    /// Stands for a message that the log does not have.
    blank: &'a Block,
    cache: Option<Replayed<'a>>,
    sent: Vec<Sent>,
    known: FxHashMap<u64, Holdings>,
    /// How many pieces hold each.
    facts_held: Vec<u32>,
    terms_held: FxHashMap<u32, u32>,
    buckets: Buckets,
    /// Messages that a re-fetch added. A fact is not taken to come back with one.
    pub refetched: FxHashSet<usize>,
}

fn is_tail(piece: &Piece) -> bool {
    !piece.is_instruction() && matches!(piece.ours, Some(Ours::Pin | Ours::Moved))
}

impl<'a> Ledger<'a> {
    pub fn new(replayer: &'a Replayer<'a>, facts: &'a Facts, blank: &'a Block) -> Self {
        Self {
            replayer,
            facts,
            blank,
            cache: None,
            sent: Vec::new(),
            known: FxHashMap::default(),
            facts_held: vec![0; facts.listed.len()],
            terms_held: FxHashMap::default(),
            buckets: Buckets::default(),
            refetched: FxHashSet::default(),
        }
    }

    pub fn lifetime(&self) -> Option<f64> {
        self.cache.as_ref()?.lifetime()
    }

    /// Returns the simulated usage, and whether the call changed what the last one sent.
    pub fn send(&mut self, view: &mut View, id: CallId, forgets_thinking: bool) -> (Usage, bool) {
        let (run, transcript) = (self.replayer.run, &self.replayer.run.transcript);
        let (call, model) = (&transcript.calls[id], run.model_for_replay(id));
        let from =
            std::mem::replace(&mut view.changed_from, usize::MAX).min(self.sent.len()).min(view.pieces.len());
        let is_same =
            |(sent, piece): &(&Sent, &Piece)| (sent.content, sent.tokens) == (piece.key.0, piece.tokens);
        let mut kept = from + self.sent[from..].iter().zip(&view.pieces[from..]).take_while(is_same).count();
        let is_break = self.sent.get(kept).is_some_and(|first| !first.is_passing);
        if self.cache.as_ref().is_none_or(|cache| cache.model() != model.unwrap_or_default()) {
            let bills =
                transcript.threads[call.thread].calls.iter().filter_map(|&call| transcript.calls[call].usage);
            let is_long = bills
                .take(50)
                .map(|usage| 2 * usage.long_cache_write_tokens as i64 - usage.cache_write_tokens as i64)
                .sum::<i64>()
                > 0;
            let rules = run.config.rules(model.or(call.settings.api.usual_model()));
            self.cache = Some(Replayed::new(
                call,
                model.unwrap_or_default(),
                rules,
                is_long,
                (self.blank, view.overhead),
            ));
            kept = 0;
        }
        for gone in self.sent.split_off(kept) {
            self.tally(&gone, -1);
        }
        let mut cache = self.cache.take().expect("it was just made");
        cache.keep(kept);
        for piece in &view.pieces[kept..] {
            let source = self.replayer.script.sources.get(piece.source);
            cache.push(
                source.map_or(self.blank, |source| &transcript.blocks[source.blocks[0]]),
                piece.key.0,
                piece.tokens,
            );
            let is_passing = is_tail(piece) || (forgets_thinking && piece.is_thinking());
            let sent = Sent {
                content: piece.key.0,
                tokens: piece.tokens,
                bucket: piece.bucket(),
                is_passing,
                holds: self.holdings(piece),
            };
            self.tally(&sent, 1);
            self.sent.push(sent);
        }
        let tail = view.pieces.iter().rev().take_while(|piece| is_tail(piece)).count();
        (self.cache.insert(cache).send(call, view.total(), view.preamble(), tail), is_break)
    }

    fn holdings(&mut self, piece: &Piece) -> Holdings {
        let (script, source) = (self.replayer.script, piece.source);
        let is_refetched = self.refetched.contains(&piece.message);
        let find = || match &piece.made {
            Some(text) => (
                self.facts.in_text(text),
                terms(text).filter_map(|hash| script.terms.get(&hash).copied()).collect(),
            ),
            None => (self.facts.in_source(source).to_vec(), script.sources[source].terms.clone()),
        };
        let holds = self.known.entry(piece.key.0).or_insert_with(|| Rc::new(find()));
        if is_refetched { Rc::new((Vec::new(), holds.1.clone())) } else { holds.clone() }
    }

    fn tally(&mut self, sent: &Sent, sign: i32) {
        self.buckets[sent.bucket] += sent.tokens * i64::from(sign);
        for &fact in &sent.holds.0 {
            self.facts_held[fact] = self.facts_held[fact].wrapping_add_signed(sign);
        }
        for &term in &sent.holds.1 {
            let held = self.terms_held.entry(term).or_default();
            *held = held.wrapping_add_signed(sign);
        }
    }

    pub fn has_fact(&self, fact: usize) -> bool {
        self.facts_held[fact] > 0
    }

    /// Whether the window has lost enough of what a reply took from a result.
    pub fn lacks(&self, need: &Need) -> bool {
        need.terms.iter().filter(|term| self.terms_held.get(term).is_none_or(|&held| held == 0)).count()
            >= TELLING_TERMS
    }

    /// `scaffolding` is the part of `total` that the provider adds.
    pub fn buckets(&self, total: i64, scaffolding: Buckets) -> Buckets {
        let mut buckets = self.buckets;
        buckets += scaffolding;
        Buckets { not_in_log: total - buckets.total(), ..buckets }
    }
}
