//! A decoder with seeded random weights, and a tokenizer with a token for each byte.

use std::collections::BTreeMap;

use ctxscope_fixtures::{Seeded, byte_tokenizer_files};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

pub const VOCABULARY: usize = 257;
pub const END_TOKEN: u32 = 256;
pub const HIDDEN: usize = 32;
pub const LAYERS: usize = 2;
pub const HEADS: usize = 4;
pub const KV_HEADS: usize = 2;
pub const HEAD_SIZE: usize = 8;
const INNER: usize = 50;

/// A folder's contents, by name.
pub type Files = BTreeMap<String, Vec<u8>>;

pub struct Tensor {
    shape: Vec<usize>,
    pub values: Vec<f64>,
}

pub struct TinyModel {
    pub config: Value,
    pub weights: BTreeMap<String, Tensor>,
}

impl Default for TinyModel {
    fn default() -> Self {
        Self::with(json!({}))
    }
}

impl TinyModel {
    /// `settings` change its `config.json`, and not the sizes of its weights.
    pub fn with(settings: Value) -> Self {
        let mut config = json!({
            "model_type": "qwen2",
            "vocab_size": VOCABULARY,
            "hidden_size": HIDDEN,
            "intermediate_size": INNER,
            "num_hidden_layers": LAYERS,
            "num_attention_heads": HEADS,
            "num_key_value_heads": KV_HEADS,
            "rms_norm_eps": 1e-6,
            "rope_theta": 1e4,
            "max_position_embeddings": 32_768,
            "tie_word_embeddings": true,
        });
        for (name, value) in settings.as_object().unwrap() {
            config[name] = value.clone();
        }
        let mut random = Seeded::new(5);
        let tensor = |(name, shape): (String, Vec<usize>)| {
            let centre = if name.ends_with("norm.weight") { 1.0 } else { 0.0 };
            // Each is a multiple of 1/128 below 2, which all three stored types hold exactly.
            let value = |_| centre + (random.below(97) as f64 - 48.0) / 128.0;
            let values = (0..shape.iter().product()).map(value).collect();
            (name, Tensor { shape, values })
        };
        Self { weights: shapes(&config).into_iter().map(tensor).collect(), config }
    }

    pub fn files(&self) -> Files {
        self.stored_as(Dtype::BF16, 1)
    }

    pub fn stored_as(&self, dtype: Dtype, shards: usize) -> Files {
        let file_of = |index: usize| match shards {
            1 => "model.safetensors".to_owned(),
            _ => format!("model-{:05}-of-{shards:05}.safetensors", index % shards + 1),
        };
        let mut files: Files = byte_tokenizer_files().map(|(name, text)| (name.into(), text.into())).into();
        files.insert("config.json".into(), self.config.to_string().into());
        for shard in 0..shards {
            files.insert(file_of(shard), safetensors(self.weights.iter().skip(shard).step_by(shards), dtype));
        }
        if shards > 1 {
            let places: BTreeMap<&String, String> = self.weights.keys().zip((0..).map(file_of)).collect();
            files.insert(
                "model.safetensors.index.json".into(),
                json!({"weight_map": places}).to_string().into(),
            );
        }
        files
    }
}

fn shapes(config: &Value) -> Vec<(String, Vec<usize>)> {
    let mut shapes = vec![
        ("model.embed_tokens.weight".to_owned(), vec![VOCABULARY, HIDDEN]),
        ("model.norm.weight".to_owned(), vec![HIDDEN]),
    ];
    if config["tie_word_embeddings"] == false {
        shapes.push(("lm_head.weight".into(), vec![VOCABULARY, HIDDEN]));
    }
    let keys = KV_HEADS * HEAD_SIZE;
    let mut in_layer = vec![
        ("input_layernorm.weight", vec![HIDDEN]),
        ("self_attn.q_proj.weight", vec![HIDDEN, HIDDEN]),
        ("self_attn.k_proj.weight", vec![keys, HIDDEN]),
        ("self_attn.v_proj.weight", vec![keys, HIDDEN]),
        ("self_attn.o_proj.weight", vec![HIDDEN, HIDDEN]),
        ("post_attention_layernorm.weight", vec![HIDDEN]),
        ("mlp.gate_proj.weight", vec![INNER, HIDDEN]),
        ("mlp.up_proj.weight", vec![INNER, HIDDEN]),
        ("mlp.down_proj.weight", vec![HIDDEN, INNER]),
    ];
    if config["model_type"] == "qwen2" {
        in_layer.extend([
            ("self_attn.q_proj.bias", vec![HIDDEN]),
            ("self_attn.k_proj.bias", vec![keys]),
            ("self_attn.v_proj.bias", vec![keys]),
        ]);
    }
    for layer in 0..LAYERS {
        shapes.extend(
            in_layer.iter().map(|(name, shape)| (format!("model.layers.{layer}.{name}"), shape.clone())),
        );
    }
    shapes
}

fn bytes_of(value: f64, dtype: Dtype) -> Vec<u8> {
    let bits = (value as f32).to_bits();
    let half = match dtype {
        Dtype::F32 => return bits.to_le_bytes().into(),
        Dtype::BF16 => bits >> 16,
        _ if value == 0.0 => 0,
        // The exponent's bias is 15 in place of 127.
        _ => ((bits >> 16) & 0x8000) | (((bits & 0x7fff_ffff) >> 13) - (112 << 10)),
    };
    (half as u16).to_le_bytes().into()
}

fn safetensors<'a>(tensors: impl Iterator<Item = (&'a String, &'a Tensor)>, dtype: Dtype) -> Vec<u8> {
    let bytes = |tensor: &Tensor| tensor.values.iter().flat_map(|&value| bytes_of(value, dtype)).collect();
    let stored: Vec<(_, _, Vec<u8>)> =
        tensors.map(|(name, tensor)| (name, &tensor.shape, bytes(tensor))).collect();
    let views = stored
        .iter()
        .map(|(name, shape, bytes)| (*name, TensorView::new(dtype, shape.to_vec(), bytes).unwrap()));
    safetensors::serialize(views, None).unwrap()
}
