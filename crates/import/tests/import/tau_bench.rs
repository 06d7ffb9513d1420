use ctxscope_fixtures::{merged, samples};
use serde_json::json;

use crate::check;
use crate::imported::read;

#[test]
fn one_task() {
    check::sample("tau-bench");
}

#[test]
fn a_task_is_completed_if_it_was_rewarded() {
    let task = &samples::named("tau-bench").json()[0];
    let log = read(json!([task, merged(task, json!({ "reward": 0 })), task]));
    assert_eq!(log.transcript.files[0].tasks, [true, false, true]);
}
