//! Qwen2 and Llama decoders on Burn, on WebGPU or the CPU. It takes token IDs and gives the next one.
//!
//! Read it in this order: [`config`], [`weights`], [`decoder`], and then the bindings here.

mod config;
mod decoder;
mod exponentials;
mod matrix;
mod weights;

use std::sync::{Arc, OnceLock};

use burn::tensor::wgpu::wgpu;
use burn::tensor::{Device, Tensor};
use wasm_bindgen::prelude::*;

use config::Config;
use decoder::{CHUNK, Decoder};
use weights::{Loaded, Read};

/// The error is a sentence for the user.
type Result<T> = std::result::Result<T, String>;

/// The first thing that went wrong on the GPU, which goes on giving wrong results without failing.
static GPU_FAILURE: OnceLock<String> = OnceLock::new();

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = reportPanic)]
    fn report_panic(message: &str);
}

/// A panic inside a promise would otherwise leave it pending for ever.
#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| report_panic(GPU_FAILURE.get().unwrap_or(&panic.to_string()))));
}

/// Returns the JSON of `{bytes, positions, attentionParity}`: the memory for a prompt of `tokens`, the longest that the
/// model was made for, and the position at which attending costs as much as the rest.
#[wasm_bindgen]
pub fn describe(config: &str, tokens: usize) -> Result<String> {
    let config = Config::parse(config)?;
    Ok(serde_json::json!({"bytes": config.bytes(tokens.min(config.positions)), "positions": config.positions, "attentionParity": config.attention_parity()}).to_string())
}

async fn gpu() -> Result<Device> {
    let (device, setup) = Device::wgpu_options()
        .init_with_setup_async()
        .await
        .map_err(|error| format!("The GPU cannot be used: {error}"))?;
    setup
        .device
        .set_device_lost_callback(|_, message| _ = GPU_FAILURE.set(format!("The GPU was lost: {message}")));
    setup.device.on_uncaptured_error(Arc::new(|error: wgpu::Error| {
        _ = GPU_FAILURE.set(format!("The GPU failed: {error}"))
    }));
    Ok(device)
}

fn checked<T, E: std::fmt::Display>(read: std::result::Result<T, E>) -> Result<T> {
    GPU_FAILURE
        .get()
        .map_or(read.map_err(|error| format!("The GPU failed: {error}")), |failure| Err(failure.clone()))
}

#[wasm_bindgen]
pub struct Loader {
    config: Config,
    device: Device,
    reads: Vec<Read>,
    loaded: Loaded,
}

#[wasm_bindgen]
impl Loader {
    pub async fn open(config: String, headers: Vec<String>, on_gpu: bool) -> Result<Self> {
        let config = Config::parse(&config)?;
        let reads = weights::reads(&config, &headers)?;
        Ok(Self {
            config,
            reads,
            device: if on_gpu { gpu().await? } else { Device::flex() },
            loaded: Loaded::default(),
        })
    }

    /// The JSON of `[{file, start, end}]`. Each must be passed to `add`, in order.
    pub fn reads(&self) -> String {
        serde_json::to_string(&self.reads).expect("they serialise")
    }

    pub fn add(&mut self, read: usize, bytes: &[u8]) -> Result<()> {
        self.loaded.add(&self.reads[read], bytes, &self.device)?;
        checked(self.device.flush())
    }

    pub fn finish(self) -> Model {
        let weights = self.loaded.finish(&self.config);
        Model { vocabulary: self.config.vocabulary, decoder: Decoder::new(self.config, weights, self.device) }
    }
}

/// It remembers its last prompt, and computes only what the next one does not start with too.
#[wasm_bindgen]
pub struct Model {
    decoder: Decoder,
    vocabulary: usize,
}

#[wasm_bindgen]
impl Model {
    /// The likeliest next token.
    pub async fn next(&mut self, tokens: Vec<u32>) -> Result<u32> {
        checked(self.run(&tokens, CHUNK)?.argmax(1).try_into_scalar_async::<i32>().await)
            .map(|token| token as u32)
    }

    /// For checks against other implementations, and of one size of chunk against another.
    pub async fn logits(&mut self, tokens: Vec<u32>, chunk: Option<usize>) -> Result<Vec<f32>> {
        let data = checked(self.run(&tokens, chunk.unwrap_or(CHUNK).max(1))?.into_data_async().await)?;
        Ok(data.iter().collect())
    }

    fn run(&mut self, tokens: &[u32], chunk: usize) -> Result<Tensor<2>> {
        if tokens.is_empty() || tokens.iter().any(|&token| token as usize >= self.vocabulary) {
            return Err("The tokenizer does not belong to this model.".into());
        }
        let new = &tokens[self.decoder.rewind(tokens)..];
        // Of equal size, so that no pass over the weights is for a few tokens.
        let mut chunks = new.chunks(new.len().div_ceil(new.len().div_ceil(chunk)));
        let last = chunks.next_back().expect("there is a new token");
        chunks.for_each(|chunk| _ = self.decoder.feed(chunk, false));
        Ok(self.decoder.feed(last, true).expect("they were asked for"))
    }
}
