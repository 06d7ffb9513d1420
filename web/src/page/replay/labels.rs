//! How a policy is shown in both the table and the scatter plot.

use ctxscope_budget::replay::PolicyReplay;
use ctxscope_ui::figures::dollars;
use yew::prelude::*;

pub fn dot(row: &PolicyReplay, is_chosen: bool) -> Classes {
    classes!("dot", is_chosen.then_some("chosen"), (row.over_budget_calls > 0).then_some("hollow"))
}

pub fn cost(usd: Option<f64>) -> String {
    usd.map_or("–".into(), |usd| format!("~{}", dollars(usd, false)))
}
