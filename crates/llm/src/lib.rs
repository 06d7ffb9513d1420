//! Qwen2 and Llama decoders on Burn, on the CPU or WebGPU. It takes token IDs and gives the next one.
//!
//! Read it in this order: `config`, `weights`, `decoder`, `model`.

mod config;
#[cfg(feature = "cpu")]
mod decoder;
#[cfg(feature = "cpu")]
mod exponentials;
#[cfg(feature = "cpu")]
mod gpu;
#[cfg(feature = "cpu")]
mod matrix;
#[cfg(feature = "cpu")]
mod model;
#[cfg(feature = "cpu")]
mod weights;

pub use config::{Config, Result};
#[cfg(feature = "cpu")]
pub use {gpu::gpu_failure, model::Model, weights::WeightsFile};
