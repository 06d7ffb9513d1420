//! The field for a context window of the user's own.

use ctxscope_core::numbers::{parse_tokens, thousands};
use ctxscope_report::{Limit, LimitSource};
use ctxscope_web::protocol::Question;
use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::engine;

#[derive(PartialEq, Properties)]
pub struct LimitProps {
    pub limit: Option<Limit>,
}

/// Rendered only when the limit changes, so nothing disturbs typing.
#[component]
pub fn LimitField(LimitProps { limit }: &LimitProps) -> Html {
    let onchange = |event: Event| {
        let field: HtmlInputElement = event.target_unchecked_into();
        let tokens = parse_tokens(&field.value()).filter(|&tokens| tokens > 0);
        let is_valid = tokens.is_some() || field.value().trim().is_empty();
        field.set_custom_validity(if is_valid { "" } else { "Enter a number of tokens, such as 200k." });
        if field.report_validity() {
            engine::ask(Question::Limit { tokens });
        }
    };
    let written = |limit: Limit| thousands(limit.tokens as i64);
    let value = limit.filter(|limit| limit.source == LimitSource::Set).map(written).unwrap_or_default();
    html! { <label>{ "Limit" }<input size="9" {value} {onchange} placeholder={limit.map_or("unknown".into(), written)} /></label> }
}
