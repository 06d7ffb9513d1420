//! The whole run, by item, by tool and by thread.

use ctxscope_core::numbers::thousands;
use ctxscope_core::{Basis, ThreadKind};
use ctxscope_report::{Overview, Report, Search, ToolCost, ToolStatus};
use ctxscope_ui::Shared;
use ctxscope_ui::figures::{colour, cost, figure, percent, swatch, thread_name, tokens};
use yew::prelude::*;

use crate::reader::read;
use crate::state::{Action, Dispatch, on};
use crate::table::{link_to, table};

#[derive(PartialEq, Properties)]
pub struct Props {
    pub overview: Shared<Overview>,
    pub search: Option<(String, Shared<Search>)>,
    pub dispatch: Dispatch,
}

#[component]
pub fn Tabs(Props { overview, search, dispatch }: &Props) -> Html {
    let report = &overview.report;
    // A file of many conversations opens on their list, and a run that lost money to the cache on why.
    let has_many = report.threads.iter().any(|thread| thread.kind == ThreadKind::Conversation);
    let tab = use_state(|| {
        if has_many {
            4
        } else {
            usize::from(report.cache.as_ref().is_some_and(|cache| cache.avoidable_breaks > 0))
        }
    });
    let names =
        ["Costliest items", "Cache", "Tools", "Search", if has_many { "Conversations" } else { "Threads" }];
    html! {
        <section class="card tables" aria-label="The whole run">
            <div class="switch">
                for (index, name) in names.into_iter().enumerate().take(if report.threads.len() > 1 { 5 } else { 4 }) {
                    <button aria-pressed={(*tab == index).to_string()} onclick={{ let tab = tab.clone(); move |_| tab.set(index) }}>{ name }</button>
                }
            </div>
            <div class="scroll" tabindex="0">
                { match *tab {
                    0 => items(report, dispatch),
                    1 => crate::breaks::run_panel(report, dispatch),
                    2 => tools(report),
                    3 => crate::search::panel(overview, search.as_ref(), dispatch),
                    _ => threads(report, dispatch),
                } }
            </div>
        </section>
    }
}

fn items(report: &Report, dispatch: &Dispatch) -> Html {
    let basis = report.headline.basis;
    let rows = report.items.iter().map(|item| html! {
        <tr>
            <th scope="row">
                <button class="item" onclick={read(item.block)}>
                    <span>{ swatch(colour(item.bucket)) }{ &item.label }</span>
                    <span class="excerpt">{ item.excerpt.as_deref().unwrap_or_default() }</span>
                </button>
            </th>
            <td>
                { link_to(&item.first_call, dispatch) }
                { report.threads[1..].iter().find(|thread| thread.id == item.first_call.thread).map(|thread| html! { <span class="muted below">{ match thread.kind { ThreadKind::Branch => "rewound", ThreadKind::Conversation => &thread.id, _ => "sub-agent" } }</span> }) }
            </td>
            <td>{ tokens(item.tokens, basis) }<span class="muted below">{ format!("× {}", thousands(item.calls as i64)) }</span></td>
            <td><strong>{ tokens(item.carried_tokens, basis) }</strong><span class="muted below">{ percent(item.share) }</span></td>
        </tr>
    });
    let caption = "A block is paid for again by every call that carries it.";
    table("items", caption, &["Block", "Since", "Size × calls", "Input"], rows.collect())
}

fn tool_row(name: &str, remark: Option<String>, cost: &ToolCost, basis: Basis) -> Html {
    html! {
        <tr>
            <th scope="row" title={name.to_owned()}>{ name }{ remark.map(|remark| html! { <span class="tag warning">{ remark }</span> }) }</th>
            <td>{ thousands(cost.uses as i64) }</td>
            <td>{ cost.definition_tokens.map_or("–".into(), |size| tokens(size, basis)) }</td>
            <td>{ tokens(cost.traffic_tokens, basis) }</td>
            <td><strong>{ tokens(cost.carried_tokens, basis) }</strong></td>
        </tr>
    }
}

fn tools(report: &Report) -> Html {
    let (tools, basis) = (&report.tools, report.headline.basis);
    if tools.tools.is_empty() {
        return html! { <p class="muted">{ "The log shows no tool." }</p> };
    }
    let columns = |first| [first, "Uses", "Definition", "Calls and results", "Input"];
    let servers = tools.servers.iter().map(|server| {
        let unused =
            (server.never_used > 0).then(|| format!("{} of {} never used", server.never_used, server.tools));
        tool_row(&server.name, unused, &server.cost, basis)
    });
    let rows = html! {
        <>
            if tools.scaffolding_tokens != 0 {
                <tr>
                    <th scope="row">{ "Fixed scaffolding" }</th><td />
                    <td>{ tokens(tools.scaffolding_tokens, basis) }</td><td />
                    <td><strong>{ tokens(tools.scaffolding_carried_tokens, basis) }</strong></td>
                </tr>
            }
            for tool in &tools.tools {
                { tool_row(&tool.name, match tool.status {
                    ToolStatus::Used => None,
                    ToolStatus::NeverUsed => Some("never used".into()),
                    ToolStatus::Missing => Some("does not exist".into()),
                }, &tool.cost, basis) }
            }
        </>
    };
    let caption = match tools.definitions_logged {
        true => {
            "A definition is added to every call. Input is all of a tool’s tokens × the calls that carried them."
        }
        false => {
            "This log has no tool definitions, so their size and unused tools cannot be seen. They are part of “Not in log”."
        }
    };
    html! {
        <>
            { table("tools", caption, &columns("Tool"), rows) }
            if !tools.servers.is_empty() {
                { table("tools", "The same, summed for each MCP server.", &columns("MCP server"), servers.collect()) }
            }
        </>
    }
}

fn threads(report: &Report, dispatch: &Dispatch) -> Html {
    let rows = report.threads.iter().map(|thread| {
        let id = thread.id.clone();
        html! {
            <tr>
                <th scope="row"><button class="link" onclick={on(dispatch, move || Action::SelectThread(id.clone()))}>{ thread_name(thread) }</button></th>
                <td>{ thread.started_by.as_ref().map(|call| link_to(call, dispatch)) }</td>
                <td>{ thousands(thread.headline.totals.calls as i64) }</td>
                <td><strong>{ figure(thread.headline.input) }</strong></td>
                <td>{ cost(&thread.headline).unwrap_or("–".into()) }</td>
            </tr>
        }
    });
    table(
        "threads",
        "Each thread has a window of its own.",
        &["Thread", "From", "Calls", "Input", "Cost"],
        rows.collect(),
    )
}
