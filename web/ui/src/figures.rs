//! How figures are written.

use ctxscope_core::report::{CallRef, Figure, Headline, LimitSource, ThreadReport, thousands};
use ctxscope_core::{Basis, Bucket, ThreadKind};
use yew::prelude::*;

pub fn tokens(number: i64, basis: Basis) -> String {
    format!("{}{}{}", if number < 0 { "−" } else { "" }, basis.mark(), thousands(number.abs()))
}

pub fn figure(figure: Figure) -> String {
    tokens(figure.tokens, figure.basis)
}

/// With its sign; empty if nothing changed.
pub fn change(number: Option<i64>, basis: Basis) -> String {
    match number.unwrap_or(0) {
        0 => String::new(),
        number => {
            format!("{}{}", if number > 0 { "+" } else { "" }, tokens(number, basis.min(Basis::Estimated)))
        }
    }
}

/// `200k`, `1.5M`.
pub fn brief(number: i64) -> String {
    match number {
        1_000_000.. => format!("{}M", (number as f64 / 1e4).round() / 100.0),
        1_000.. => format!("{}k", (number as f64 / 100.0).round() / 10.0),
        _ => number.to_string(),
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share.abs() < 0.095), share * 100.0)
        .replace("-0.0", "0.0")
        .replace('-', "−")
}

pub fn dollars(cost: f64, is_lower_bound: bool) -> String {
    let bound = if is_lower_bound { "≥ " } else { "" };
    match cost {
        1000.0.. => format!("{bound}${}", thousands(cost.round() as i64)),
        _ => format!("{bound}${cost:.*}", if cost < 0.1 { 4 } else { 2 }),
    }
}

pub fn cost(headline: &Headline) -> Option<String> {
    headline.totals.cost_usd.map(|cost| dollars(cost, headline.cost_is_lower_bound))
}

pub fn limit_source(source: LimitSource) -> &'static str {
    match source {
        LimitSource::Set => "as set",
        LimitSource::Logged => "from the log",
        LimitSource::Inferred => "inferred",
        LimitSource::Assumed => "assumed",
    }
}

pub fn plural(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number as i64), if number == 1 { "" } else { "s" })
}

pub fn call_name(call: &CallRef) -> String {
    let thread = if call.thread == "main" { String::new() } else { format!(" of {}", call.thread) };
    format!("Call {}{thread}", thousands(call.number as i64))
}

pub fn thread_name(thread: &ThreadReport) -> String {
    match (thread.kind, &thread.role) {
        (ThreadKind::Main, _) => "Main thread".into(),
        (ThreadKind::Branch, _) => format!("Rewound {}", thread.id),
        (ThreadKind::Subagent, role) => {
            let id: String = thread.id.trim_start_matches("agent-").chars().take(13).collect();
            format!("{} {id}", role.as_deref().unwrap_or("Sub-agent"))
        }
    }
}

/// The class that gives an element its bucket's colour.
pub fn colour(bucket: Bucket) -> String {
    format!("bucket-{}", bucket as usize)
}

pub fn swatch(class: String) -> Html {
    html! { <span class={classes!("swatch", class)} /> }
}

/// A horizontal bar; `share` is from 0 to 1.
pub fn meter(bucket: Bucket, share: f64) -> Html {
    let width = format!("width:{:.2}%", share.clamp(0.0, 1.0) * 100.0);
    html! { <span class="meter"><span class={colour(bucket)} style={width} /></span> }
}
