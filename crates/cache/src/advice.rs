//! Which breakpoints and lifetime would have been cheapest, by replaying the run under each.

use ctxscope_core::{Coverage, Usage};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::cause::Cause;
use crate::inferred::left_cached;
use crate::inspector::Inspector;
use crate::prompt::{Breakpoint, Prompt};
use crate::simulate::{Overlap, Simulator};
use crate::verdict::CacheUse;
use crate::wording::duration;

/// A plan must save this share of the input cost to be worth a change.
const WORTH_CHANGING: f64 = 0.03;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Advice {
    /// The run as it was sent comes first.
    pub plans: Vec<PlanCost>,
    /// The index of the plan to use: 0 unless another is clearly cheaper.
    pub best: usize,
    pub saving_usd: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PlanCost {
    pub plan: String,
    /// Simulated, for input alone.
    pub input_usd: f64,
    /// It uses the long lifetime.
    #[serde(skip)]
    pub(crate) is_long: bool,
}

impl Advice {
    fn of(plans: Vec<PlanCost>) -> Self {
        let cheapest =
            (0..plans.len()).min_by(|&a, &b| plans[a].input_usd.total_cmp(&plans[b].input_usd)).unwrap_or(0);
        let saving_usd = plans[0].input_usd - plans[cheapest].input_usd;
        match saving_usd > plans[0].input_usd * WORTH_CHANGING {
            true => Self { plans, best: cheapest, saving_usd },
            false => Self { plans, best: 0, saving_usd: 0.0 },
        }
    }
}

/// Whether a breakpoint goes after the tools and system prompt, and on the last message; and whether they live long.
const PLANS: [(bool, bool, bool); 7] = [
    (false, false, false),
    (false, true, false),
    (true, false, false),
    (true, true, false),
    (false, true, true),
    (true, false, true),
    (true, true, true),
];

/// A simulated cache for each plan, fed the same requests.
#[derive(Default)]
pub struct Trials {
    simulators: [Simulator; PLANS.len()],
    as_sent_usd: f64,
    plans_usd: [f64; PLANS.len()],
    calls: usize,
    /// The short and the long one.
    lifetimes: [Option<f64>; 2],
}

impl Trials {
    pub fn run(&mut self, inspector: &Inspector, prompt: &Prompt, as_sent: Usage) {
        let price = |usage: Usage| inspector.run.price(prompt.id, &usage);
        let Some(cost) = price(as_sent)
            .filter(|_| prompt.rules.entries == ctxscope_core::cache_rules::Entries::Breakpoints)
        else {
            return;
        };
        (self.as_sent_usd, self.calls) = (self.as_sent_usd + cost, self.calls + 1);
        self.lifetimes = [prompt.rules.ttl, prompt.rules.long_ttl];
        for ((&(after_preamble, at_end, long), simulator), total) in
            PLANS.iter().zip(&mut self.simulators).zip(&mut self.plans_usd)
        {
            let first = prompt.preamble.checked_sub(1).filter(|_| after_preamble).map(|part| Breakpoint {
                part,
                long,
                looks_back: true,
            });
            let breakpoints: Vec<Breakpoint> =
                first.into_iter().chain(prompt.automatic(long).filter(|_| at_end)).collect();
            *total += price(simulator.run(prompt, &breakpoints, Overlap::default()).usage).unwrap_or(0.0);
        }
    }

    pub fn advice(&self) -> Option<Advice> {
        let plan = |(&(after_preamble, at_end, long), &input_usd): (&(bool, bool, bool), &f64)| {
            let lifetime = duration(self.lifetimes[usize::from(long)]?);
            let plan = match (after_preamble, at_end) {
                (false, false) => "No caching".to_owned(),
                (false, true) => format!("A breakpoint on the last message, for {lifetime}"),
                (true, false) => format!("A breakpoint after the system prompt, for {lifetime}"),
                (true, true) => {
                    format!("Breakpoints after the system prompt and on the last message, for {lifetime}")
                }
            };
            Some(PlanCost { plan, input_usd, is_long: long })
        };
        let as_sent = PlanCost { plan: "As sent".into(), input_usd: self.as_sent_usd, is_long: false };
        (self.calls > 1).then(|| {
            Advice::of(
                [as_sent].into_iter().chain(PLANS.iter().zip(&self.plans_usd).filter_map(plan)).collect(),
            )
        })
    }
}

impl Inspector<'_> {
    /// An agent's log has no breakpoints to move, but its bills and pauses show what each lifetime would have cost.
    pub(super) fn lifetime_advice(&self, verdicts: &[Option<CacheUse>]) -> Option<Advice> {
        let mut totals = [0.0; 3];
        let mut lifetimes = None;
        for (id, verdict) in verdicts.iter().enumerate() {
            let (call, rules) = (self.call(id), self.rules(id));
            let (Some(verdict), Some(usage), Some(both)) =
                (verdict, call.usage, rules.ttl.zip(rules.long_ttl))
            else {
                continue;
            };
            let usage = Usage { output_tokens: 0, ..usage };
            let Some(paid) = self.run.price(id, &usage).filter(|_| call.coverage == Coverage::History) else {
                continue;
            };
            let before = self.run.previous(id);
            let idle = before.and_then(|before| Some(call.sent? - self.call(before).sent?)).unwrap_or(0.0);
            // What a thread's first call read was kept warm by others, and outlives any pause.
            let warm = self
                .call(self.run.transcript.threads[call.thread].calls[0])
                .usage
                .map_or(0, |first| first.cache_read_tokens);
            let expired = verdict
                .broke
                .as_ref()
                .filter(|broke| broke.cause == Cause::Expired)
                .map_or(0, |broke| broke.lost_tokens as u64);
            totals[0] += paid;
            for (total, (lifetime, long)) in totals[1..].iter_mut().zip([(both.0, false), (both.1, true)]) {
                let read = if idle > lifetime {
                    usage.cache_read_tokens.min(warm)
                } else {
                    usage.cache_read_tokens + expired
                };
                let written = (left_cached(&usage, &rules) as u64).saturating_sub(read);
                let replayed = Usage {
                    cache_read_tokens: read,
                    cache_write_tokens: written,
                    long_cache_write_tokens: if long { written } else { 0 },
                    ..usage
                };
                *total += self.run.price(id, &replayed).unwrap_or(0.0);
            }
            lifetimes = lifetimes.or(before.map(|_| both));
        }
        let (short, long) = lifetimes?;
        let names = [
            "As sent".to_owned(),
            format!("A lifetime of {}", duration(short)),
            format!("A lifetime of {}", duration(long)),
        ];
        Some(Advice::of(
            names
                .into_iter()
                .zip(totals)
                .zip([false, false, true])
                .map(|((plan, input_usd), is_long)| PlanCost { plan, input_usd, is_long })
                .collect(),
        ))
    }
}
