//! The selected call: its buckets, down to tool, block and text.

use ctxscope_core::numbers::thousands;
use ctxscope_core::{Basis, Bucket};
use ctxscope_report::{BlockGroup, BlockRow, BucketDetail, CallDetail};
use ctxscope_ui::Shared;
use ctxscope_ui::figures::{change, colour, dollars, figure, meter, percent, plural, swatch, tokens};
use yew::prelude::*;

use crate::reader::read;
use crate::state::{Action, Dispatch, on};

const NEW_BLOCKS_SHOWN: usize = 6;
const FIRST_ROWS: usize = 12;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub detail: Shared<CallDetail>,
    /// In its thread.
    pub calls: usize,
    pub dispatch: Dispatch,
}

#[component]
pub fn CallPanel(Props { detail, calls, dispatch }: &Props) -> Html {
    let call = &detail.call;
    let step = |to: usize| on(dispatch, move || Action::SelectCall(to - 1));
    let time = call.time.as_deref().map(|time| {
        time.split('.').next().unwrap_or(time).trim_end_matches('Z').replace('T', " ")
            + if time.ends_with('Z') { " UTC" } else { "" }
    });
    let facts: Vec<String> =
        [Some(format!("turn {}", call.turn)), call.model.clone(), time].into_iter().flatten().collect();
    let mut summary = vec![match detail.window.basis {
        Basis::Billed => " input tokens billed".to_owned(),
        Basis::Exact => " input tokens, counted exactly".to_owned(),
        _ => " input tokens, estimated".to_owned(),
    }];
    summary.extend(
        call.error
            .filter(|_| detail.window.basis != Basis::Billed)
            .map(|error| format!("within {} on 9 of 10 tested requests", percent(error.p90))),
    );
    summary.extend(
        call.cache
            .as_ref()
            .map(|cache| format!("{} from cache", tokens(cache.read_tokens as i64, cache.basis))),
    );
    summary.extend(call.cost_usd.map(|cost| dollars(cost, detail.cost_is_lower_bound)));
    html! {
        <section class="card call" aria-label="Selected call">
            <div class="bar-row">
                <h2>{ format!("Call {}", thousands(call.number as i64)) }</h2>
                <span class="muted spacer">{ facts.join(" · ") }</span>
                <button aria-label="Previous call" disabled={call.number <= 1} onclick={step(call.number.max(2) - 1)}>{ "←" }</button>
                <button aria-label="Next call" disabled={call.number >= *calls} onclick={step(call.number + 1)}>{ "→" }</button>
            </div>
            <p class="summary"><strong>{ figure(detail.window) }</strong>{ summary.join(" · ") }</p>
            { crate::breaks::call_panel(detail, *calls, dispatch) }
            for thread in detail.started.iter().cloned() {
                <button class="link" onclick={on(dispatch, { let thread = thread.clone(); move || Action::SelectThread(thread.clone()) })}>
                    { format!("Started {thread} →") }
                </button>
            }
            <div class="buckets">
                for bucket in &detail.buckets {
                    { bucket_details(bucket, detail) }
                }
            </div>
            if detail.growth.is_some() {
                { changes(detail) }
            }
        </section>
    }
}

fn bucket_details(bucket: &BucketDetail, detail: &Shared<CallDetail>) -> Html {
    let basis = detail.call.basis;
    let fact = |name: &str, size| html! { <div class="row fact"><span class="name">{ name }</span><span class="number">{ tokens(size, basis) }</span></div> };
    html! {
        <details key={bucket.bucket.label()}>
            <summary class="row">
                { swatch(colour(bucket.bucket)) }
                <span class="name">{ bucket.bucket.label() }</span>
                { meter(bucket.bucket, bucket.share) }
                <span class="growth muted" title="Change since the call before">{ change(bucket.growth, basis) }</span>
                <span class="share muted">{ percent(bucket.share) }</span>
                <span class="number">{ tokens(bucket.tokens, basis) }</span>
            </summary>
            <div class="inside">
                { for bucket.groups.iter().map(|group| html! { <Group key={&*group.label} group={group.clone()} {basis} /> }) }
                if bucket.scaffolding != 0 {
                    { fact("Fixed wording and framing", bucket.scaffolding) }
                }
                if bucket.bucket == Bucket::NotInLog {
                    if let Some(gap) = &detail.not_in_log {
                        { fact("Fixed, since the thread began", gap.fixed) }
                        { fact("Unexplained since then", gap.growth) }
                        <p class="muted">{ &gap.advice }</p>
                    } else {
                        <p class="muted">{ "The difference between the bill and our count of the request." }</p>
                    }
                }
            </div>
        </details>
    }
}

