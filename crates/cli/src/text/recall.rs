//! A recall run's rates.

use ctxscope_recall::{Axis, Outcome, Point, Run};

use crate::terminal::Column::{Left, Right};
use crate::terminal::{bold, clip, dim, dimmed, printable, row, table, whole};
use crate::text::cells::{about, if_any};

/// These have a column even if no answer had them.
const USUAL_MISSES: [Outcome; 3] = [Outcome::Neighbour, Outcome::Invented, Outcome::Abstained];

pub fn lines(run: &Run) -> Vec<String> {
    let points = run.points();
    let occurs = |outcome: Outcome| points.iter().any(|point| point.tally.outcomes[outcome as usize] > 0);
    let mut misses = Outcome::ALL.to_vec();
    misses.retain(|&outcome| outcome != Outcome::Hit && (USUAL_MISSES.contains(&outcome) || occurs(outcome)));

    let mut heading = row!["", ""];
    if run.axis == Axis::Policy {
        heading.extend(row!["cost", "in window"]);
    }
    heading.extend(row!["tokens", "hits", "95%"]);
    heading.extend(misses.iter().map(|outcome| outcome.label().to_owned()));
    let columns = [vec![Left; 2], vec![Right; heading.len() - 2]].concat();
    let rows = [dimmed(heading)].into_iter().chain(points.iter().map(|point| point_row(run, point, &misses)));

    let mut lines = vec![
        format!(
            "{}: {} of {} trials",
            bold(printable(&run.title)),
            whole(run.results.len()),
            whole(run.planned)
        ),
        dim(printable(&run.provenance())),
        String::new(),
    ];
    lines.extend(table(rows.collect(), &columns));
    // A policy's series is the fact that was asked for, which its cell has no room for.
    for condition in
        run.conditions.iter().filter(|condition| run.axis == Axis::Policy && condition.x.is_some())
    {
        let fact = dim(printable(&condition.series));
        if !lines.contains(&fact) {
            lines.push(fact);
        }
    }
    lines
}

fn point_row(run: &Run, Point { condition, tally }: &Point, misses: &[Outcome]) -> Vec<String> {
    let condition = &run.conditions[*condition];
    let mut cells = row![clip(&condition.label, 24)];
    if run.axis == Axis::Policy {
        let is_in_window = condition.is_in_window.map_or("", |is_in| if is_in { "yes" } else { "no" });
        cells.extend(row![
            clip(condition.series.split(',').next().unwrap_or_default(), 24),
            about(condition.cost_usd),
            is_in_window
        ]);
    } else {
        cells.push(clip(&condition.series, 24));
    }
    cells.extend(row![
        tally.prompt_tokens.map(whole).unwrap_or_default(),
        format!("{}/{}", tally.outcomes[Outcome::Hit as usize], tally.trials),
        tally
            .rate
            .map(|(_, low, high)| format!("{:.0}%–{:.0}%", low * 100.0, high * 100.0))
            .unwrap_or_default(),
    ]);
    cells.extend(misses.iter().map(|&outcome| if_any(tally.outcomes[outcome as usize] as u64)));
    cells
}
