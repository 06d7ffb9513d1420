//! Each policy as a numbered dot: what it costs, against what it keeps.

use ctxscope_budget::replay::{PolicyReplay, Replay};
use ctxscope_core::numbers::tick_step;
use ctxscope_ui::figures::{brief, percent};
use yew::prelude::*;

use super::labels::{cost, dot};

/// Round ticks around some values. Policies lie close together, so an axis need not start at zero.
struct Scale {
    low: i64,
    high: i64,
    step: i64,
}

impl Scale {
    fn around(values: impl Iterator<Item = i64> + Clone, least_span: i64) -> Self {
        let most = values.clone().max().unwrap_or(0);
        let least = values.min().unwrap_or(0).min(most - least_span).max(0);
        let step = tick_step(most - least, 5);
        Self {
            low: (least - 1).max(0) / step * step,
            high: ((most + step - 1) / step * step).max(step),
            step,
        }
    }

    fn place(&self, value: i64) -> f64 {
        (value - self.low) as f64 / (self.high - self.low) as f64 * 100.0
    }

    fn ticks(&self) -> impl Iterator<Item = i64> {
        (self.low..=self.high).step_by(self.step as usize)
    }
}

pub fn cost_against_facts(replay: &Replay, chosen: usize, choose: &Callback<usize>) -> Html {
    let is_priced = replay.policies.iter().all(|row| row.cost_usd.is_some());
    // In millionths of a dollar, or else in tokens; and in thousandths.
    let price = |row: &PolicyReplay| {
        row.cost_usd.filter(|_| is_priced).map_or(row.input_tokens as i64, |usd| (usd * 1e6) as i64)
    };
    let kept = |row: &PolicyReplay| row.fact_shares.all.map(|share| (share * 1e3) as i64);
    let rows = || replay.policies.iter();
    let prices = Scale::around(rows().map(price), rows().map(price).max().unwrap_or(0) / 5);
    let shares = Scale::around(rows().filter_map(kept), 200);
    let point = |(index, row): (usize, &PolicyReplay)| {
        let label =
            format!("{}: {}, {} of facts kept", row.name, cost(row.cost_usd), percent(row.fact_shares.all?));
        let style = format!("left:{:.1}%;bottom:{:.1}%", shares.place(kept(row)?), prices.place(price(row)));
        Some(
            html! { <button class={dot(row, index == chosen)} {style} title={label.clone()} aria-label={format!("{}: {label}", index + 1)} onclick={choose.reform(move |_| index)}>{ index + 1 }</button> },
        )
    };
    let has_facts = rows().any(|row| kept(row).is_some());
    html! {
        <section class="card scatter">
            <h2>{ if is_priced { "Cost against facts kept" } else { "Input against facts kept" } }</h2>
            <p class="muted">{ if has_facts { "Lower right is better. Hollow ones go over budget." } else { "No call holds any of these facts." } }</p>
            if has_facts {
                <div class="frame">
                    <div class="plot">
                        for value in prices.ticks() {
                            <div class="grid-line" style={format!("bottom:{:.2}%", prices.place(value))}>
                                <span>{ if is_priced { format!("${}", value as f64 / 1e6) } else { brief(value) } }</span>
                            </div>
                        }
                        { for rows().enumerate().filter_map(point) }
                    </div>
                    <div class="ruler" aria-hidden="true">
                        for share in shares.ticks() {
                            <span style={format!("left:{:.1}%", shares.place(share))}>{ format!("{}%", share / 10) }</span>
                        }
                    </div>
                </div>
            }
        </section>
    }
}
