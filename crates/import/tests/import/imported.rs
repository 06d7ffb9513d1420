//! A log that has been read, and plain views of it.

use std::fmt::Write;
use std::sync::Arc;

use ctxscope_core::source::InMemory;
use ctxscope_core::{BlockId, BlockText, Call, Excerpts, Result, Transcript, Usage};

const SHOWN_CHARS: usize = 48;

pub struct Imported {
    pub transcript: Transcript,
    excerpts: Excerpts,
}

pub fn read(log: impl ToString) -> Imported {
    try_read(&[("log", log.to_string())]).unwrap()
}

pub fn try_read(files: &[(&'static str, String)]) -> Result<Imported> {
    let sources =
        InMemory(files.iter().map(|(name, text)| (*name, text.clone().leak().as_bytes())).collect());
    Ok(Imported {
        transcript: ctxscope_import::import(&sources)?,
        excerpts: Excerpts::new(Arc::new(sources)),
    })
}

impl Imported {
    /// A call of the first thread, by its number from 1.
    pub fn call(&self, number: usize) -> &Call {
        &self.transcript.calls[self.transcript.threads[0].calls[number - 1]]
    }

    /// The text of each block that a call was sent.
    pub fn window(&self, number: usize) -> Vec<String> {
        self.blocks(self.call(number)).map(|block| block.text).collect()
    }

    pub fn labels(&self, number: usize) -> Vec<String> {
        self.blocks(self.call(number)).map(|block| block.label).collect()
    }

    /// Of each call.
    pub fn threads(&self) -> Vec<&str> {
        self.transcript.calls.iter().map(|call| &*self.transcript.threads[call.thread].id).collect()
    }

    /// The number of calls, and their input, cache reads and cache writes.
    pub fn bill(&self) -> [u64; 4] {
        [
            self.transcript.calls.len() as u64,
            self.total(|usage| usage.input_tokens),
            self.total(|usage| usage.cache_read_tokens),
            self.total(|usage| usage.cache_write_tokens),
        ]
    }

    pub fn total(&self, tokens: fn(Usage) -> u64) -> u64 {
        self.transcript.calls.iter().filter_map(|call| call.usage).map(tokens).sum()
    }

    /// Every call with its bill, its prompt and, after `>`, its reply.
    pub fn dump(&self) -> String {
        let mut dump = format!("{}\n", self.transcript.format);
        for (call, thread) in self.transcript.calls.iter().zip(self.threads()) {
            let model = call.model.as_deref().unwrap_or("no model");
            let time = call.time.as_deref().unwrap_or("no time");
            let bill = call.usage.map_or("no usage".into(), |usage| {
                format!(
                    "{} in, {} read, {} out",
                    usage.input_tokens, usage.cache_read_tokens, usage.output_tokens
                )
            });
            writeln!(dump, "{thread}, {model}, {time}, {bill}").unwrap();
            for block in self.transcript.prompt_blocks(call) {
                writeln!(dump, "    {}", self.line(block)).unwrap();
            }
            for &block in &call.output {
                writeln!(dump, "  > {}", self.line(block)).unwrap();
            }
        }
        dump
    }

    fn line(&self, block: BlockId) -> String {
        let BlockText { label, text, .. } = self.text(block);
        let start: String = text.chars().take(SHOWN_CHARS).collect();
        if start == text {
            format!("{label}: {text:?}")
        } else {
            format!("{label}: {start:?}… ({} bytes)", text.len())
        }
    }

    fn blocks(&self, call: &Call) -> impl Iterator<Item = BlockText> {
        self.transcript.prompt_blocks(call).into_iter().map(|block| self.text(block))
    }

    fn text(&self, block: BlockId) -> BlockText {
        self.excerpts.text(&self.transcript, block, 100_000).unwrap()
    }
}
