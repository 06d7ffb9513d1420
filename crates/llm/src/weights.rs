//! A model's tensors, and how they are read from safetensors files a piece at a time.

use std::collections::HashMap;

use burn::tensor::{DType, Device, Tensor, TensorData};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::config::Config;
use crate::matrix::Matrix;

/// A table of embeddings is kept in blocks of rows, each under the smallest buffer limit that WebGPU allows.
const BLOCK_BYTES: usize = 64 << 20;
const EMBEDDINGS: &str = "model.embed_tokens.weight";
const HEAD: &str = "lm_head.weight";

pub struct Linear {
    pub weight: Matrix,
    /// [1, out]
    pub bias: Option<Tensor<2>>,
}

pub struct Layer {
    /// [1, hidden]
    pub attention_norm: Tensor<2>,
    pub query: Linear,
    pub key: Linear,
    pub value: Linear,
    pub output: Linear,
    pub mlp_norm: Tensor<2>,
    pub gate: Linear,
    pub up: Linear,
    pub down: Linear,
}

pub struct Weights {
    /// [rows, hidden] each
    pub embeddings: Vec<Tensor<2>>,
    pub layers: Vec<Layer>,
    pub norm: Tensor<2>,
    /// Like `embeddings`, and often the same.
    pub head: Vec<Tensor<2>>,
}

