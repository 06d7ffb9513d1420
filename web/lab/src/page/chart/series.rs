//! A run's conditions, grouped into curves.

use ctxscope_recall::{Condition, Point, Run, Tally};
use yew::prelude::*;

use crate::state::{Action, Dispatch, on};

/// Okabe and Ito's.
const COLOURS: [&str; 6] = ["#1c7fc4", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];

/// The conditions of one run that belong together.
pub struct Series<'a> {
    pub run: &'a Run,
    pub name: &'a str,
    pub colour: &'static str,
    /// Each with its place on the axis, and its number in the run.
    pub points: Vec<(f64, usize, Tally)>,
}

pub fn series_of<'a>(runs: impl Iterator<Item = &'a Run>) -> Vec<Series<'a>> {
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
    pub fn entry(&self) -> (Option<&'static str>, String) {
        (Some(self.colour), format!("{} · {}", self.name, self.run.provenance()))
    }

    /// Opens the condition's trials. The table below offers the same to the keyboard.
    pub fn clickable(&self, condition: usize, tally: &Tally, dispatch: &Dispatch, mark: Html) -> Html {
        let started = self.run.started.clone();
        html! {
            <g class="mark" onclick={on(dispatch, move || Action::Open(Some((started.clone(), condition))))}>
                <title>{ format!("{}: {} of {}, {}", self.run.conditions[condition].label, tally.outcomes[0], tally.trials, tally.interval()) }</title>
                { mark }
            </g>
        }
    }
}
