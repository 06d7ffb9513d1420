//! Seeded runs through every format and policy, each call checked against rules written apart from the planner.
//! `SEEDS=20` runs more of them.

use std::collections::HashMap;

use ctxscope_budget::{FitOptions, Policy, Window, WindowSettings};
use ctxscope_core::ErrorCode;
use ctxscope_fixtures::conversations::{Event, Format, RandomRun, SYSTEM};
use ctxscope_fixtures::{Seeded, block_on, merged, words};
use serde_json::{Value, json};

use crate::support::{
    BINDING_MODEL, Fitted, count, holds, open, restarted, settings, try_fit, with_summarizer,
};
use crate::validity::{BindingChecker, faults, signature};

const CALLS: usize = 40;
const USUAL_SEEDS: u64 = 2;

/// The share of calls that a policy must fit. A run ends at its first refusal, which counts for the rest of its calls.
#[derive(Debug, Clone, Copy)]
enum Floor {
    OfAll(f64),
    /// Of the calls that do not fit as they are.
    OfOverBudget(f64),
}

fn floors() -> Vec<(Value, Floor)> {
    use Floor::{OfAll, OfOverBudget};

    let pin = json!({"use": "pin", "text": "Badge 4417."});
    let snip = json!({"use": "snip", "when": "always", "keepMessages": 7, "users": true, "firstUser": true});
    vec![
        (json!("default"), OfOverBudget(0.9)),
        (json!("sliding-window"), OfOverBudget(0.9)),
        // It removes no reply, so a long run outgrows it.
        (json!("stub-results"), OfOverBudget(0.25)),
        (json!("compaction"), OfOverBudget(0.9)),
        (json!("compaction-notes"), OfOverBudget(0.9)),
        (json!("user-messages"), OfOverBudget(0.9)),
        (json!("scoped"), OfOverBudget(0.75)),
        (json!("eviction-order"), OfOverBudget(0.9)),
        (json!("tiered"), OfOverBudget(0.9)),
        (json!("handoff"), OfOverBudget(0.9)),
        (json!([pin, {"use": "shortenTools"}, "default"]), OfOverBudget(0.9)),
        (json!([merged(&pin, json!({"at": "end"})), {"use": "stableFirst"}, "default"]), OfOverBudget(0.9)),
        (json!([snip, "default"]), OfOverBudget(0.9)),
        (
            json!([{"use": "deferTools"}, {"use": "summarize", "fromTurn": 2, "users": true}, "default"]),
            OfOverBudget(0.9),
        ),
        // These remove no history, or leave that to a provider which may not offer it.
        (json!("full"), OfAll(0.15)),
        (json!("short-tools"), OfAll(0.15)),
        (json!("provider-clear"), OfAll(0.15)),
        (json!("provider-compact"), OfAll(0.15)),
    ]
}

#[derive(Debug, Clone, Copy)]
struct Provider {
    format: Format,
    binds_thinking: bool,
}

impl Provider {
    fn of(format: Format) -> Self {
        Self { format, binds_thinking: false }
    }
}

/// One window is given the original history, and its twin the fitted one. Now and then both restart.
struct Agent {
    provider: Provider,
    random: Seeded,
    settings: WindowSettings,
    budget: i64,
    pinned: Option<String>,
    window: Window,
    twin: Window,
    original: Value,
    sent: Value,
    task: String,
    binding: BindingChecker,
    /// Says which case failed.
    place: String,
}

impl Agent {
    fn new(provider: Provider, policy: &Value, seed: u64, events: &[Event]) -> Self {
        let mut random = Seeded::new(seed);
        let budget = 5_000 + random.below(5_000) as i64;
        let mut results = events.iter().flat_map(Event::tool_uses).map(|call| call.result.clone());
        let pinned =
            results.find(|result| (301..900).contains(&result.chars().count())).filter(|_| random.one_in(2));
        let mut settings = settings(json!({
            "budget": budget,
            "policy": policy,
            "keep": {"containing": pinned.as_slice()},
            "fetchTool": random.one_in(3).then_some("fetch_stored"),
        }));
        if random.one_in(2) {
            (settings, _) = with_summarizer(settings, |request, _| {
                Ok(format!("Summary of {} bytes.", request.text.len()))
            });
        }
        let mut request = provider.format.empty_request();
        if provider.binds_thinking {
            request["model"] = json!(BINDING_MODEL);
        }
        Self {
            provider,
            random,
            budget,
            pinned,
            window: open(&settings),
            twin: open(&settings),
            settings,
            original: request.clone(),
            sent: request,
            task: String::new(),
            binding: BindingChecker::default(),
            place: String::new(),
        }
    }

