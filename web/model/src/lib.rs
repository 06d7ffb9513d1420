//! What is said to and by the worker that holds one copy of a model. It takes one order at a time.

use serde::{Deserialize, Serialize};

/// The worker's file in the site.
pub const SCRIPT: &str = "lab-model.js";

/// A safetensors file. It is sent without being read.
#[derive(Clone, Serialize, Deserialize)]
pub struct Weights(#[serde(with = "serde_wasm_bindgen::preserve")] pub web_sys::Blob);

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Is answered as soon as the worker has started, which shows that the site has it.
    Greet,
    /// `config` is the contents of `config.json`.
    Load {
        config: String,
        weights: Vec<Weights>,
        on_gpu: bool,
    },
    Next(Vec<u32>),
    /// For checks against other implementations, and of one size of chunk against another.
    Logits {
        tokens: Vec<u32>,
        chunk: Option<usize>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    /// The share of the weights that has been read. Every other report ends an order.
    Progress(f64),
    Ready,
    Token(u32),
    Logits(Vec<f32>),
    /// A sentence for the user.
    Failed(String),
}
