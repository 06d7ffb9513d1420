//! One row for each call and for each block, as CSV.

use serde::Serialize;
use serde_json::json;

use crate::report::{Analysis, Excerpts, label};
use crate::{Bucket, Kind, Result};

const VERSION: &str = "1";
const CALL_COLUMNS: &str = "version,run,thread,call,turn,time,model,inputTokens,basis,cacheReadTokens,cacheWriteTokens,outputTokens,costUsd,cacheCause,lostTokens,lostUsd,bucketBasis";
const BLOCK_COLUMNS: &str =
    "version,run,block,bucket,label,tool,basis,tokens,calls,carriedTokens,firstThread,firstCall";

#[derive(Serialize)]
pub struct Rows {
    /// Of the calls, and of the blocks.
    headers: [String; 2],
    /// Each with what tells its copies in other runs.
    calls: Vec<(Option<String>, String)>,
    blocks: String,
}

/// Quoted, and kept from being taken for a formula or a terminal's command.
pub fn csv_text(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && c != '\n', " ");
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}

fn number(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

fn word(word: impl Serialize) -> String {
    json!(word).as_str().unwrap_or_default().to_owned()
}

fn text(text: Option<&str>) -> String {
    text.map(csv_text).unwrap_or_default()
}

impl Analysis {
    /// With `excerpts`, a call's row has the run's `name` too, and a block's its first words.
    pub fn rows(&self, name: &str, mut excerpts: Option<&mut Excerpts>) -> Result<Rows> {
        let (run, with_text) = (self.run_id(name), excerpts.is_some());
        let line = |cells: &[String], last: Option<&str>| {
            [&[VERSION.into(), run.clone()], cells, last.map(csv_text).as_slice()].concat().join(",") + "\r\n"
        };
        let usd = |usd: Option<f64>| number(usd.map(|usd| format!("{usd:.8}")));
        let call = |id: usize| {
            let (call, window) = (self.call_report(id), self.window(id));
            let broke = call.cache.as_ref().and_then(|cache| cache.broke.as_deref());
            let cells = [
                csv_text(&call.thread),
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
            let cells = [&cells[..], &Bucket::ALL.map(|bucket| call.buckets[bucket].to_string())].concat();
            (
                self.transcript.calls[id].key.map(|key| format!("{key:x}")),
                line(&cells, with_text.then_some(name)),
            )
        };
        let mut blocks = String::new();
        for (id, carried) in self.carried().into_iter().enumerate().filter(|(_, carried)| carried.calls > 0) {
            let (block, first) = (&self.transcript.blocks[id], self.call_ref(carried.first_call));
            let tool = block
                .name
                .as_deref()
                .filter(|_| block.call_id.is_some() || matches!(block.kind, Kind::Tool(_)));
            let cells = [
                id.to_string(),
                word(block.bucket()),
                csv_text(&label(block)),
                text(tool),
                word(self.counts.calls[carried.first_call].basis),
                carried.tokens.to_string(),
                carried.calls.to_string(),
                carried.carried_tokens.to_string(),
                csv_text(&first.thread),
                first.number.to_string(),
            ];
            blocks += &line(
                &cells,
                excerpts.as_mut().map(|excerpts| excerpts.line(&self.transcript, id)).transpose()?.as_deref(),
            );
        }
        let (file, excerpt) = if with_text { (",file", ",excerpt") } else { ("", "") };
        let headers = [
            format!("{CALL_COLUMNS},{}{file}\r\n", Bucket::ALL.map(word).join(",")),
            format!("{BLOCK_COLUMNS}{excerpt}\r\n"),
        ];
        Ok(Rows { headers, calls: (0..self.transcript.calls.len()).map(call).collect(), blocks })
    }
}
