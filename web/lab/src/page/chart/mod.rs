//! A run as one SVG that stands on its own, so that what is exported is what is shown.

mod curves;
mod grid;
mod policies;
mod series;
mod shapes;

use std::rc::Rc;

use ctxscope_recall::{Axis, Run};
use yew::prelude::*;

use crate::state::Dispatch;
use series::series_of;
use shapes::{Drawing, MUTED, WIDTH, diamond, dot, text};

const LEGEND_LINE: f64 = 19.0;

pub fn figure(run: &Run, overlaid: &[Rc<Run>], dispatch: &Dispatch) -> Html {
    let series = series_of(std::iter::once(run).chain(overlaid.iter().map(|run| &**run)));
    let (Drawing { body, bottom, legend }, subject) = match run.axis {
        Axis::Depth => (curves::draw(run, &series, dispatch), "depth"),
        Axis::Records => (curves::draw(run, &series, dispatch), "length"),
        Axis::Grid => (grid::draw(run, &series, dispatch), "length and depth"),
        Axis::Policy => (policies::draw(&series, dispatch), "policy"),
    };
    let title = format!(
        "Right answers by {subject}{}",
        if run.axis == Axis::Grid { "" } else { ", with 95% intervals" }
    );
    let line = |index: usize| bottom + LEGEND_LINE * (index as f64 + 1.0);
    let entry = |(index, (colour, words)): (usize, &(Option<&'static str>, String))| {
        let mark = (18.0, line(index) - 4.0);
        html! { <>{ colour.map_or_else(|| diamond(mark), |colour| dot(mark, colour)) }{ text((32.0, line(index)), "start", MUTED, words) }</> }
    };
    let height = line(legend.len()) - 6.0;
    html! {
        <svg viewBox={format!("0 0 {WIDTH} {height}")} role="img" aria-label={title.clone()} font-family="system-ui, sans-serif" font-size="12">
            <rect width="100%" height="100%" style="fill:var(--card,#fff)" />
            { text((10.0, 22.0), "start", "fill:var(--text,#171b22);font-size:14px;font-weight:600", &title) }
            { body }
            { for legend.iter().enumerate().map(entry) }
        </svg>
    }
}
