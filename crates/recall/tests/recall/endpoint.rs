//! What an endpoint is sent, and what is made of its replies.

use ctxscope_fixtures::block_on;
use ctxscope_recall::Outcome::{Abstained, Hit, Neighbour, NotRun};
use ctxscope_recall::{Answerer, Endpoint, EndpointApi, EndpointOptions, ModelInfo};
use serde_json::json;

use crate::network::{Exchange, Network, response};
use crate::provider::{KEY, answer, body, options, quick, run};

fn refusal(status: u16, message: &str) -> Exchange {
    response(status, &[], json!({"error": {"message": message}}))
}

#[test]
fn the_calls_and_their_cost_are_forecast_without_sending_any() {
    let network = Network::new(answer);
    let forecast = |model: &str| {
        block_on(async {
            let endpoint =
                Endpoint::open(EndpointOptions { model: model.into(), ..options() }, &network).await.unwrap();
            let plan = quick().plan(&endpoint, &|_, _| {}).await.unwrap();
            endpoint
                .prepare(&plan.remaining(&[]), false, &|_, _| {})
                .await
                .unwrap()
                .text(&endpoint.info().device)
        })
    };
    let priced =
        regex_lite::Regex::new(r"40 calls, with about [\d,]+ input tokens.*about \$0\.0\d+ at list prices");
    assert!(priced.unwrap().is_match(&forecast("gpt-4o")), "{}", forecast("gpt-4o"));
    assert!(forecast("local").ends_with("to the endpoint models.invalid. This model has no known price."));
    assert!(network.requests.borrow().is_empty());
}

#[test]
fn through_each_api_each_answer_gets_its_outcome_and_the_key_goes_nowhere_else() {
    for (api, path, header) in [
        (EndpointApi::OpenAi, "/v1/chat/completions", "authorization"),
        (EndpointApi::Anthropic, "/v1/messages", "x-api-key"),
    ] {
        let network = Network::new(answer);
        let (run, ending) = run(&network, EndpointOptions { api, ..options() }, &quick(), None);
        assert_eq!(ending, Ok(()));
        let verdicts = run
            .results
            .iter()
            .map(|result| (result.outcome, result.neighbour.as_ref().and_then(|other| other.distance)));
        assert_eq!(
            verdicts.take(5).collect::<Vec<_>>(),
            [(Hit, None), (Neighbour, Some(1)), (Hit, None), (Abstained, None), (Hit, None)]
        );
        assert_eq!((run.results.len(), run.results[0].prompt_tokens, run.is_primed), (40, Some(222), false));
        assert_eq!(run.model.revision.as_deref(), Some("mock-2027"));
        for request in network.requests.borrow().iter() {
            let body = body(request);
            assert_eq!(request.uri().path(), path);
            assert!(request.headers()[header].to_str().unwrap().ends_with(KEY));
            assert_eq!(body["messages"].as_array().unwrap().last().unwrap()["role"], "user");
            assert_eq!(body["system"].is_string(), api == EndpointApi::Anthropic);
        }
        assert!(!(json!(run).to_string() + &run.csv()).contains(KEY));
    }
}

#[test]
fn a_busy_endpoint_is_asked_again_when_it_says_and_a_refusal_ends_the_run_with_its_results_kept() {
    let network = Network::new(|request, number| match number {
        1 => response(429, &[("retry-after", "3")], "{}"),
        2 => response(529, &[], "{}"),
        3 => response(503, &[("retry-after", "Fri, 15 Jan 2027 08:00:14 GMT")], "{}"),
        5 => refusal(400, "prompt is too long"),
        12.. => refusal(401, &format!("Bad key {KEY}")),
        _ => answer(request, number),
    });
    let (run, ending) = run(&network, options(), &quick(), None);
    assert_eq!(ending.unwrap_err().message, "models.invalid answered 401: Bad key [masked]");
    assert_eq!(*network.waits.borrow(), [3.0, 1.0, 10.0]);
    let requests = network.requests.borrow();
    assert_eq!(requests[0].body(), requests[3].body());
    let not_run = run.results.iter().filter(|result| result.outcome == NotRun);
    assert_eq!((run.results.len(), not_run.count()), (8, 1));
}

#[test]
fn an_endpoint_that_cannot_be_reached_is_tried_six_times_and_a_spent_quota_once() {
    let unreachable = Network::new(|_, _| Err("no route".into()));
    let (_, ending) = run(&unreachable, options(), &quick(), None);
    assert!(ending.unwrap_err().message.starts_with("models.invalid cannot be reached (no route)"));
    assert_eq!(*unreachable.waits.borrow(), [0.5, 1.0, 2.0, 4.0, 8.0]);

    let spent = Network::new(|_, _| refusal(429, "insufficient_quota"));
    assert!(run(&spent, options(), &quick(), None).1.is_err());
    assert_eq!(spent.requests.borrow().len(), 1);
}

#[test]
fn a_stopped_run_goes_on_with_the_trials_that_it_lacks() {
    let network =
        Network::new(|request, number| if number == 8 { refusal(401, "") } else { answer(request, number) });
    let (stopped, _) = run(&network, options(), &quick(), None);
    assert_eq!(stopped.results.len(), 7);
    let unheard = ModelInfo { revision: None, ..stopped.model.clone() };
    assert_eq!(stopped.check_can_go_on_with(&unheard), Ok(()));
    assert!(stopped.check_can_go_on_with(&ModelInfo { id: "other".into(), ..unheard }).is_err());

    let (finished, ending) = run(&network, options(), &quick(), Some(stopped));
    assert_eq!(ending, Ok(()));
    assert_eq!(finished.done(), Vec::from_iter(0..40));
    assert_eq!(network.requests.borrow().len(), 41);
}

#[test]
fn the_address_may_be_the_base_or_the_call_but_holds_no_password() {
    for (url, called) in [
        ("http://models.invalid:8080/", "http://models.invalid:8080/v1/chat/completions"),
        (
            "https://models.invalid/api/chat/completions?v=2",
            "https://models.invalid/api/chat/completions?v=2",
        ),
    ] {
        let network = Network::new(|_, _| refusal(401, ""));
        assert!(run(&network, EndpointOptions { url: url.into(), ..options() }, &quick(), None).1.is_err());
        assert_eq!(network.requests.borrow()[0].uri(), called);
    }
    let network = Network::new(answer);
    for url in ["https://me:secret@models.invalid", "ftp://models.invalid", "models.invalid", ""] {
        let opened = block_on(Endpoint::open(EndpointOptions { url: url.into(), ..options() }, &network));
        assert!(opened.is_err_and(|error| error.message.contains("an http or https address")), "{url}");
    }
}
