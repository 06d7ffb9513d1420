//! Experiments on the user's own material.

use std::collections::HashSet;
use std::sync::Arc;

use ctxscope_engine::MemoryFile;
use ctxscope_fixtures::{SECRET, SESSION_FILE, session};
use ctxscope_recall::Outcome::{Abstained, Hit};
use ctxscope_recall::{Experiment, OwnFact};
use serde_json::json;

use crate::network::Network;
use crate::provider::{answer, whole_run};

fn door_code_in(name: &str, text: &str, depths: usize) -> Experiment {
    let fact = OwnFact {
        fact: "The door code is 4417.".into(),
        question: "What is the door code?".into(),
        expected: "4417".into(),
        answer_prefix: String::new(),
        depths,
    };
    Experiment::Own(fact, Arc::new(MemoryFile::new(name, text)))
}

fn all_sent(network: &Network) -> String {
    network.requests.borrow().iter().map(|request| request.body().as_str()).collect()
}

#[test]
fn the_users_own_text_is_not_shared_and_credentials_in_it_are_never_sent() {
    let network = Network::new(answer);
    let text = format!("\u{feff}Private words.\r\nThe key is {SECRET}\r\nMore of them.");
    let run = whole_run(&network, &door_code_in("notes.txt", &text, 3));
    let tally = |label: &str| {
        let condition = run.conditions.iter().position(|condition| condition.label == label).unwrap();
        let tally = run.points().swap_remove(condition).tally;
        (tally.outcomes[Hit as usize], tally.trials, tally.interval())
    };
    assert_eq!(tally("50% deep"), (6, 6, "61–100%".into()));
    assert_eq!(tally("fact absent"), (0, 6, "0–39%".into()));
    assert!(all_sent(&network).contains("Private words") && !all_sent(&network).contains(SECRET));

    let shared = json!(run.shareable()).to_string() + &run.shareable().csv();
    for words in ["Private words", "4417", "door"] {
        assert!(json!(run).to_string().contains(words) && !shared.contains(words), "{words}");
    }
}

#[test]
fn a_fact_can_be_planted_in_a_transcript() {
    let network = Network::new(answer);
    let run = whole_run(&network, &door_code_in(SESSION_FILE, &session().to_string(), 2));
    let outcomes: Vec<_> = run.results.iter().map(|result| result.outcome).collect();
    assert_eq!(outcomes, [vec![Hit; 18], vec![Abstained; 6]].concat());
    assert!(all_sent(&network).contains("Thanks.") && !all_sent(&network).contains("parentUuid"));
}

#[test]
fn a_policy_is_asked_in_six_wordings_with_the_window_that_it_leaves() {
    let network = Network::new(answer);
    let options = [("policies".into(), json!(["full", "sliding-window"]))].into_iter().collect();
    let run = whole_run(&network, &Experiment::Policies { files: None, options, summarizes: false });
    assert_eq!(network.requests.borrow().len(), run.results.len());
    let mut states: Vec<_> = run.conditions.iter().map(|condition| condition.is_in_window).collect();
    states.dedup();
    assert_eq!(states[..3], [None, Some(true), Some(false)]);
    for (index, condition) in run.conditions.iter().enumerate().skip(2) {
        let asked: Vec<_> = run.results.iter().filter(|result| result.condition == index).collect();
        let wordings: HashSet<_> =
            asked.iter().map(|result| &result.messages.last().unwrap().content).collect();
        assert_eq!(wordings.len(), 6);
        for result in asked {
            assert_eq!(
                Some(json!(result.messages).to_string().contains(&result.expected)),
                condition.is_in_window
            );
        }
    }
}
