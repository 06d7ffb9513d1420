//! Hits by length and depth, as a heat map.

use ctxscope_recall::{Run, Tally};
use yew::prelude::*;

use super::series::Series;
use super::shapes::{Drawing, MUTED, TEXT, TOP, WIDTH, text};
use crate::state::Dispatch;

const LEFT: f64 = 150.0;
const ROW: f64 = 52.0;

pub(super) fn draw(run: &Run, all: &[Series], dispatch: &Dispatch) -> Drawing {
    let columns = all.first().map_or(&[][..], |series| &series.points);
    let width = (WIDTH - 20.0 - LEFT) / columns.len().max(1) as f64;
    let middle = |column: usize| LEFT + width * (column as f64 + 0.5);
    let row = |(index, series): (usize, &Series)| {
        let top = TOP + ROW * index as f64;
        let cell = |(column, (_, condition, tally)): (usize, &(f64, usize, Tally))| {
            let rate = tally.rate.map_or(0.0, |(rate, ..)| rate);
            let ink = if rate > 0.6 { "fill:#fff" } else { TEXT };
            let mark = html! {
                <>
                    <rect x={format!("{:.1}", middle(column) - width / 2.0 + 1.0)} y={top.to_string()} width={format!("{:.1}", width - 2.0)} height={(ROW - 2.0).to_string()} rx="3" fill="#0a66b0" fill-opacity={format!("{:.2}", 0.12 + 0.88 * rate)} />
                    if tally.rate.is_some() && width > 50.0 {
                        { text((middle(column), top + 22.0), "middle", ink, &format!("{}/{}", tally.outcomes[0], tally.trials)) }
                        { text((middle(column), top + 38.0), "middle", ink, &tally.interval()) }
                    }
                </>
            };
            series.clickable(*condition, tally, dispatch, mark)
        };
        html! { <>{ text((LEFT - 10.0, top + 29.0), "end", TEXT, series.name) }{ for series.points.iter().enumerate().map(cell) }</> }
    };
    let bottom = TOP + ROW * all.len() as f64;
    let body = html! {
        <>
            { for all.iter().enumerate().map(row) }
            for (column, (depth, ..)) in columns.iter().enumerate().step_by(columns.len() / 20 + 1) {
                { text((middle(column), bottom + 16.0), "middle", MUTED, &format!("{:.0}%", depth * 100.0)) }
            }
            { text(((LEFT + WIDTH) / 2.0, bottom + 36.0), "middle", TEXT, "Where the fact is, from the start to the end") }
        </>
    };
    Drawing {
        body,
        bottom: bottom + 44.0,
        legend: vec![(Some("#0a66b0"), format!("Hits, and their 95% interval · {}", run.provenance()))],
    }
}
