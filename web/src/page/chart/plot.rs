//! Draws the stacks. The SVG is stretched over the plot: a column is one unit wide and a token one unit high.

use std::fmt::Write;

use ctxscope_core::Bucket;
use ctxscope_core::numbers::tick_step;
use ctxscope_report::{Point, Preview};
use ctxscope_ui::figures::{brief, colour, plural, swatch};
use yew::prelude::*;

use super::axis::MAX_COLUMNS;

const GROWTH: &str = "unexplained";
const EXCESS: &str = "excess";

/// Bottom to top. The gap's fixed part lies under everything; what has grown since lies on top.
pub fn layers(point: &Point) -> impl Iterator<Item = (String, &'static str, i64)> {
    let logged =
        Bucket::ALL.into_iter().skip(1).map(|bucket| (colour(bucket), bucket.label(), point.size(bucket)));
    let rest = point.size(Bucket::NotInLog) - point.fixed_gap();
    std::iter::once((colour(Bucket::NotInLog), "Not in log: fixed", point.fixed_gap())).chain(logged).chain([
        (GROWTH.into(), "Not in log: unexplained", rest.max(0)),
        (EXCESS.into(), "Counted above the bill", rest.min(0)),
    ])
}

pub fn height(point: &Point) -> i64 {
    point.window().tokens - point.size(Bucket::NotInLog).min(0)
}

/// Few columns stand apart as bars; many merge into an area.
pub fn bar(path: &mut String, column: usize, columns: usize, bottom: i64, height: i64) {
    let gap = match columns {
        ..4 => 0.3,
        4..=140 => 0.08,
        _ => 0.0,
    };
    let width = 1.0 - 2.0 * gap;
    let _ = write!(path, "M{:.2} {}h{width:.2}v{}h-{width:.2}z", column as f64 + gap, -bottom, -height);
}

fn canvas(columns: usize, top: i64, paths: Html) -> Html {
    let step = tick_step(top, 5);
    html! {
        <>
            for tick in (0..=top).step_by(step as usize) {
                <div class="grid-line" style={format!("bottom:{:.2}%", tick as f64 / top as f64 * 100.0)}><span>{ brief(tick) }</span></div>
            }
            <svg viewBox={format!("0 -{top} {columns} {top}")} preserveAspectRatio="none" aria-hidden="true">{ paths }</svg>
        </>
    }
}

#[derive(PartialEq, Properties)]
pub struct Props {
    /// By column.
    pub points: std::rc::Rc<[Point]>,
    pub top: i64,
}

#[component]
pub fn Stacks(Props { points, top }: &Props) -> Html {
    let mut paths: Vec<(String, String)> =
        layers(&points[0]).map(|(class, ..)| (class, String::new())).collect();
    for (column, point) in points.iter().enumerate() {
        let mut bottom = 0;
        for ((.., size), (_, path)) in layers(point).zip(&mut paths).filter(|((.., size), _)| *size != 0) {
            bar(path, column, points.len(), bottom, size);
            bottom += size;
        }
    }
    let drawn = paths.into_iter().filter(|(_, path)| !path.is_empty());
    canvas(points.len(), *top, drawn.map(|(class, d)| html! { <path {class} {d} /> }).collect())
}

pub fn legend(points: &[Point]) -> Html {
    let mut entries: Vec<_> = layers(&points[0]).collect();
    for point in points {
        layers(point).zip(&mut entries).for_each(|((.., size), entry)| entry.2 |= size);
    }
    let held = entries.into_iter().filter(|(.., size)| *size != 0);
    html! { <ul class="legend">{ for held.map(|(class, label, _)| html! { <li>{ swatch(class) }{ label }</li> }) }</ul> }
}

/// The billed input alone, while the buckets are still being counted.
pub fn preview_chart(preview: &Preview) -> Html {
    let Some(&peak @ 1..) = preview.billed.iter().max() else { return Html::default() };
    let columns = preview.billed.chunks(preview.billed.len().div_ceil(MAX_COLUMNS));
    let (mut d, count) = (String::new(), columns.len());
    for (column, calls) in columns.enumerate() {
        bar(&mut d, column, count, 0, calls.iter().copied().max().unwrap_or(0) as i64);
    }
    let path = html! { <path class={colour(Bucket::NotInLog)} {d} /> };
    html! { <div class="frame"><div class="plot" role="img" aria-label="Billed input by call">{ canvas(count, peak as i64 * 11 / 10, path) }</div><p class="under muted">{ format!("Billed input of the {} read so far", plural(preview.billed.len(), "call")) }</p></div> }
}
