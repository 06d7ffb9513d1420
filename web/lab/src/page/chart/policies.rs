//! Hits by policy: a row for each, with a mark for each fact.

use ctxscope_recall::Tally;
use yew::prelude::*;

use super::series::Series;
use super::shapes::{Drawing, MUTED, RULE, TEXT, TOP, WIDTH, dot, path, text};
use crate::state::Dispatch;

const LEFT: f64 = 170.0;
const RIGHT: f64 = WIDTH - 130.0;
const MARK: f64 = 14.0;

pub(super) fn draw(all: &[Series], dispatch: &Dispatch) -> Drawing {
    let mut names: Vec<&str> = Vec::new();
    for (series, &(_, condition, _)) in
        all.iter().flat_map(|series| series.points.iter().map(move |point| (series, point)))
    {
        let name = &*series.run.conditions[condition].label;
        names.extend((!names.contains(&name)).then_some(name));
    }
    let row = MARK * all.len() as f64 + 12.0;
    let (x, bottom) = (|share: f64| LEFT + (RIGHT - LEFT) * share, TOP + row * names.len() as f64);
    let marks = |(index, series): (usize, &Series)| {
        let mark = |(_, number, tally): &(f64, usize, Tally)| {
            let condition = &series.run.conditions[*number];
            let y = TOP
                + row * names.iter().position(|name| *name == condition.label).unwrap_or(0) as f64
                + MARK * (index as f64 + 0.9);
            let remark = match tally.rate {
                None if tally.outcomes.iter().any(|&count| count > 0) => "too long: not run",
                _ if condition.is_in_window == Some(false) => "not in the window",
                _ => "",
            };
            let interval = tally.rate.map(|(rate, low, high)| {
                let whisker = path(
                    format!("M{:.1} {y:.1}H{:.1}", x(low), x(high)),
                    format!("stroke:{};stroke-width:1.5", series.colour),
                );
                html! { <>{ whisker }{ dot((x(rate), y), series.colour) }</> }
            });
            series.clickable(
                *number,
                tally,
                dispatch,
                html! { <>{ interval }{ text((RIGHT + 16.0, y + 4.0), "start", MUTED, remark) }</> },
            )
        };
        series.points.iter().map(mark).collect::<Html>()
    };
    let body = html! {
        <>
            for (index, name) in names.iter().enumerate() {
                { path(format!("M10 {}H{}", TOP + row * (index as f64 + 1.0), WIDTH - 10.0), RULE.into()) }
                { text((LEFT - 16.0, TOP + row * (index as f64 + 0.5) + 4.0), "end", TEXT, name) }
            }
            for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
                { text((x(share), bottom + 16.0), "middle", MUTED, &format!("{}%", share * 100.0)) }
            }
            { for all.iter().enumerate().map(marks) }
        </>
    };
    Drawing { body, bottom: bottom + 24.0, legend: all.iter().map(Series::entry).collect() }
}