    /// Returns the size of the original request, unless it was refused.
    fn call(&mut self, mut event: Event) -> Option<i64> {
        self.add(&mut event);
        if self.random.one_in(6) {
            self.window = restarted(&self.window, &self.settings);
            self.twin = restarted(&self.twin, &self.settings);
        }
        let (place, original) = (&self.place, self.original.to_string());
        let size = count(&original).total;
        let fitted = match try_fit(&self.window, &original, &FitOptions::default()).expect(place) {
            Ok(fitted) => fitted,
            Err(refusal) => {
                assert!(refusal.code == ErrorCode::CannotFit && !refusal.obstacles.is_empty(), "{place}");
                return None;
            }
        };
        assert_eq!(fitted.report.before, size, "{place}");
        self.check_validity(&fitted);
        self.check_size(&fitted);
        self.check_survivors(&fitted, &event, &original);
        self.check_shapes(&fitted);
        self.check_stubs(&fitted);
        self.check_repeats(&fitted, &original);
        self.sent = fitted.request;
        Some(size)
    }

    fn add(&mut self, event: &mut Event) {
        let format = self.provider.format;
        if let Some(step) = &mut event.step {
            step.signature = self.provider.binds_thinking.then(|| signature(&self.sent, step.number));
            if let Some(aside) = step.aside.as_ref().filter(|aside| aside.starts_with("Also")) {
                self.task = aside.clone();
            }
        }
        if let Some(user) = &event.user {
            self.task = user.text.clone();
        }
        for request in [&mut self.original, &mut self.sent] {
            *request = format.with_more(request.take(), format.messages(event));
        }
    }

    fn check_validity(&mut self, fitted: &Fitted) {
        let mut faults = faults(self.provider.format, &fitted.request);
        if self.provider.binds_thinking {
            faults.extend(self.binding.faults(&fitted.request));
        }
        assert!(faults.is_empty(), "{}: {faults:?}", self.place);
    }

    fn check_size(&self, fitted: &Fitted) {
        let (after, counted) = (fitted.report.after, count(&fitted.json).total);
        assert!(after <= self.budget, "{}: {after} is over budget", self.place);
        if fitted.request.get("context_management").is_some() {
            assert!(after <= counted, "{}: the provider only removes", self.place);
        } else {
            assert_eq!(after, counted, "{}", self.place);
        }
    }

    fn check_survivors(&self, fitted: &Fitted, event: &Event, original: &str) {
        let mut survivors = vec![SYSTEM, &self.task];
        if self.settings.options.fetch_tool.is_none() {
            survivors.extend(event.tool_uses().iter().map(|call| &*call.result));
        }
        survivors.extend(self.pinned.as_deref().filter(|pinned| holds(original, pinned)));
        for text in survivors {
            assert!(holds(&fitted.json, text), "{}: lost {text:.40}", self.place);
        }
    }

    /// Unknown fields stay, and keys keep their order.
    fn check_shapes(&self, fitted: &Fitted) {
        let mut fields = keys(&fitted.request);
        if self.settings.policy.name.as_ref().is_some_and(|name| name.starts_with("provider-")) {
            fields.retain(|&field| field != "context_management");
        }
        assert_eq!(fields, keys(&self.original), "{}", self.place);
        assert_eq!(
            fitted.request["x_last"].to_string(),
            self.original["x_last"].to_string(),
            "{}",
            self.place
        );
        let shapes = result_shapes(&self.original);
        for (id, shape) in result_shapes(&fitted.request) {
            assert_eq!(shape, shapes[id], "{}", self.place);
        }
    }

    fn check_stubs(&self, fitted: &Fitted) {
        for action in ["Call sendEmail again", "Call lookup again"] {
            assert!(!fitted.json.contains(action), "{}: {action}", self.place);
        }
        for id in fitted.stored_ids() {
            assert!(
                block_on(self.window.fetch(id)).unwrap().is_some(),
                "{}: {id} cannot be fetched",
                self.place
            );
        }
    }