#[derive(PartialEq, Properties)]
struct GroupProps {
    group: BlockGroup,
    basis: Basis,
}

#[component]
fn Group(GroupProps { group, basis }: &GroupProps) -> Html {
    let shown = use_state(|| FIRST_ROWS);
    if let [only] = &group.blocks[..] {
        return block_row(only, Some(html! { <span class="label">{ &group.label }</span> }), *basis);
    }
    let hidden = group.blocks.len().saturating_sub(*shown);
    html! {
        <details>
            <summary class="row">
                <span class="name">{ &group.label }<span class="muted">{ format!(" ×{}", thousands(group.block_count as i64)) }</span></span>
                if group.new_tokens > 0 {
                    <span class="tag new">{ format!("{} new", tokens(group.new_tokens, *basis)) }</span>
                }
                <span class="number">{ tokens(group.tokens, *basis) }</span>
            </summary>
            <div class="inside">
                { for group.blocks.iter().take(*shown).map(|row| block_row(row, None, *basis)) }
                if hidden > 0 {
                    <button class="link" onclick={move |_| shown.set(usize::MAX)}>{ format!("Show {hidden} more") }</button>
                } else if group.block_count > group.blocks.len() {
                    <p class="muted">{ format!("And {}. Search finds any of them.", plural(group.block_count - group.blocks.len(), "smaller block")) }</p>
                }
            </div>
        </details>
    }
}

fn block_row(row: &BlockRow, label: Option<Html>, basis: Basis) -> Html {
    html! {
        <button class="row block" onclick={read(row.block)}>
            { label }
            <span class="name excerpt">{ row.excerpt.as_deref().unwrap_or_default() }</span>
            if row.is_new {
                <span class="tag new">{ "new" }</span>
            }
            <span class="number">{ tokens(row.tokens, basis) }</span>
        </button>
    }
}

fn changes(detail: &CallDetail) -> Html {
    let basis = detail.call.basis;
    let groups = detail
        .buckets
        .iter()
        .flat_map(|bucket| bucket.groups.iter().map(move |group| (bucket.bucket, group)));
    let mut new: Vec<_> = groups
        .flat_map(|(bucket, group)| {
            group.blocks.iter().filter(|row| row.is_new).map(move |row| (bucket, group, row))
        })
        .collect();
    new.sort_by_key(|(.., row)| -row.tokens);
    let hidden = new.len().saturating_sub(NEW_BLOCKS_SHOWN);
    new.truncate(NEW_BLOCKS_SHOWN);
    new.sort_by_key(|(.., row)| row.position);
    html! {
        <div class="changes">
            <h3>{ if detail.compaction.is_some() { "What came out of the compaction, and was added since " } else { "New since the call before " } }<span class="muted">{ change(detail.growth.filter(|_| detail.compaction.is_none()), detail.window.basis) }</span></h3>
            for (bucket, group, row) in new {
                { block_row(&BlockRow { is_new: false, ..row.clone() }, Some(html! { <>{ swatch(colour(bucket)) }<span class="label">{ &group.label }</span></> }), basis) }
            }
            if hidden > 0 {
                <p class="muted">{ format!("And {}, marked in the buckets above.", plural(hidden, "smaller block")) }</p>
            }
            if detail.removed_blocks > 0 {
                <h3>{ if detail.compaction.is_some() { "What went into the compaction " } else { "Gone since the call before " } }<span class="muted">{ tokens(detail.removed_tokens, basis) }</span></h3>
                <div>{ for detail.removed.iter().map(|group| html! { <Group key={&*group.label} group={group.clone()} {basis} /> }) }</div>
            }
        </div>
    }
}
