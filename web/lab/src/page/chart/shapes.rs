//! What every chart is drawn with.

use yew::prelude::*;

pub const WIDTH: f64 = 900.0;
pub const TOP: f64 = 44.0;
/// The page's colours, with those of its light theme for the exported file.
pub const TEXT: &str = "fill:var(--text,#171b22)";
pub const MUTED: &str = "fill:var(--muted,#5a6472)";
pub const RULE: &str = "stroke:var(--line,#dde1e8)";

/// What is drawn under the title, and how far down it reaches.
pub struct Drawing {
    pub body: Html,
    pub bottom: f64,
    /// A mark's colour, or None for a published point, and what it stands for.
    pub legend: Vec<(Option<&'static str>, String)>,
}

pub fn text((x, y): (f64, f64), anchor: &'static str, style: &'static str, words: &str) -> Html {
    html! { <text x={format!("{x:.1}")} y={format!("{y:.1}")} text-anchor={anchor} {style}>{ words }</text> }
}

pub fn path(d: String, style: String) -> Html {
    html! { <path {d} {style} fill="none" /> }
}

pub fn dot((x, y): (f64, f64), colour: &'static str) -> Html {
    html! { <circle cx={format!("{x:.1}")} cy={format!("{y:.1}")} r="5" fill={colour} stroke="transparent" stroke-width="14" /> }
}

pub fn diamond((x, y): (f64, f64)) -> Html {
    path(format!("M{x:.1} {y:.1}m0 -6l6 6l-6 6l-6 -6z"), "stroke:var(--text,#171b22);stroke-width:1.5".into())
}
