use serde_json::json;

use crate::check;
use crate::imported::read;

#[test]
fn a_trajectory() {
    check::sample("ATIF");
}

#[test]
fn an_embedded_subagent_is_billed_too() {
    let mut trajectory = json!({
        "schema_version": "ATIF-v1.7",
        "steps": [
            { "source": "user", "message": "Hi" },
            { "source": "agent", "message": "Yes", "metrics": { "prompt_tokens": 57 } },
        ],
    });
    trajectory["subagent_trajectories"] = json!([trajectory]);
    assert_eq!(read(trajectory).bill(), [2, 114, 0, 0]);
}
