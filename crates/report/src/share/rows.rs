//! One row for each call and for each block.

use ctxscope_core::numbers::word;
use ctxscope_core::{BlockId, Bucket, CallId, Excerpts, Kind, Result, label};

use crate::analysis::Analysis;
use crate::carried::Carried;
use crate::survey::run_id;

const VERSION: &str = "1";
const CALL_COLUMNS: &str = "version,run,thread,call,turn,time,model,inputTokens,basis,cacheReadTokens,cacheWriteTokens,outputTokens,costUsd,cacheCause,lostTokens,lostUsd,bucketBasis";
const BLOCK_COLUMNS: &str =
    "version,run,block,bucket,label,tool,basis,tokens,calls,carriedTokens,firstThread,firstCall";

/// The columns of `calls.csv`, and of `blocks.csv`.
pub fn columns(with_text: bool) -> [Vec<String>; 2] {
    let mut calls: Vec<String> =
        CALL_COLUMNS.split(',').map(str::to_owned).chain(Bucket::ALL.map(word)).collect();
    let mut blocks: Vec<String> = BLOCK_COLUMNS.split(',').map(str::to_owned).collect();
    if with_text {
        calls.push("file".into());
        blocks.push("excerpt".into());
    }
    [calls, blocks]
}

pub struct Rows {
    /// Each with what tells its copies in other runs.
    pub calls: Vec<(Option<u64>, Vec<String>)>,
    pub blocks: Vec<Vec<String>>,
}

/// Text from a log, kept from being taken for a formula or a terminal's command.
pub fn cell_text(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && c != '\n', " ");
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

fn usd(usd: Option<f64>) -> String {
    number(usd.map(|usd| format!("{usd:.8}")))
}

fn number(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

fn text(text: Option<&str>) -> String {
    text.map(cell_text).unwrap_or_default()
}

impl Analysis<'_> {
    /// With `excerpts`, a call's row has the run's `name` too, and a block's its first words.
    pub fn rows(&self, name: &str, mut excerpts: Option<&mut Excerpts>) -> Result<Rows> {
        let run = run_id(&self.transcript, name);
        let row = |cells: Vec<String>, text: Option<&str>| -> Vec<String> {
            [VERSION.into(), run.clone()].into_iter().chain(cells).chain(text.map(cell_text)).collect()
        };
        let mut rows = Rows { calls: Vec::new(), blocks: Vec::new() };
        for (id, call) in self.transcript.calls.iter().enumerate() {
            rows.calls.push((call.key, row(self.call_cells(id), excerpts.is_some().then_some(name))));
        }
        for (id, carried) in self.carried().into_iter().enumerate().filter(|(_, carried)| carried.calls > 0) {
            let excerpt =
                excerpts.as_mut().map(|excerpts| excerpts.line(&self.transcript, id)).transpose()?;
            rows.blocks.push(row(self.block_cells(id, carried), excerpt.as_deref()));
        }
        Ok(rows)
    }

    fn call_cells(&self, id: CallId) -> Vec<String> {
        let (call, window) = (self.call_report(id), self.window(id));
        let broke = call.cache.as_ref().and_then(|cache| cache.broke.as_deref());
        let mut cells = vec![
            cell_text(&call.thread),
            call.number.to_string(),
            call.turn.to_string(),
            call.time.unwrap_or_default(),
            text(call.model.as_deref()),
            window.tokens.to_string(),
            word(window.basis),
            number(call.usage.map(|usage| usage.cache_read_tokens)),
            number(call.usage.map(|usage| usage.cache_write_tokens)),
            number(call.usage.map(|usage| usage.output_tokens)),
            usd(call.cost_usd),
            word(call.cache.as_ref().map(|cache| cache.cause)),
            number(broke.map(|broke| broke.lost_tokens)),
            usd(broke.and_then(|broke| broke.lost_usd)),
            word(call.basis),
        ];
        cells.extend(Bucket::ALL.map(|bucket| call.buckets[bucket].to_string()));
        cells
    }

    fn block_cells(&self, id: BlockId, carried: Carried) -> Vec<String> {
        let (block, first) = (&self.transcript.blocks[id], self.call_ref(carried.first_call));
        let is_of_tool = block.call_id.is_some() || matches!(block.kind, Kind::Tool(_));
        vec![
            id.to_string(),
            word(block.bucket()),
            cell_text(&label(block)),
            text(block.name.as_deref().filter(|_| is_of_tool)),
            word(self.counts.calls[carried.first_call].basis),
            carried.tokens.to_string(),
            carried.calls.to_string(),
            carried.carried_tokens.to_string(),
            cell_text(&first.thread),
            first.number.to_string(),
        ]
    }
}
