//! The policy that a replay favours.

use ctxscope_budget::replay::{AS_RECORDED, PolicyReplay, Replay, ReplayOptions, Replayer, Row, Script};
use ctxscope_core::numbers::{percent, thousands};
use ctxscope_core::source::Sources;
use ctxscope_core::{Finding, FindingKind, Result, parallel};
use futures_util::FutureExt;

use crate::analysis::Analysis;

/// Of history in the largest window. Below it, trimming is not worth what it forgets.
const LEAST_TOKENS: i64 = 50_000;
const LEAST_SHARE: f64 = 0.15;
/// So that a report on a long log stays quick.
const MOST_CALLS: usize = 300;

/// `others` are the run's other findings, whose savings are taken out of this one's.
pub fn finding(
    analysis: &Analysis,
    sources: &dyn Sources,
    count: &(dyn Fn(&str) -> Result<usize> + Sync),
    others: &[Finding],
    run_usd: f64,
) -> Result<Option<Finding>> {
    let main = analysis.transcript.threads.first().map_or(&[][..], |main| &main.calls);
    let history = |&call: &usize| {
        analysis.counts.calls[call].buckets.total()
            - analysis.counts.calls[call].buckets.tools
            - analysis.counts.calls[call].buckets.system
    };
    if main.len() < 10 || main.iter().take(MOST_CALLS).map(history).all(|tokens| tokens < LEAST_TOKENS) {
        return Ok(None);
    }
    let script = Script::new(analysis, sources, count, None, MOST_CALLS)?;
    let replay_under = |name: &&str| {
        let rows = Row::parse_all(&[(*name).into()])?;
        let options = ReplayOptions { rows: Some(rows), ..ReplayOptions::default() };
        let replayer =
            Replayer { run: analysis, sources, script: &script, count, summarizer: None, trimmers: None };
        replayer.replay(&options).now_or_never().expect("there is no caller to wait for")
    };
    let replays = parallel::map(&[AS_RECORDED, "default", "stub-results"], replay_under);
    let replays: Vec<Replay> = replays.into_iter().collect::<Result<_>>()?;
    let replay = &replays[0];
    let (recorded, cost) = (&replay.policies[0], |row: &PolicyReplay| row.cost_usd.unwrap_or(0.0));
    let is_safe =
        |row: &&PolicyReplay| row.over_budget_calls == 0 && row.fact_shares.user >= recorded.fact_shares.user;
    let alternatives = replays[1..].iter().flat_map(|replay| &replay.policies);
    let Some(best) = alternatives.filter(is_safe).min_by(|a, b| cost(a).total_cmp(&cost(b))) else {
        return Ok(None);
    };

    let saved_by = |of_cache: bool| {
        others
            .iter()
            .filter(|other| other.kind.is_of_cache() == of_cache)
            .filter_map(|other| other.saving_usd)
            .sum::<f64>()
    };
    let gross = cost(recorded) - cost(best);
    let net = (gross - saved_by(false)) * (1.0 - saved_by(true) / run_usd);
    let (budget, kept) =
        (thousands(replay.budget), |row: &PolicyReplay| percent(row.fact_shares.all.unwrap_or(1.0)));
    let calls =
        if replay.calls < MOST_CALLS { "the run".into() } else { format!("the first {MOST_CALLS} calls") };
    let reason = format!(
        "Replayed under the policy “{}” at {budget} tokens, {calls} would cost about {} less and keep {} of planted facts, against {}. A replay holds the agent's actions fixed.",
        best.name,
        percent(gross / cost(recorded)),
        kept(best),
        kept(recorded),
    );
    let fix = format!(
        "Keep the window under {budget} tokens, as createWindow({{ budget: {}, policy: \"{}\" }}) does. The saving is on top of any others here.",
        replay.budget, best.name
    );
    let tokens = recorded.input_tokens as i64 - best.input_tokens as i64;
    Ok((gross > LEAST_SHARE * cost(recorded) && net > 0.0)
        .then(|| Finding::new(FindingKind::CheaperPolicy, reason, &fix).saving(Some(net), tokens.max(0))))
}
