//! Hits against depth, or against length on a logarithmic axis.

use ctxscope_recall::{Axis, PUBLISHED_BY, Run, Tally, published};
use yew::prelude::*;

use super::series::Series;
use super::shapes::{Drawing, MUTED, RULE, TEXT, TOP, WIDTH, diamond, dot, path, text};
use crate::state::Dispatch;

const LEFT: f64 = 80.0;
const RIGHT: f64 = WIDTH - 40.0;
const BOTTOM: f64 = 300.0;

pub(super) fn draw(run: &Run, all: &[Series], dispatch: &Dispatch) -> Drawing {
    let (is_length, stated) = (run.axis == Axis::Records, published(run));
    let mut ticks: Vec<f64> = all
        .iter()
        .flat_map(|series| &series.points)
        .map(|point| point.0)
        .chain(stated.iter().map(|point| point.0))
        .collect();
    ticks.sort_by(f64::total_cmp);
    ticks.dedup();
    let (least, most) =
        ticks.first().zip(ticks.last()).map_or((1.0, 2.0), |(least, most)| (*least, most.max(least * 2.0)));
    let x = |value: f64| {
        LEFT + (RIGHT - LEFT) * if is_length { (value / least).ln() / (most / least).ln() } else { value }
    };
    let y = |share: f64| BOTTOM - (BOTTOM - TOP) * share;
    ticks.dedup_by(|next, kept| x(*next) - x(*kept) < 36.0);

    let curve = |(index, series): (usize, &Series)| {
        // Side by side, so that no interval hides another.
        let x = |value: f64| x(value) + 7.0 * (index as f64 - (all.len() - 1) as f64 / 2.0);
        let mut measured: Vec<_> = series
            .points
            .iter()
            .filter_map(|(at, condition, tally)| Some((x(*at), *condition, tally, tally.rate?)))
            .collect();
        measured.sort_by(|a, b| a.0.total_cmp(&b.0));
        let line: Vec<String> =
            measured.iter().map(|(x, .., (rate, ..))| format!("{x:.1} {:.1}", y(*rate))).collect();
        let stroke = |width: f64| format!("stroke:{};stroke-width:{width}", series.colour);
        let point = |&(x, condition, tally, (rate, low, high)): &(f64, usize, &Tally, (f64, f64, f64))| {
            let whisker = format!("M{:.1} {:.1}h8m-4 0V{:.1}m-4 0h8", x - 4.0, y(low), y(high));
            series.clickable(
                condition,
                tally,
                dispatch,
                html! { <>{ path(whisker, stroke(1.0)) }{ dot((x, y(rate)), series.colour) }</> },
            )
        };
        html! { <>{ (line.len() > 1).then(|| path(format!("M{}", line.join("L")), stroke(2.0))) }{ for measured.iter().map(point) }</> }
    };
    let body = html! {
        <>
            for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
                { path(format!("M{} {}H{}", LEFT - 24.0, y(share), RIGHT + 24.0), RULE.into()) }
                { text((LEFT - 32.0, y(share) + 4.0), "end", MUTED, &format!("{}%", share * 100.0)) }
            }
            for &tick in &ticks {
                { text((x(tick), BOTTOM + 20.0), "middle", MUTED, &if is_length { tick.to_string() } else { format!("{:.0}%", tick * 100.0) }) }
            }
            { text((WIDTH / 2.0, BOTTOM + 40.0), "middle", TEXT, if is_length { "Records in the list" } else { "Where the fact is, from the start to the end" }) }
            { for stated.iter().map(|&(at, share)| diamond((x(at), y(share)))) }
            { for all.iter().enumerate().map(curve) }
        </>
    };
    let credit = stated.first().map(|_| (None, PUBLISHED_BY.to_owned()));
    Drawing { body, bottom: BOTTOM + 48.0, legend: all.iter().map(Series::entry).chain(credit).collect() }
}
