//! How figures are written.

use ctxscope_core::numbers::thousands;
pub use ctxscope_core::numbers::{brief, dollars, percent, plural, tokens};
use ctxscope_core::{Basis, Bucket, CallRef, Figure, ThreadKind};
use ctxscope_report::{Headline, LimitSource, ThreadReport};
use yew::prelude::*;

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

pub fn call_name(call: &CallRef) -> String {
    let thread = if call.thread == "main" { String::new() } else { format!(" of {}", call.thread) };
    format!("Call {}{thread}", thousands(call.number as i64))
}

pub fn thread_name(thread: &ThreadReport) -> String {
    match (thread.kind, &thread.role) {
        (ThreadKind::Main, _) => "Main thread".into(),
        (ThreadKind::Conversation, _) => {
            format!("{}{}", thread.id[..1].to_uppercase(), thread.id[1..].replace('-', " "))
        }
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
