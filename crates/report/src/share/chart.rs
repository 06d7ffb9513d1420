//! A thread's stacks, as an SVG that stands on its own.

use std::fmt::Write;

use ctxscope_core::numbers::{brief, thousands, tick_step};
use ctxscope_core::{Basis, Bucket, CallId, ThreadId};

use crate::analysis::Analysis;

/// The page's light ones, in the order of [`Bucket::ALL`].
const COLOURS: [&str; Bucket::ALL.len()] =
    ["#aab2bf", "#41358f", "#56b4e9", "#d55e00", "#009e73", "#0072b2", "#dc92ba", "#f0e442", "#eda320"];
const MOST_COLUMNS: usize = 400;
const LEFT: f64 = 56.0;
const WIDTH: f64 = 924.0;
const BOTTOM: f64 = 320.0;
const HEIGHT: f64 = 276.0;

impl Analysis<'_> {
    pub fn chart(&self, thread: ThreadId) -> String {
        let calls = self.transcript.threads.get(thread).map_or(&[][..], |thread| &thread.calls);
        let step = calls.len().div_ceil(MOST_COLUMNS).max(1);
        let columns: Vec<CallId> = calls
            .chunks(step)
            .filter_map(|calls| calls.iter().copied().max_by_key(|&call| self.window(call).tokens))
            .collect();
        let stack = |call: CallId| Bucket::ALL.map(|bucket| self.buckets(call)[bucket].max(0));
        let top = columns.iter().map(|&call| stack(call).iter().sum()).fold(10, i64::max) * 21 / 20;
        let (width, y) =
            (WIDTH / columns.len().max(1) as f64, |tokens: i64| BOTTOM - HEIGHT * tokens as f64 / top as f64);
        let x = |call: usize| LEFT + width * call as f64 / step as f64;
        let is_exact = calls.iter().all(|&call| self.counts.calls[call].basis == Basis::Exact);
        let mut svg = format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 384" role="img" font-family="system-ui, sans-serif" font-size="12" fill="#5a6472"><title>Tokens in the window</title><rect width="1000" height="384" fill="#fff"/><text x="12" y="24"><tspan font-size="15" font-weight="600" fill="#171b22">Tokens in the window</tspan><tspan dx="10">by call{}</tspan></text>"##,
            if is_exact { "" } else { "; the parts are estimates" },
        );
        for tick in (0..=top).step_by(tick_step(top, 5) as usize) {
            let _ = write!(
                svg,
                r##"<path d="M{LEFT} {0:.1}h{WIDTH}" stroke="#dde1e8"/><text x="48" y="{0:.1}" dy="4" text-anchor="end">{1}</text>"##,
                y(tick),
                brief(tick)
            );
        }
        let (mut bottoms, mut legend) = (vec![0; columns.len()], LEFT);
        let gap = if width > 5.0 { width * 0.08 } else { 0.0 };
        for (bucket, colour) in Bucket::ALL.into_iter().zip(COLOURS) {
            let mut path = String::new();
            for (column, (&call, bottom)) in columns.iter().zip(&mut bottoms).enumerate() {
                let size = stack(call)[bucket as usize];
                if size > 0 {
                    let _ = write!(
                        path,
                        "M{:.2} {:.1}V{:.1}h{:.2}V{1:.1}z",
                        x(column * step) + gap,
                        y(*bottom),
                        y(*bottom + size),
                        width - 2.0 * gap
                    );
                }
                *bottom += size;
            }
            if !path.is_empty() {
                let _ = write!(
                    svg,
                    r#"<path d="{path}M{legend} 357h10v10h-10z" fill="{colour}"/><text x="{}" y="366">{}</text>"#,
                    legend + 15.0,
                    bucket.label()
                );
                legend += 30.0 + 6.6 * bucket.label().len() as f64;
            }
        }
        let every = tick_step(calls.len().max(8) as i64, 8) as usize;
        for (index, &call) in calls.iter().enumerate() {
            if index == 0 || (index + 1) % every == 0 {
                let _ = write!(
                    svg,
                    r#"<text x="{:.1}" y="338" text-anchor="middle">{}</text>"#,
                    (x(index) + x(index + 1)) / 2.0,
                    thousands(index as i64 + 1)
                );
            }
            if self.compacted_before(call).is_some() {
                let _ = write!(
                    svg,
                    r##"<path d="M{:.1} {BOTTOM}v-{HEIGHT}" stroke="#5a6472" stroke-dasharray="2 3"><title>Compaction</title></path>"##,
                    x(index)
                );
            }
        }
        svg + "</svg>"
    }
}

/// Whether a file that starts like this is one that [`Analysis::chart`] wrote.
pub fn is_shared_chart(start: &str) -> bool {
    start.starts_with("<svg ") && start.contains("<title>Tokens in the window</title>")
}
