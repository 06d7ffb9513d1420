//! A stand-in for a model behind both APIs, and a run against it.

use std::cell::RefCell;

use async_trait::async_trait;
use ctxscope_core::Result;
use ctxscope_fixtures::block_on;
use ctxscope_recall::{
    Answerer, Endpoint, EndpointApi, EndpointOptions, Experiment, Observer, PRESETS, Platform, Run, Trials,
};
use http::Request;
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::network::{Exchange, Network, response};

pub const KEY: &str = "sk-test-0123456789abcdef";
const UNKNOWN: &str = "I do not know.";

pub fn body(request: &Request<String>) -> Value {
    serde_json::from_str(request.body()).unwrap()
}

/// It finds the first and the last record, takes the next one's value in between, and admits to a missing one.
fn read_edges(prompt: &str) -> &str {
    let Some(question) = Regex::new(r"Which extension is (.+) on\?").unwrap().captures(prompt) else {
        return if prompt.contains("door code is 4417") { "4417" } else { UNKNOWN };
    };
    let records: Vec<&str> = prompt.lines().filter(|line| line.starts_with("Case")).collect();
    let record = match records.iter().position(|record| record.contains(&question[1])) {
        None => return UNKNOWN,
        Some(slot) if slot == 0 || slot == records.len() - 1 => records[slot],
        Some(slot) => records[slot + 1],
    };
    record.rsplit(' ').next().unwrap()
}

pub fn answer(request: &Request<String>, _: usize) -> Exchange {
    let body = body(request);
    let contents =
        body["messages"].as_array().unwrap().iter().map(|message| message["content"].as_str().unwrap());
    let prompt = contents.collect::<Vec<_>>().join("\n");
    let text = read_edges(&prompt);
    let reply = if request.uri().path().ends_with("/messages") {
        json!({
            "model": "mock-2027",
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 200, "cache_read_input_tokens": 22},
        })
    } else {
        json!({
            "model": "mock-2027",
            "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 222},
        })
    };
    response(200, &[], reply)
}

pub fn options() -> EndpointOptions {
    EndpointOptions {
        api: EndpointApi::OpenAi,
        url: "https://models.invalid".into(),
        model: "local".into(),
        key: KEY.into(),
    }
}

pub fn quick() -> Experiment {
    Experiment::Directory(PRESETS[0].clone())
}

struct Unwatched;

#[async_trait(?Send)]
impl Observer for Unwatched {
    async fn answered(&self, _: &RefCell<Run>) {}
}

/// The run as far as it came, and how it ended.
pub fn run(
    network: &Network,
    options: EndpointOptions,
    experiment: &Experiment,
    earlier: Option<Run>,
) -> (Run, Result<()>) {
    block_on(async {
        let endpoint = Endpoint::open(options, network).await.unwrap();
        let plan = experiment.plan(&endpoint, &|_, _| {}).await.unwrap();
        let new =
            || Run::new(&plan, endpoint.info(), endpoint.can_prime(), experiment.directory(), network.now());
        let run = RefCell::new(earlier.unwrap_or_else(new));
        let trials = Trials { plan: &plan, run: &run, answerer: &endpoint, platform: network, to_end: false };
        let ending = trials.run(&trials.prepare(&|_, _| {}).await.unwrap(), &Unwatched).await;
        (run.into_inner(), ending)
    })
}

#[track_caller]
pub fn whole_run(network: &Network, experiment: &Experiment) -> Run {
    let (run, ending) = run(network, options(), experiment, None);
    assert_eq!(ending, Ok(()));
    run
}
