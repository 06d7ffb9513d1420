//! A sub-agent's first request, and its window.

use ctxscope_budget::{Branch, Fit, FitOptions, Window, WindowState};
use ctxscope_core::Result;
use ctxscope_fixtures::conversations::Format::Anthropic;
use ctxscope_fixtures::{block_on, merged};
use ctxscope_import::editing::JsonRequest;
use serde_json::{Value, json};

use crate::support::*;
use crate::validity::assert_valid;

const TASK: &str = "Look into it.";

/// Without `turns` it is a fork.
pub fn start(
    parent: &Window,
    request: &Value,
    task: &str,
    turns: Option<usize>,
) -> Result<(Value, WindowState)> {
    let json = request.to_string();
    let (request, branch) = (JsonRequest::parse(&json)?, Branch { task: task.into(), turns });
    match block_on(parent.subagent(&request, &branch, &FitOptions::default()))? {
        Fit::Done(patch, state) => Ok((serde_json::from_str(&request.patched(patch)?).unwrap(), state)),
        Fit::Refused(refusal) => panic!("{}", refusal.message),
    }
}

#[test]
fn a_named_subagent_starts_afresh_and_a_fork_from_its_parents_cache() {
    let settings = settings(json!({"budget": 4_000}));
    let parent = open(&settings);
    let request = merged(
        &Anthropic.conversation(Story::of_turns(12).0),
        json!({"cache_control": {"type": "ephemeral"}}),
    );
    let fitted = fit(&parent, &request);
    let unanswered_call = Anthropic.messages(&Story::of_turns(13).0[25]).remove(0);
    let spawning = Anthropic.with_more(request.clone(), [unanswered_call]);

    let (named, _) = start(&parent, &spawning, TASK, Some(0)).unwrap();
    assert_eq!(named, merged(&request, json!({"messages": [{"role": "user", "content": TASK}]})));

    let (scoped, _) = start(&parent, &spawning, TASK, Some(2)).unwrap();
    assert_eq!(scoped["messages"][0]["content"], "Turn 12");
    assert_valid(Anthropic, &scoped);

    let (forked, state) = start(&parent, &spawning, TASK, None).unwrap();
    assert_valid(Anthropic, &forked);
    let fork = Window::new(settings, state).unwrap();
    assert!(!breaks_cache(&fitted.request, &fit(&fork, &forked).request));
    assert_matches(&start(&fork, &forked, "Again.", None).unwrap_err().message, "cannot fork");
    assert_eq!(fit(&parent, &request).json, fitted.json);
}

#[test]
fn a_subagent_needs_a_task_and_they_nest_five_deep() {
    let (settings, request) = (settings(json!({"budget": 4_000})), Anthropic.tool_loop("Read", 1));
    let mut window = open(&settings);
    assert_matches(&start(&window, &request, " ", Some(0)).unwrap_err().message, "needs a task");
    for _ in 0..5 {
        let (_, state) = start(&window, &request, TASK, Some(0)).unwrap();
        window = restarted(&Window::new(settings.clone(), state).unwrap(), &settings);
    }
    assert_matches(&start(&window, &request, TASK, Some(0)).unwrap_err().message, "at most 5 deep");
}