    fn check_repeats(&self, fitted: &Fitted, original: &str) {
        let place = &self.place;
        let fit =
            |window, json: &str| try_fit(window, json, &FitOptions::default()).expect(place).expect(place);
        for json in [original, &fitted.json] {
            let again = fit(&self.window, json);
            assert!(again.json == fitted.json && again.new_edits().is_empty(), "{place}: not idempotent");
        }
        let from_fitted = fit(&self.twin, &self.sent.to_string());
        assert!(from_fitted.json == fitted.json, "{place}: the fitted history gives other bytes");
    }
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

/// The keys of each tool result, by the unknown field that names it.
fn result_shapes(request: &Value) -> HashMap<&str, Vec<&str>> {
    let (mut shapes, mut unvisited) = (HashMap::new(), vec![request]);
    while let Some(value) = unvisited.pop() {
        if let Some(id) = value["x_before"].as_str() {
            shapes.insert(id, keys(value));
        }
        match value {
            Value::Array(items) => unvisited.extend(items),
            Value::Object(fields) => unvisited.extend(fields.values()),
            _ => {}
        }
    }
    shapes
}

#[derive(Debug, Default)]
struct Tally {
    fitted_from_within_budget: usize,
    fitted_from_over_budget: usize,
    refused: usize,
}

impl Tally {
    fn add_run(&mut self, provider: Provider, policy: &Value, seed: u64) {
        let events: Vec<Event> = RandomRun::new(seed).take(CALLS).collect();
        let mut agent = Agent::new(provider, policy, seed, &events);
        for (call, event) in events.into_iter().enumerate() {
            agent.place = format!("{provider:?}, seed {seed}, call {call}, {policy}");
            match agent.call(event) {
                Some(size) if size > agent.budget => self.fitted_from_over_budget += 1,
                Some(_) => self.fitted_from_within_budget += 1,
                None => {
                    self.refused += CALLS - call;
                    return;
                }
            }
        }
    }

    fn is_above(&self, floor: Floor) -> bool {
        let (fitted, share) = match floor {
            Floor::OfAll(share) => (self.fitted_from_within_budget + self.fitted_from_over_budget, share),
            Floor::OfOverBudget(share) => (self.fitted_from_over_budget, share),
        };
        fitted as f64 > share * (fitted + self.refused) as f64
    }
}

/// Checks a policy's runs, of which the first has this seed.
fn tally(provider: Provider, policy: &Value, first_seed: u64) -> Tally {
    let seeds = std::env::var("SEEDS").map_or(USUAL_SEEDS, |seeds| seeds.parse().expect("SEEDS is a number"));
    let runs = if policy == "default" { 4 * seeds } else { seeds };
    let mut tally = Tally::default();
    for seed in first_seed..first_seed + runs {
        tally.add_run(provider, policy, seed);
    }
    tally
}

fn check_every_policy(provider: Provider) {
    let mut under_their_floors = Vec::new();
    for (first_seed, (policy, floor)) in (1..).step_by(1_000).zip(floors()) {
        let tally = tally(provider, &policy, first_seed);
        println!("{policy}: {tally:?}");
        if !tally.is_above(floor) {
            under_their_floors.push(format!("{policy} is under {floor:?}"));
        }
    }
    assert_eq!(under_their_floors, [""; 0]);
}

#[test]
fn every_policy_keeps_its_promises_on_anthropic() {
    check_every_policy(Provider::of(Format::Anthropic));
}

#[test]
fn every_policy_keeps_its_promises_where_thinking_is_bound() {
    check_every_policy(Provider { format: Format::Anthropic, binds_thinking: true });
}

#[test]
fn every_policy_keeps_its_promises_on_chat() {
    check_every_policy(Provider::of(Format::Chat));
}

#[test]
fn every_policy_keeps_its_promises_on_responses() {
    check_every_policy(Provider::of(Format::Responses));
}

#[test]
fn every_policy_keeps_its_promises_on_gemini() {
    check_every_policy(Provider::of(Format::Gemini));
}

#[test]
fn every_preset_has_a_floor() {
    for preset in Policy::presets() {
        assert!(floors().iter().any(|(policy, _)| *policy == json!(preset.name)), "{:?}", preset.name);
    }
}

#[test]
fn a_policy_that_refuses_everything_is_under_every_floor() {
    let too_large_a_pin = json!({"use": "pin", "text": words(1, 10_000)});
    let refusing = tally(Provider::of(Format::Chat), &too_large_a_pin, 1);
    for (policy, floor) in floors() {
        assert!(!refusing.is_above(floor), "{policy}");
    }
}

#[test]
fn a_policy_that_refuses_whatever_needs_trimming_is_under_the_floor_of_any_that_trims() {
    let idle = tally(Provider::of(Format::Chat), &json!([]), 1);
    let passed = floors().into_iter().filter(|&(_, floor)| idle.is_above(floor)).map(|(policy, _)| policy);
    assert_eq!(passed.collect::<Vec<_>>(), ["full", "short-tools", "provider-clear", "provider-compact"]);
}
