//! A run under other policies.

use ctxscope_budget::replay::{ExtraCalls, PolicyReplay, Replay};
use ctxscope_core::Basis;
use ctxscope_core::numbers::{about_dollars, dollars, percent, plural, tokens};

use crate::terminal::Column::{Excerpt, Left, Right};
use crate::terminal::{blank, bold, clip, dimmed, printable, row, section, table, whole, wrap_at};
use crate::text::cells::{about, if_any};

pub fn lines(name: &str, replay: &Replay) -> Vec<String> {
    let mut context =
        vec![format!("{} in a budget of {} tokens", plural(replay.calls, "call"), whole(replay.budget))];
    if replay.not_in_log > 0 {
        context.push(format!("{} of them not in the log", tokens(replay.not_in_log, Basis::Estimated)));
    }
    context.extend(replay.billed_usd.map(|usd| format!("billed at {}", dollars(usd, false))));
    let mut rows = vec![
        dimmed(row!["", "", "", "", "over", "", "", "", "facts", "facts"]),
        dimmed(row![
            "policy",
            "cost",
            "input",
            "peak",
            "budget",
            "breaks",
            "summaries",
            "re-fetches",
            "user",
            "results"
        ]),
    ];
    rows.extend(replay.policies.iter().map(policy_row));
    [
        vec![bold(printable(name)), context.join(", "), String::new()],
        table(rows, &[&[Left][..], &[Right; 9]].concat()),
        (0..replay.facts.len()).flat_map(|index| fact_section(replay, index)).collect(),
        blank(),
        dimmed(remarks(replay).iter().flat_map(|remark| wrap_at(remark, "")).collect()),
    ]
    .concat()
}

fn policy_row(policy: &PolicyReplay) -> Vec<String> {
    let extra = |extra: &ExtraCalls| match extra.cost_usd {
        Some(usd) if extra.calls > 0 => format!("{}: {}", whole(extra.calls), about_dollars(usd)),
        _ => if_any(extra.calls),
    };
    row![
        clip(&policy.name, 24),
        about(policy.cost_usd),
        tokens(policy.input_tokens as i64, policy.basis),
        tokens(policy.peak_tokens, policy.basis),
        if_any(policy.over_budget_calls),
        whole(policy.breaks),
        extra(&policy.summarizer),
        extra(&policy.refetches),
        policy.fact_shares.user.map(percent).unwrap_or_default(),
        policy.fact_shares.tool_results.map(percent).unwrap_or_default(),
    ]
}

/// For a fact that the user named.
fn fact_section(replay: &Replay, index: usize) -> Vec<String> {
    let fact = &replay.facts[index];
    if fact.is_planted {
        return Vec::new();
    }
    let title = format!("\"{}\"", clip(&fact.text, 60));
    if fact.first_call.is_none() {
        return section(&title, "", vec!["  No call holds this text.".into()]);
    }
    let range =
        |&(from, to): &(usize, usize)| if from == to { from.to_string() } else { format!("{from}–{to}") };
    let row = |policy: &PolicyReplay| {
        let ranges: Vec<String> = policy.fact_calls[index].iter().map(range).collect();
        row![clip(&policy.name, 24), if ranges.is_empty() { "none".into() } else { ranges.join(", ") }]
    };
    section(&title, "calls that have it", table(replay.policies.iter().map(row).collect(), &[Left, Excerpt]))
}

fn remarks(replay: &Replay) -> Vec<String> {
    let mut remarks = Vec::new();
    if replay.not_in_log >= replay.budget {
        remarks.push("The budget is below what is not in the log, so no policy can meet it.".into());
    }
    let facts = match replay.facts.iter().filter(|fact| fact.is_planted).count() {
        0 => "those above".into(),
        planted => plural(planted, "planted fact"),
    };
    remarks.push(format!(
        "Facts: the share of later calls that still had each, for {facts}, by where it first appears."
    ));
    if replay.policies.iter().any(|row| row.policy.is_some() && row.over_budget_calls > 0) {
        remarks.push("Over budget: calls that a live window with that policy would have refused.".into());
    }
    for policy in &replay.policies {
        remarks.extend(policy.notices.iter().map(|notice| format!("{}: {notice}", policy.name)));
    }
    remarks.extend(replay.notes.iter().cloned());
    remarks
}
