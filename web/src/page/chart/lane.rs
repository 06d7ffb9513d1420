//! The cache lane: how much of each call was read, written and uncached, with its breaks.

use std::cmp::Reverse;
use std::ops::Range;

use ctxscope_core::CallRef;
use ctxscope_report::{CachePoint, Overview, Point};
use ctxscope_ui::Shared;
use ctxscope_ui::figures::swatch;
use yew::prelude::*;

use super::axis::{Axis, left};
use super::plot::bar;
use crate::breaks::explain;
use crate::state::Dispatch;

pub const PARTS: [&str; 3] = ["Cache read", "Written", "Uncached"];
const HEIGHT: u64 = 1000;
/// The costliest breaks of the run are numbered.
const RANKED: usize = 3;

pub fn class(part: usize) -> String {
    format!("cache-{part}")
}

pub fn legend() -> Html {
    html! {
        <ul class="legend">
            { for PARTS.iter().enumerate().map(|(part, label)| html! { <li>{ swatch(class(part)) }{ *label }</li> }) }
            <li><span class="break" />{ "Break, numbered by cost" }</li>
        </ul>
    }
}

#[derive(PartialEq, Properties)]
pub struct Props {
    pub overview: Shared<Overview>,
    pub thread: usize,
    pub by_turn: bool,
    pub zoom: Option<Range<usize>>,
    pub dispatch: Dispatch,
}

#[component]
pub fn Lane(Props { overview, thread, by_turn, zoom, dispatch }: &Props) -> Html {
    let (points, id) = (&overview.series[*thread], &overview.report.threads[*thread].id);
    let axis = Axis::new(points, *by_turn, zoom.clone());
    let groups = overview.report.cache.iter().flat_map(|cache| &cache.groups);
    let mut ranked: Vec<_> = groups.flat_map(|group| &group.breaks).filter(|broke| broke.avoidable).collect();
    ranked.sort_by_key(|broke| Reverse(((broke.lost_usd.unwrap_or(0.0) * 1e6) as i64, broke.lost_tokens)));

    let broke =
        |point: &Point| point.cache().and_then(|cache| cache.1).map(|(lost, avoidable)| (avoidable, lost));
    let mut paths = PARTS.map(|_| String::new());
    let mut marks = Vec::new();
    for column in 0..axis.columns() {
        // A column shows the worst of its calls, so that no break is hidden.
        let Some(call) = axis.calls_in(column).max_by_key(|&call| broke(&points[call])) else { continue };
        let Some(CachePoint(sizes, _)) = points[call].cache() else { continue };
        let mut bottom = 0;
        for (size, path) in sizes.iter().zip(&mut paths) {
            let height = (size * HEIGHT / sizes.iter().sum::<u64>().max(1)) as i64;
            bar(path, column, axis.columns(), bottom, height);
            bottom += height;
        }
        if let Some((avoidable, _)) = broke(&points[call]) {
            let call = CallRef { thread: id.clone(), number: call + 1 };
            let rank = ranked.iter().take(RANKED).position(|broke| broke.call == call);
            let number = rank.map(|rank| format!("{}: ", rank + 1)).unwrap_or_default();
            let label = format!("{number}Explain the break at call {}", call.number);
            let class = classes!("break", (!avoidable).then_some("expected"), rank.map(|_| "ranked"));
            // The Cache tab lists the breaks for the keyboard, without a stop at each marker.
            marks.push(html! {
                <button {class} style={left(&axis, column as f64 + 0.5)} tabindex="-1" aria-label={label.clone()} title={label} onclick={explain(dispatch, call)}>
                    { rank.map(|rank| rank + 1) }
                </button>
            });
        }
    }
    html! {
        <div class="lane">
            <span class="muted">{ "cache" }</span>
            <svg viewBox={format!("0 -{HEIGHT} {} {HEIGHT}", axis.columns())} preserveAspectRatio="none" aria-hidden="true">
                { for paths.into_iter().enumerate().map(|(part, d)| html! { <path class={class(part)} {d} /> }) }
            </svg>
            { for marks }
        </div>
    }
}
