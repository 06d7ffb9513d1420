//! A loaded model, which decodes greedily.

use std::sync::Arc;

use burn::tensor::{Device, Tensor};

use crate::config::{Config, Result};
use crate::decoder::{CHUNK, Decoder};
use crate::gpu::{self, checked};
use crate::weights::{self, Loaded, WeightsFile};

/// It remembers its last prompt, and computes only what the next one does not start with too. Copies share their
/// weights.
#[derive(Clone)]
pub struct Model {
    decoder: Decoder,
    vocabulary: usize,
}

impl Model {
    /// `progress` is given the share that has been read.
    pub async fn load(
        config: Config,
        files: &[impl WeightsFile],
        on_gpu: bool,
        progress: impl Fn(f64),
    ) -> Result<Self> {
        let reads = weights::reads(&config, files)?;
        let device = if on_gpu { gpu::open().await? } else { Device::flex() };
        let total: u64 = reads.iter().map(|read| read.bytes as u64).sum();
        let (mut loaded, mut done) = (Loaded::default(), 0);
        for read in &reads {
            loaded.add(read, &files[read.file].read(read.start, read.bytes)?, &device);
            checked(device.flush())?;
            done += read.bytes as u64;
            progress(done as f64 / total as f64);
        }
        let weights = Arc::new(loaded.finish(&config));
        Ok(Self { vocabulary: config.vocabulary, decoder: Decoder::new(config, weights, device) })
    }

    /// The likeliest next token.
    pub async fn next(&mut self, tokens: &[u32]) -> Result<u32> {
        let likeliest = self.run(tokens, CHUNK)?.argmax(1);
        Ok(checked(likeliest.try_into_scalar_async::<i32>().await)? as u32)
    }

    /// For checks against other implementations, and of one size of chunk against another.
    pub async fn logits(&mut self, tokens: &[u32], chunk: Option<usize>) -> Result<Vec<f32>> {
        let logits = self.run(tokens, chunk.unwrap_or(CHUNK).max(1))?;
        Ok(checked(logits.into_data_async().await)?.iter().collect())
    }

    fn run(&mut self, tokens: &[u32], most_in_chunk: usize) -> Result<Tensor<2>> {
        if tokens.is_empty() || tokens.iter().any(|&token| token as usize >= self.vocabulary) {
            return Err("The tokenizer does not belong to this model.".into());
        }
        let new = &tokens[self.decoder.rewind(tokens)..];
        // Of equal size, so that no pass over the weights is for a few tokens.
        let passes = new.len().div_ceil(most_in_chunk);
        let mut chunks = new.chunks(new.len().div_ceil(passes));
        let last = chunks.next_back().expect("there is a new token");
        for chunk in chunks {
            self.decoder.feed(chunk, false);
        }
        Ok(self.decoder.feed(last, true).expect("they were asked for"))
    }
}
