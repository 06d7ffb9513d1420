//! Replays the bill: what each token of each context cost, over the calls that carried it.
//!
//! Tokens that an avoidable break lost are priced as read. The rest of their cost is the break's, so a block and a
//! break never claim the same dollar.

use ctxscope_core::{CallId, ContextId, EMPTY, Usage};

use crate::analysis::Analysis;
use crate::findings::suffixes::Suffixes;

/// For one node.
#[derive(Clone, Copy)]
pub struct Rate {
    pub tokens: i64,
    /// Of the context that ends with it.
    pub depth: i64,
    pub calls: u64,
    pub first_call: CallId,
    /// For one token, summed over those calls: at the least that each paid, and what they paid more for what was new.
    pub read_usd: f64,
    pub fresh_usd: f64,
    /// It and its descendants are numbered from the first to before the second.
    span: (usize, usize),
}

pub struct Rates {
    pub nodes: Vec<Rate>,
    /// The whole run's, output included; None if no call has a price.
    pub run_usd: Option<f64>,
}

impl Rate {
    pub fn usd(&self) -> f64 {
        self.tokens as f64 * (self.read_usd + self.fresh_usd)
    }
}

impl Rates {
    pub fn new(analysis: &Analysis) -> Self {
        let transcript = &analysis.transcript;
        let unused = Rate {
            tokens: 0,
            depth: 0,
            calls: 0,
            first_call: CallId::MAX,
            read_usd: 0.0,
            fresh_usd: 0.0,
            span: (0, 1),
        };
        let mut nodes = vec![unused; transcript.nodes.len()];
        for scale in &analysis.counts.scales {
            nodes
                .iter_mut()
                .zip(&scale.tokens)
                .for_each(|(node, &tokens)| node.tokens = node.tokens.max(tokens.into()));
        }
        let mut run_usd = None;
        let mut fresh = Suffixes::new(
            transcript.nodes.iter().zip(&nodes).skip(1).map(|(node, rate)| (node.parent, rate.tokens)),
        );
        for (id, call) in transcript.calls.iter().enumerate() {
            let price = Price::of(analysis, id);
            price.iter().for_each(|price| *run_usd.get_or_insert(0.0) += price.whole);
            let Price { least, more, fresh_tokens, .. } = price.unwrap_or_default();
            for part in [call.preamble, call.context] {
                nodes[part].absorb(&Rate {
                    calls: 1,
                    first_call: id,
                    read_usd: least,
                    span: (0, 0),
                    ..unused
                });
            }
            let in_preamble = fresh.charge(call.context, fresh_tokens, more);
            fresh.charge(call.preamble, in_preamble, more);
        }
        nodes.iter_mut().zip(fresh.rates()).for_each(|(node, usd)| node.fresh_usd = usd);
        // From the leaves up, a span is first only a size.
        for (id, node) in transcript.nodes.iter().enumerate().skip(1).rev() {
            let child = nodes[id];
            nodes[node.parent].absorb(&child);
        }
        let mut next = vec![1; nodes.len()];
        for (id, node) in transcript.nodes.iter().enumerate().skip(1) {
            let (start, size) = (next[node.parent], nodes[id].span.1);
            (next[node.parent], next[id]) = (start + size, start + 1);
            nodes[id] = Rate {
                span: (start, start + size),
                depth: nodes[node.parent].depth + nodes[id].tokens,
                ..nodes[id]
            };
        }
        Self { nodes, run_usd }
    }

    /// Whether every window that has `later` has `earlier` before it.
    pub fn precedes(&self, earlier: ContextId, later: ContextId) -> bool {
        let (start, end) = self.nodes[earlier].span;
        earlier != EMPTY && (start + 1..end).contains(&self.nodes[later].span.0)
    }
}

impl Rate {
    fn absorb(&mut self, other: &Self) {
        self.calls += other.calls;
        self.first_call = self.first_call.min(other.first_call);
        self.read_usd += other.read_usd;
        self.span.1 += other.span.1;
    }
}

/// One call's: for any token, for each of its last `fresh_tokens` on top of that, and for the call.
#[derive(Clone, Copy, Default)]
struct Price {
    least: f64,
    more: f64,
    fresh_tokens: i64,
    whole: f64,
}

impl Price {
    fn of(analysis: &Analysis, id: CallId) -> Option<Self> {
        let cache = analysis.cache.calls[id].as_ref()?;
        let input_tokens = cache.read_tokens + cache.write_tokens + cache.uncached_tokens;
        let simulated = Usage {
            input_tokens,
            cache_read_tokens: cache.read_tokens,
            cache_write_tokens: cache.write_tokens,
            ..Usage::default()
        };
        let usage = analysis.transcript.calls[id].bill().unwrap_or(simulated);
        let broke = cache.broke.as_deref().filter(|broke| broke.avoidable);
        let (lost_tokens, lost_usd) =
            broke.map_or((0, 0.0), |broke| (broke.lost_tokens, broke.lost_usd.unwrap_or(0.0)));
        let paid = analysis.price(id, &Usage { output_tokens: 0, ..usage })? - lost_usd;
        let all_read = analysis
            .price(id, &Usage { input_tokens, cache_read_tokens: input_tokens, ..Usage::default() })?;
        let (input, whole) = (input_tokens.max(1) as f64, analysis.price(id, &usage)?);
        Some(match input_tokens as i64 - cache.read_tokens as i64 - lost_tokens {
            fresh_tokens if (1..input_tokens as i64).contains(&fresh_tokens) => Self {
                least: all_read / input,
                more: (paid - all_read).max(0.0) / fresh_tokens as f64,
                fresh_tokens,
                whole,
            },
            _ => Self { least: paid / input, whole, ..Self::default() },
        })
    }
}
