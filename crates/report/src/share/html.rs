//! A report as one page, which loads nothing and runs nothing.

use ctxscope_core::numbers::{about_dollars, dollars, percent, thousands, tokens};
use ctxscope_core::{Basis, Excerpts, Result};

use crate::analysis::Analysis;
use crate::run::{REPORT_VERSION, Report};
use crate::share::markup::escaped;
use crate::tools::ToolStatus;

const ROWS: usize = 20;
const STYLE: &str = "body{font:14px/1.5 system-ui,sans-serif;color:#171b22;background:#fff;max-width:1000px;margin:24px auto;padding:0 16px}\
    h1{font-size:22px;margin:0}h2{font-size:16px;margin:28px 0 6px}p,dt,thead{color:#5a6472}svg{margin-top:20px}\
    dl{display:flex;flex-wrap:wrap;gap:8px 40px}dd{margin:0;font-size:22px;font-weight:600}li{margin:6px 0}\
    table{width:100%;border-collapse:collapse}td{padding:4px 0 4px 16px;border-bottom:1px solid #dde1e8;text-align:right;white-space:nowrap}\
    td:first-child{width:100%;padding-left:0;text-align:left;white-space:normal;overflow-wrap:anywhere}";

fn tagged(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escaped(text))
}

fn table<const N: usize>(title: &str, columns: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let row = |cells: [String; N]| format!("<tr>{}</tr>", cells.map(|cell| tagged("td", &cell)).concat());
    let rows: String = rows.take(ROWS).map(row).collect();
    if rows.is_empty() {
        rows
    } else {
        format!(
            "{}<table><thead>{}</thead>{rows}</table>",
            tagged("h2", title),
            row(columns.map(String::from))
        )
    }
}

fn headline(report: &Report) -> String {
    let run = &report.headline;
    let figures = [
        ("Calls", Some(thousands(run.totals.calls as i64))),
        ("Input tokens", Some(tokens(run.input.tokens, run.input.basis))),
        ("Read from cache", run.cache_share.map(percent)),
        ("Peak window", Some(tokens(run.peak_window.tokens, run.peak_window.basis))),
        ("Cost at list prices", run.totals.cost_usd.map(|usd| dollars(usd, run.cost_is_lower_bound))),
    ];
    let tile = |(name, figure): (&str, Option<String>)| {
        Some(format!("<div>{}{}</div>", tagged("dt", name), tagged("dd", &figure?)))
    };
    format!("<dl>{}</dl>", figures.into_iter().filter_map(tile).collect::<String>())
}

impl Analysis<'_> {
    /// With `excerpts`, it has the file's name, the first words of its costliest blocks, and where each break was.
    pub fn html(&self, excerpts: Option<&mut Excerpts>) -> Result<String> {
        let with_text = excerpts.is_some();
        let report = self.report_without_calls(None, excerpts)?;
        let size = |count: i64| tokens(count, report.headline.basis);
        let about = |usd: Option<f64>| usd.map(about_dollars).unwrap_or_default();
        let title = if with_text { &self.transcript.files[0].name } else { "An agent's run" };
        let models = report.threads.first().map(|main| main.models.clone()).unwrap_or_default();
        let findings: String = report
            .findings
            .iter()
            .map(|finding| {
                format!(
                    "<li>{}<br>{} {}</li>",
                    tagged("strong", if finding.worth.is_empty() { "Recall" } else { &finding.worth }),
                    escaped(&finding.reason),
                    escaped(&finding.fix)
                )
            })
            .collect();
        let breaks = report.cache.iter().flat_map(|cache| &cache.groups).map(|group| {
            let (first, reason) = (&group.breaks[0], if with_text { &*group.breaks[0].reason } else { "" });
            [
                format!("{} ({}). {reason}", first.title, first.evidence.label()),
                group.count.to_string(),
                tokens(group.lost_tokens, Basis::Estimated),
                about(group.lost_usd),
            ]
        });
        let items = report.items.iter().map(|item| {
            let name = [Some(&*item.label), item.excerpt.as_deref()]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(": ");
            [
                name,
                size(item.tokens),
                thousands(item.calls as i64),
                size(item.carried_tokens),
                percent(item.share),
            ]
        });
        let tools = report.tools.tools.iter().map(|tool| {
            let name = if tool.status == ToolStatus::NeverUsed {
                format!("{} (never used)", tool.name)
            } else {
                tool.name.clone()
            };
            [
                name,
                thousands(tool.cost.uses as i64),
                tool.cost.definition_tokens.map(size).unwrap_or_default(),
                size(tool.cost.carried_tokens),
            ]
        });
        let threads = report.threads.iter().filter(|_| report.threads.len() > 1).map(|thread| {
            let (run, cost) = (&thread.headline, thread.headline.totals.cost_usd);
            [
                thread.id.clone(),
                thousands(run.totals.calls as i64),
                tokens(run.input.tokens, run.input.basis),
                cost.map(|usd| dollars(usd, run.cost_is_lower_bound)).unwrap_or_default(),
            ]
        });
        let skipped = (!report.skipped.is_empty())
            .then(|| format!("Lines of the log that could not be read: {}.", report.skipped.len()));
        let notes = report
            .notes
            .iter()
            .cloned()
            .chain(skipped)
            .chain(["~ marks an estimate and ≥ a lower bound. Made with ctxscope.".into()]);
        let body = [
            tagged("h1", title),
            tagged("p", &[vec![report.format.clone()], models].concat().join(" · ")),
            headline(&report),
            if findings.is_empty() {
                findings
            } else {
                format!("<h2>What to change</h2><ol>{findings}</ol>")
            },
            self.chart(0),
            table("Cache breaks", ["Cause", "Calls", "Tokens lost", "Cost"], breaks),
            table("Costliest items", ["Block", "Size", "Calls", "Input", "Share"], items),
            table("Tools", ["Tool", "Uses", "Definition", "Input"], tools),
            table("Threads", ["Thread", "Calls", "Input", "Cost"], threads),
            notes.map(|note| tagged("p", &note)).collect(),
        ];
        Ok(format!(
            r#"<!doctype html><html lang="en"><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"><meta name="viewport" content="width=device-width"><meta name="generator" content="ctxscope report {REPORT_VERSION}">{}<style>{STYLE}</style>{}</html>"#,
            tagged("title", title),
            body.join("\n"),
        ))
    }
}

/// Whether a file that starts like this is one that [`Analysis::html`] wrote.
pub fn is_shared_html(start: &str) -> bool {
    start.starts_with("<!doctype html>")
        && start.contains(r#"<meta name="generator" content="ctxscope report "#)
}
