//! A run as one SVG that stands on its own, so that what is exported is what is shown.

mod curves;
mod grid;
mod policies;

use std::rc::Rc;

use ctxscope_recall::{Axis, Condition, Point, Run, Tally};
use yew::prelude::*;

use crate::state::{Action, Dispatch, on};

const WIDTH: f64 = 900.0;
const TOP: f64 = 44.0;
const LEGEND_LINE: f64 = 19.0;
/// The page's colours, with those of its light theme for the exported file.
const TEXT: &str = "fill:var(--text,#171b22)";
const MUTED: &str = "fill:var(--muted,#5a6472)";
const RULE: &str = "stroke:var(--line,#dde1e8)";
/// Okabe and Ito's.
const COLOURS: [&str; 6] = ["#1c7fc4", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];

/// The conditions of one run that belong together.
struct Series<'a> {
    run: &'a Run,
    name: &'a str,
    colour: &'static str,
    /// Each with its place on the axis, and its number in the run.
    points: Vec<(f64, usize, Tally)>,
}

/// What is drawn under the title, and how far down it reaches.
struct Drawing {
    body: Html,
    bottom: f64,
    /// A mark's colour, or None for a published point, and what it stands for.
    legend: Vec<(Option<&'static str>, String)>,
}

fn series_of<'a>(runs: impl Iterator<Item = &'a Run>) -> Vec<Series<'a>> {
    let mut all: Vec<Series> = Vec::new();
    for run in runs {
        for (Condition { series, x, .. }, Point { condition, tally }) in
            run.conditions.iter().zip(run.points())
        {
            let Some(x) = *x else { continue };
            let index = all
                .iter()
                .position(|known| std::ptr::eq(known.run, run) && known.name == series)
                .unwrap_or(all.len());
            if index == all.len() {
                all.push(Series {
                    run,
                    name: series,
                    colour: COLOURS[index % COLOURS.len()],
                    points: Vec::new(),
                });
            }
            all[index].points.push((x, condition, tally));
        }
    }
    all
}

impl Series<'_> {
    fn entry(&self) -> (Option<&'static str>, String) {
        (Some(self.colour), format!("{} · {}", self.name, self.run.provenance()))
    }

    /// Opens the condition's trials. The table below offers the same to the keyboard.
    fn clickable(&self, condition: usize, tally: &Tally, dispatch: &Dispatch, mark: Html) -> Html {
        let started = self.run.started.clone();
        html! {
            <g class="mark" onclick={on(dispatch, move || Action::Open(Some((started.clone(), condition))))}>
                <title>{ format!("{}: {} of {}, {}", self.run.conditions[condition].label, tally.outcomes[0], tally.trials, tally.interval()) }</title>
                { mark }
            </g>
        }
    }
}

fn text((x, y): (f64, f64), anchor: &'static str, style: &'static str, words: &str) -> Html {
    html! { <text x={format!("{x:.1}")} y={format!("{y:.1}")} text-anchor={anchor} {style}>{ words }</text> }
}

fn path(d: String, style: String) -> Html {
    html! { <path {d} {style} fill="none" /> }
}

fn dot((x, y): (f64, f64), colour: &'static str) -> Html {
    html! { <circle cx={format!("{x:.1}")} cy={format!("{y:.1}")} r="5" fill={colour} stroke="transparent" stroke-width="14" /> }
}

fn diamond((x, y): (f64, f64)) -> Html {
    path(format!("M{x:.1} {y:.1}m0 -6l6 6l-6 6l-6 -6z"), "stroke:var(--text,#171b22);stroke-width:1.5".into())
}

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
