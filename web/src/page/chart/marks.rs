//! What is laid over and under the stacks.

use std::collections::BTreeMap;

use ctxscope_budget::{Outlook, Thresholds};
use ctxscope_core::numbers::{thousands, tick_step};
use ctxscope_core::{Basis, ThreadKind};
use ctxscope_report::{Limit, Point, Report, ThreadReport};
use ctxscope_ui::figures::{brief, figure, limit_source, plural, swatch, thread_name, tokens};
use yew::prelude::*;

use super::axis::{Axis, left};
use super::lane;
use super::plot::layers;
use crate::state::{Action, Dispatch, on};

const COMPACTIONS_LABELLED: usize = 5;

/// A band over the columns from `first` to `last`.
pub fn band(class: &'static str, axis: &Axis, first: usize, last: usize) -> Html {
    let width = (last - first + 1) as f64 / axis.columns() as f64 * 100.0;
    html! { <div class={classes!("band", class)} style={format!("{};width:{width:.3}%", left(axis, first as f64))} /> }
}

pub fn limit_line(limit: Limit, top: i64) -> Html {
    let source = limit_source(limit.source);
    let (label, share) =
        (format!("{} limit, {source}", brief(limit.tokens as i64)), limit.tokens as f64 / top as f64);
    match share <= 1.0 {
        true => {
            html! { <div class="limit" style={format!("bottom:{:.2}%", share * 100.0)}><span>{ label }</span></div> }
        }
        false => html! { <div class="limit beyond"><span>{ format!("↑ {label}") }</span></div> },
    }
}

pub fn threshold_line(Thresholds { compact, .. }: Thresholds, top: i64) -> Html {
    let style = format!("bottom:{:.2}%", compact as f64 / top as f64 * 100.0);
    html! {
        if compact as i64 <= top {
            <div class="limit threshold" {style}><span>{ format!("{} compaction threshold", brief(compact as i64)) }</span></div>
        }
    }
}

/// `points` end with the selected call.
pub fn outlook(Thresholds { compact, .. }: Thresholds, points: &[Point]) -> Html {
    let Outlook { headroom, growth, calls_left } =
        Outlook::new(compact as i64, points.iter().rev().map(|point| point.window().tokens));
    let room = tokens(headroom.abs(), points[points.len() - 1].window().basis.min(Basis::Estimated));
    let side = if headroom < 0 { "over" } else { "below" };
    let pace = growth.zip(calls_left).filter(|_| headroom > 0).map(|(growth, calls)| {
        format!(
            ": about {} left at the present growth of ~{} a call",
            plural(calls as usize, "call"),
            thousands(growth)
        )
    });
    let call = thousands(points.len() as i64);
    html! { <p class="outlook muted">{ format!("Call {call} is {room} tokens {side} the {} compaction threshold{}.", brief(compact as i64), pace.unwrap_or_default()) }</p> }
}

pub fn compactions(thread: &ThreadReport, axis: &Axis, dispatch: &Dispatch) -> Html {
    let in_view = thread.compactions.iter().filter_map(|compaction| {
        Some((axis.column_of(compaction.before_call - 1)?, (compaction.micro, compaction.before_call - 1)))
    });
    let by_column: BTreeMap<usize, (bool, usize)> = in_view.collect();
    let mut free_from = 0;
    let mark = |(&column, &(micro, call)): (&usize, &(bool, usize))| {
        // Before the plot takes the press for one on the column underneath.
        let dispatch = dispatch.clone();
        let onpointerdown = move |event: PointerEvent| {
            event.stop_propagation();
            dispatch.dispatch(Action::SelectCall(call));
        };
        let labelled = by_column.len() <= COMPACTIONS_LABELLED && column >= free_from;
        if labelled {
            free_from = column + axis.columns() / 10;
        }
        html! {
            <div class={classes!("compaction", (column * 10 > axis.columns() * 9).then_some("flipped"))} style={left(axis, column as f64)}>
                if labelled { <span title="Show what went in and what came out" {onpointerdown}>{ if micro { "results cleared" } else { "compacted" } }</span> }
            </div>
        }
    };
    by_column.iter().map(mark).collect()
}

/// Step numbers, and a marker for each thread that leaves from a call in view.
pub fn ruler(report: &Report, thread: &ThreadReport, axis: &Axis, dispatch: &Dispatch) -> Html {
    let step = tick_step(axis.view.len() as i64, 10) as usize;
    let numbers = (axis.view.start + 1..=axis.view.end).filter(|number| number % step == 0);
    let centre = |call| axis.column_of(call).map(|column| left(axis, column as f64 + 0.5));
    let mut children: BTreeMap<usize, Vec<&ThreadReport>> = BTreeMap::new();
    for child in &report.threads {
        let call = child.started_by.as_ref().filter(|call| call.thread == thread.id);
        if let Some(column) = call.and_then(|call| axis.column_of(call.number - 1)) {
            children.entry(column).or_default().push(child);
        }
    }
    let marker = |child: &ThreadReport| {
        let (id, label) = (child.id.clone(), format!("Open {}", thread_name(child)));
        let class = classes!("spawn", (child.kind == ThreadKind::Branch).then_some("branch"));
        html! { <button {class} aria-label={label.clone()} title={label} onclick={on(dispatch, move || Action::SelectThread(id.clone()))} /> }
    };
    html! {
        <>
            <div class="ruler" aria-hidden="true">
                for number in numbers {
                    <span style={centre(axis.call_of(number - 1))}>{ thousands(number as i64) }</span>
                }
            </div>
            if !children.is_empty() {
                <div class="spawns">
                    <span class="muted">{ "threads" }</span>
                    for (column, threads) in children {
                        <div style={left(axis, column as f64 + 0.5)}>{ for threads.into_iter().take(6).map(marker) }</div>
                    }
                </div>
            }
        </>
    }
}

pub fn tooltip(point: &Point, call: usize, column: usize, axis: &Axis, thread: &ThreadReport) -> Html {
    let rows: Vec<_> = layers(point).filter(|(.., size)| *size != 0).collect();
    let flipped = column * 2 >= axis.columns();
    html! {
        <div class={classes!("tooltip", flipped.then_some("flipped"))} style={left(axis, column as f64 + 0.5)}>
            <div class="row">
                <strong class="name">{ format!("Call {}", thousands(call as i64 + 1)) }<span class="muted">{ format!(" · turn {}", point.turn()) }</span></strong>
                <strong class="number">{ figure(point.window()) }</strong>
            </div>
            for (class, label, size) in rows.into_iter().rev() {
                <div class="row">{ swatch(class) }<span class="name">{ label }</span><span class="number">{ tokens(size.abs(), thread.headline.basis) }</span></div>
            }
            if let Some(cache) = point.cache() {
                <hr />
                for (part, size) in cache.0.into_iter().enumerate().filter(|&(_, size)| size > 0) {
                    <div class="row">{ swatch(lane::class(part)) }<span class="name">{ lane::PARTS[part] }</span><span class="number">{ tokens(size as i64, point.window().basis.min(Basis::Estimated)) }</span></div>
                }
            }
        </div>
    }
}