#[derive(Deserialize)]
struct Stored {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

/// Bytes to be read, counted from the end of a file's header.
#[derive(Serialize)]
pub struct Read {
    pub file: usize,
    pub start: u64,
    pub end: u64,
    #[serde(skip)]
    name: String,
    #[serde(skip)]
    shape: [usize; 2],
    #[serde(skip)]
    dtype: DType,
}

/// Every tensor's name and shape; a vector is one row.
fn wanted(config: &Config) -> Vec<(String, [usize; 2])> {
    let &Config { hidden, inner, vocabulary, .. } = config;
    let (queries, keys) = (config.heads * config.head_size, config.kv_heads * config.head_size);
    let mut in_layer = vec![
        ("input_layernorm.weight", [1, hidden]),
        ("self_attn.q_proj.weight", [queries, hidden]),
        ("self_attn.k_proj.weight", [keys, hidden]),
        ("self_attn.v_proj.weight", [keys, hidden]),
        ("self_attn.o_proj.weight", [hidden, queries]),
        ("post_attention_layernorm.weight", [1, hidden]),
        ("mlp.gate_proj.weight", [inner, hidden]),
        ("mlp.up_proj.weight", [inner, hidden]),
        ("mlp.down_proj.weight", [hidden, inner]),
    ];
    if config.has_biases {
        in_layer.extend([
            ("self_attn.q_proj.bias", [1, queries]),
            ("self_attn.k_proj.bias", [1, keys]),
            ("self_attn.v_proj.bias", [1, keys]),
        ]);
    }
    let layers = (0..config.layers).flat_map(|layer| {
        in_layer.iter().map(move |&(name, shape)| (format!("model.layers.{layer}.{name}"), shape))
    });
    let tables = [EMBEDDINGS, HEAD].into_iter().take(if config.is_tied { 1 } else { 2 });
    tables
        .map(|name| (name.into(), [vocabulary, hidden]))
        .chain(layers)
        .chain([("model.norm.weight".into(), [1, hidden])])
        .collect()
}

/// `headers` are the JSON at the start of each file.
pub fn reads(config: &Config, headers: &[String]) -> Result<Vec<Read>> {
    let parse = |header: &String| serde_json::from_str::<HashMap<String, serde_json::Value>>(header);
    let headers = headers
        .iter()
        .map(parse)
        .collect::<std::result::Result<Vec<_>, _>>()
        .map_err(|_| "The weights are not in the safetensors format.")?;
    let mut reads = Vec::new();
    for (name, [rows, columns]) in wanted(config) {
        let find = |(file, header): (usize, &HashMap<_, serde_json::Value>)| {
            Some((file, Stored::deserialize(header.get(&name)?).ok()?))
        };
        let (file, stored) =
            headers.iter().enumerate().find_map(find).ok_or_else(|| format!("The weights lack {name}."))?;
        let dtype = match stored.dtype.as_str() {
            "F32" => DType::F32,
            "F16" => DType::F16,
            "BF16" => DType::BF16,
            other => return Err(format!("Weights stored as {other} are not supported.")),
        };
        let (row_bytes, (start, end)) = ((columns * dtype.size()) as u64, stored.data_offsets);
        if (stored.shape != [rows, columns] && (rows, &stored.shape[..]) != (1, &[columns]))
            || start + rows as u64 * row_bytes != end
        {
            return Err(format!("{name} does not have the shape that config.json gives it."));
        }
        let block = if [EMBEDDINGS, HEAD].contains(&&*name) { BLOCK_BYTES / 4 / columns } else { rows };
        for first in (0..rows).step_by(block) {
            let (rows, start) = (block.min(rows - first), start + first as u64 * row_bytes);
            reads.push(Read {
                file,
                start,
                end: start + rows as u64 * row_bytes,
                name: name.clone(),
                shape: [rows, columns],
                dtype,
            });
        }
    }
    Ok(reads)
}

/// The tensors read so far, by name.
#[derive(Default)]
pub struct Loaded {
    matrices: HashMap<String, Matrix>,
    tensors: HashMap<String, Vec<Tensor<2>>>,
}

impl Loaded {
    pub fn add(&mut self, read: &Read, bytes: &[u8], device: &Device) -> Result<()> {
        if bytes.len() as u64 != read.end - read.start {
            return Err("The weights file ends too soon. It may not have been downloaded whole.".into());
        }
        let halves = || bytes.as_chunks().0.iter().map(|&half| u16::from_le_bytes(half));
        let values: Vec<f32> = match read.dtype {
            DType::BF16 => halves().map(|bits| f32::from_bits(u32::from(bits) << 16)).collect(),
            DType::F16 => halves().map(|bits| burn::tensor::f16::from_bits(bits).to_f32()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect(),
        };
        if read.name.ends_with("_proj.weight") {
            self.matrices.insert(read.name.clone(), Matrix::new(values, read.shape, device));
        } else {
            let tensor = Tensor::from_data(TensorData::new(values, read.shape), device);
            self.tensors.entry(read.name.clone()).or_default().push(tensor);
        }
        Ok(())
    }

    /// # Panics
    /// Unless every read was added.
    pub fn finish(self, config: &Config) -> Weights {
        let Self { mut matrices, tensors } = self;
        let one = |name: String| Some(tensors.get(&name)?[0].clone());
        let layer = |layer: usize| {
            let key = |name: &str, part: &str| format!("model.layers.{layer}.{name}.{part}");
            let weight = |name: &str| one(key(name, "weight")).expect("it was read");
            let mut linear = |name: &str| Linear {
                weight: matrices.remove(&key(name, "weight")).expect("it was read"),
                bias: one(key(name, "bias")),
            };
            Layer {
                attention_norm: weight("input_layernorm"),
                query: linear("self_attn.q_proj"),
                key: linear("self_attn.k_proj"),
                value: linear("self_attn.v_proj"),
                output: linear("self_attn.o_proj"),
                mlp_norm: weight("post_attention_layernorm"),
                gate: linear("mlp.gate_proj"),
                up: linear("mlp.up_proj"),
                down: linear("mlp.down_proj"),
            }
        };
        Weights {
            embeddings: tensors[EMBEDDINGS].clone(),
            layers: (0..config.layers).map(layer).collect(),
            norm: tensors["model.norm.weight"][0].clone(),
            head: tensors[if config.is_tied { EMBEDDINGS } else { HEAD }].clone(),
        }
    }
}
