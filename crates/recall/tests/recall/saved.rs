//! Runs that users have saved.

use ctxscope_fixtures::block_on;
use ctxscope_recall::{Experiment, ModelInfo, Platform, Run};

use crate::network::Network;
use crate::provider::{answer, whole_run};

const FIRST_VERSION: &str = include_str!("../../../../tests/saved/recall-v1.json");

#[test]
fn a_run_of_the_first_version_opens_and_its_seed_gives_its_prompts_again() {
    let saved = Run::parse(FIRST_VERSION).unwrap();
    let again = whole_run(&Network::new(answer), &Experiment::Directory(saved.directory.clone().unwrap()));
    let prompts =
        |run: &Run| Vec::from_iter(run.results.iter().map(|result| (result.trial, result.messages.clone())));
    assert_eq!(saved.results.len(), 5);
    assert_eq!(prompts(&again), prompts(&saved));
    assert_eq!(again.conditions, saved.conditions);
}

#[test]
fn a_run_is_named_by_its_start_to_the_millisecond() {
    let network = Network::new(answer);
    let experiment =
        Experiment::Cases(r#"{"messages": [{"role": "user", "content": "Hi"}], "expected": 1}"#.into());
    assert_eq!(whole_run(&network, &experiment).started, "2027-01-15T08:00:00.000Z");
    block_on(network.sleep(61.007));
    assert_eq!(whole_run(&network, &experiment).started, "2027-01-15T08:01:01.007Z");
}

#[test]
fn a_newer_or_damaged_run_is_refused_with_the_reason() {
    for (json, reason) in [
        (FIRST_VERSION.replace(r#""version":1"#, r#""version":2"#), "newer ctxscope"),
        (FIRST_VERSION[..500].into(), "not whole JSON"),
        (FIRST_VERSION.replace(r#""condition":0"#, r#""condition":9"#), "has no condition"),
    ] {
        assert!(Run::parse(&json).unwrap_err().message.contains(reason), "{reason}");
    }
}

#[test]
fn a_local_run_goes_on_only_with_its_own_revision_and_device() {
    let saved = Run::parse(FIRST_VERSION).unwrap();
    let goes_on =
        |revision, gpu| saved.check_can_go_on_with(&ModelInfo::local(&saved.model.id, revision, gpu)).is_ok();
    assert_eq!(
        [goes_on(None, None), goes_on(Some("new".into()), None), goes_on(None, Some("a GPU"))],
        [true, false, false]
    );
}
