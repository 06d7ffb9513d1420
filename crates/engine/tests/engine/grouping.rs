//! Loose files, as they are dropped on the page.

use std::sync::Arc;

use ctxscope_core::{ErrorCode, Result};
use ctxscope_engine::{File, Found, Listed, MemoryFile, group_into_runs, name_order};
use ctxscope_fixtures::{gzip, projects, samples, session, session_agent, words};
use serde_json::json;

#[derive(Clone)]
struct Dropped {
    name: String,
    bytes: Arc<[u8]>,
    modified: f64,
}

impl Listed for Dropped {
    fn name(&self) -> &str {
        &self.name
    }

    fn modified(&self) -> f64 {
        self.modified
    }

    fn open_as(&self, name: &str) -> Arc<dyn File> {
        Arc::new(MemoryFile::new(name, &*self.bytes))
    }
}

/// Each file is newer than the one before it.
fn group(files: impl IntoIterator<Item = (impl ToString, impl AsRef<[u8]>)>) -> Result<Found<Dropped>> {
    let dropped = files.into_iter().zip(1..).map(|((name, bytes), time)| Dropped {
        name: name.to_string(),
        bytes: bytes.as_ref().into(),
        modified: f64::from(time),
    });
    group_into_runs(dropped.collect())
}

fn names(found: &Found<Dropped>) -> Vec<Vec<&str>> {
    found.runs.iter().map(|run| run.iter().map(Listed::name).collect()).collect()
}

#[test]
fn runs_come_latest_first_with_their_subagents_and_only_a_broken_log_is_a_problem() {
    let found = group(projects()).unwrap();
    assert_eq!(
        names(&found),
        [
            vec!["other/traffic.har"],
            vec!["other/pi.jsonl.gz"],
            vec!["app/again.jsonl"],
            vec!["app/session.jsonl", "app/session/subagents/agent-a7.jsonl"],
        ]
    );
    let problems = &found.problems;
    assert!(problems.len() == 1 && problems[0].starts_with("other/broken.jsonl: line 1"), "{problems:?}");
}

#[test]
fn a_subagent_is_known_by_its_records_and_is_a_run_of_its_own_without_its_parent() {
    let (agent, parent) = (gzip(session_agent().to_string()), session().to_string().into_bytes());
    assert_eq!(names(&group([("a", &agent), ("b", &parent)]).unwrap()), [["b", "a"]]);
    assert_eq!(names(&group([("a", &agent)]).unwrap()), [["a"]]);
}

#[test]
fn a_file_that_is_cut_off_is_a_problem_whatever_its_name() {
    let har = samples::named("HAR").saved();
    let packed = gzip(&har);
    let files =
        [("whole.json", har.as_bytes()), ("cut.json", &har.as_bytes()[..200]), ("cut.json.gz", &packed[..8])];
    let found = group(files).unwrap();
    assert_eq!(names(&found), [["whole.json"]]);
    assert_eq!(found.problems.len(), 2);
    assert!(found.problems[0].starts_with("cut.json: line 1: the JSON is cut off"), "{:?}", found.problems);
    assert_eq!(found.problems[1], "cut.json.gz is gzip, but damaged or cut off.");
}

#[test]
fn a_packed_file_of_one_large_value_is_taken_for_a_run() {
    let mut har = samples::named("HAR").json();
    har["log"]["comment"] = words(1, 400_000).into();
    assert_eq!(names(&group([("large.har.gz", gzip(har.to_string()))]).unwrap()), [["large.har.gz"]]);
}

#[test]
fn files_without_a_run_are_refused_with_the_first_cause() {
    let refusal = |names: &[&str]| {
        let error =
            group(names.iter().map(|name| (name, json!({ "name": "a package" }).to_string()))).err().unwrap();
        assert_eq!(error.code, ErrorCode::UnknownFormat);
        error.message
    };
    assert_eq!(refusal(&[]), "There is no .jsonl, .json, .har, .traj or .yaml file.");
    assert!(refusal(&["a.json"]).starts_with("a.json: the JSON is not in a known format."));
    assert!(
        refusal(&["b.json", "a.json"])
            .starts_with("None of the 2 files can be read. a.json: the JSON is not")
    );
}

#[test]
fn too_many_files_are_refused() {
    let error = group((0..200_001).map(|name| (name, ""))).err().unwrap();
    assert_eq!(error.code, ErrorCode::TooLarge);
    assert_eq!(error.message, "There are over 200,000 files. Open a folder further down.");
}

#[test]
fn names_are_ordered_as_a_file_manager_orders_them() {
    let mut names = ["B", "a1", "a-10", "a-003", "a_9", "a-2", "c"];
    names.sort_by_key(|name| name_order(name));
    assert_eq!(names, ["a_9", "a-2", "a-003", "a-10", "a1", "B", "c"]);
}
