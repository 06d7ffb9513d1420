//! A model's tensors, and how they are read from safetensors files a piece at a time.

use std::collections::HashMap;

use burn::tensor::{Device, Tensor, TensorData};
use safetensors::tensor::{Dtype, Metadata};

use crate::config::{Config, Result};
use crate::matrix::Matrix;

/// A table of embeddings is kept in blocks of rows, each under the smallest buffer limit that WebGPU allows.
const BLOCK_BYTES: usize = 64 << 20;
/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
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

/// A safetensors file.
pub trait WeightsFile {
    fn size(&self) -> u64;

    fn read(&self, start: u64, bytes: usize) -> Result<Vec<u8>>;
}

/// Rows of a tensor, and where they are.
pub struct Read {
    pub file: usize,
    pub start: u64,
    pub bytes: usize,
    name: String,
    shape: [usize; 2],
    dtype: Dtype,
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

/// What a file holds, and where its tensors start. The library's own reader would need the whole file in memory.
fn header(file: &impl WeightsFile) -> Result<(Metadata, u64)> {
    const OTHER_FORMAT: &str = "The weights are not in the safetensors format. A folder cloned without Git LFS holds only pointers to them.";
    let after_length = file.size().checked_sub(8).ok_or(OTHER_FORMAT)?;
    let length = u64::from_le_bytes(file.read(0, 8)?.try_into().map_err(|_| OTHER_FORMAT)?);
    if length > MAX_HEADER_BYTES.min(after_length) {
        return Err(OTHER_FORMAT.into());
    }
    let metadata: Metadata =
        serde_json::from_slice(&file.read(8, length as usize)?).map_err(|_| OTHER_FORMAT)?;
    if metadata.data_len() as u64 > after_length - length {
        return Err("The weights file ends too soon. It may not have been downloaded whole.".into());
    }
    Ok((metadata, 8 + length))
}

pub fn reads(config: &Config, files: &[impl WeightsFile]) -> Result<Vec<Read>> {
    let headers = files.iter().map(header).collect::<Result<Vec<_>>>()?;
    let mut reads = Vec::new();
    for (name, [rows, columns]) in wanted(config) {
        let found =
            headers.iter().enumerate().find_map(|(file, (metadata, _))| Some((file, metadata.info(&name)?)));
        let (file, stored) = found.ok_or_else(|| format!("The weights lack {name}."))?;
        let dtype = stored.dtype;
        if !matches!(dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16) {
            return Err(format!("Weights stored as {dtype} are not supported."));
        }
        let is_vector = rows == 1 && stored.shape == [columns];
        if stored.shape != [rows, columns] && !is_vector {
            return Err(format!("{name} does not have the shape that config.json gives it."));
        }
        let row_bytes = columns * dtype.bitsize() / 8;
        let block = if [EMBEDDINGS, HEAD].contains(&&*name) { BLOCK_BYTES / 4 / columns } else { rows };
        for first in (0..rows).step_by(block) {
            let rows = block.min(rows - first);
            let start = headers[file].1 + (stored.data_offsets.0 + first * row_bytes) as u64;
            reads.push(Read {
                file,
                start,
                bytes: rows * row_bytes,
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
    pub fn add(&mut self, read: &Read, bytes: &[u8], device: &Device) {
        let halves = || bytes.as_chunks().0.iter().map(|&half| u16::from_le_bytes(half));
        let values: Vec<f32> = match read.dtype {
            Dtype::BF16 => halves().map(|bits| f32::from_bits(u32::from(bits) << 16)).collect(),
            Dtype::F16 => halves().map(|bits| burn::tensor::f16::from_bits(bits).to_f32()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect(),
        };
        if read.name.ends_with("_proj.weight") {
            self.matrices.insert(read.name.clone(), Matrix::new(values, read.shape, device));
        } else {
            let tensor = Tensor::from_data(TensorData::new(values, read.shape), device);
            self.tensors.entry(read.name.clone()).or_default().push(tensor);
        }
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
