//! `replay`.

use insta::assert_snapshot;
use serde_json::Value;

use crate::program::{Folder, assert_matches, column, run};

#[test]
fn the_bundled_example_shows_which_policies_lose_the_fact_from_turn_19() {
    let replay = run("replay --example --json").json();
    let row = |name: &str| -> &Value {
        replay["policies"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()
    };
    let has_at_end =
        |name| row(name)["factCalls"][1].as_array().unwrap().last().unwrap()[1] == replay["calls"];
    assert_eq!(
        ["full", "last-12-messages", "user-messages", "pinned-at-end", "scoped", "default"].map(has_at_end),
        [true, false, true, true, false, true]
    );
    let input = |name| row(name)["inputTokens"].as_u64().unwrap();
    assert_eq!(column(&replay["facts"], "text").len(), 2);
    assert!(input("user-messages") < input("full") / 2);
    assert_eq!(row("pinned-at-end")["factShares"]["all"].as_f64(), Some(1.0));

    let text = run("replay --example").text();
    assert_matches(&text, "holds the agent's actions fixed");
    assert_snapshot!("example", text);
    run("replay --example --policy nope").assert_refused(r#"none is named "nope""#);
}

#[test]
fn a_log_is_replayed_with_the_policies_facts_and_thread_that_are_named() {
    let folder = Folder::with_session();
    let line = "replay session.jsonl --budget 22k --policy as-recorded,full --policy default --fact 'Fix it' --fact absent";
    assert_snapshot!("session", folder.run(line).text());
    let of_subagent = folder.run("replay session.jsonl --thread agent-a7 --json").json();
    assert!(of_subagent["thread"] == "agent-a7" && of_subagent["calls"] == 1, "{of_subagent}");
}
