//! A model's hyperparameters, from its `config.json`.

use serde::Deserialize;
use serde_json::Value;

/// The error is a sentence for the user.
pub type Result<T> = std::result::Result<T, String>;

#[derive(Deserialize)]
struct File {
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    rms_norm_eps: f32,
    max_position_embeddings: usize,
    #[serde(default)]
    tie_word_embeddings: bool,
}

#[derive(Clone)]
pub struct Config {
    pub vocabulary: usize,
    pub hidden: usize,
    pub inner: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub epsilon: f32,
    pub positions: usize,
    pub is_tied: bool,
    /// Qwen2 has biases on its queries, keys and values.
    pub has_biases: bool,
    /// Radians a position, for each pair of a head's dimensions.
    pub frequencies: Vec<f32>,
}

impl Config {
    pub fn parse(json: &str) -> Result<Self> {
        let value: Value = serde_json::from_str(json).map_err(|_| "config.json is not valid JSON.")?;
        let kind = value["model_type"].as_str().unwrap_or("unknown");
        if !matches!(kind, "qwen2" | "llama") {
            return Err(format!(
                "Only Qwen2 and Llama models can be run, and this one is of the type {kind}."
            ));
        }
        let unusual = [
            ("quantization_config", !value["quantization_config"].is_null()),
            ("hidden_act", value["hidden_act"].as_str().is_some_and(|name| name != "silu")),
            ("use_sliding_window", value["use_sliding_window"] == true),
            ("attention_bias", kind == "llama" && value["attention_bias"] == true),
            ("mlp_bias", value["mlp_bias"] == true),
        ];
        if let Some((setting, _)) = unusual.into_iter().find(|(_, is_set)| *is_set) {
            return Err(format!("This model's {setting} is not supported."));
        }
        let file =
            File::deserialize(&value).map_err(|error| format!("config.json is incomplete: {error}."))?;
        let (heads, kv_heads) =
            (file.num_attention_heads, file.num_key_value_heads.unwrap_or(file.num_attention_heads));
        let head_size = file.head_dim.unwrap_or(file.hidden_size / heads.max(1));
        let sizes = [
            file.vocab_size,
            file.hidden_size,
            file.intermediate_size,
            file.num_hidden_layers,
            heads,
            head_size,
        ];
        if sizes.iter().any(|size| !(1..=1 << 20).contains(size))
            || !heads.is_multiple_of(kv_heads)
            || head_size % 2 == 1
        {
            return Err("The sizes in config.json do not make a model.".into());
        }
        Ok(Self {
            vocabulary: file.vocab_size,
            hidden: file.hidden_size,
            inner: file.intermediate_size,
            layers: file.num_hidden_layers,
            heads,
            kv_heads,
            head_size,
            epsilon: file.rms_norm_eps,
            positions: file.max_position_embeddings,
            is_tied: file.tie_word_embeddings,
            has_biases: kind == "qwen2",
            frequencies: frequencies(&value, head_size)?,
        })
    }

    fn layer_weights(&self) -> f64 {
        self.hidden as f64 * (2 * (self.heads + self.kv_heads) * self.head_size + 3 * self.inner) as f64
    }

    /// In f32, with the keys and values of this many tokens.
    pub fn bytes(&self, tokens: usize) -> f64 {
        let cache = 2.0 * (self.kv_heads * self.head_size) as f64 * tokens as f64;
        let tables = self.hidden as f64 * self.vocabulary as f64 * if self.is_tied { 1.0 } else { 2.0 };
        4.0 * (self.layers as f64 * (self.layer_weights() + cache) + tables)
    }

    pub fn attention_parity(&self) -> f64 {
        self.layer_weights() / (2 * self.heads * self.head_size) as f64
    }
}

/// In f32, as PyTorch has them: at a position in the thousands the rounding shows in the logits.
fn frequencies(config: &Value, head_size: usize) -> Result<Vec<f32>> {
    let rope = if config["rope_parameters"].is_object() {
        &config["rope_parameters"]
    } else {
        &config["rope_scaling"]
    };
    let number = |key: &str| rope[key].as_f64().or(config[key].as_f64()).map(|number| number as f32);
    let (theta, factor) = (number("rope_theta").unwrap_or(10_000.0), number("factor").unwrap_or(1.0));
    let plain = (0..head_size).step_by(2).map(|pair| 1.0 / theta.powf(pair as f32 / head_size as f32));
    match rope["rope_type"].as_str().or(rope["type"].as_str()).unwrap_or("default") {
        "default" => Ok(plain.collect()),
        "linear" => Ok(plain.map(|frequency| frequency / factor).collect()),
        "llama3" => {
            let [low, high, trained] =
                ["low_freq_factor", "high_freq_factor", "original_max_position_embeddings"]
                    .map(|key| number(key).unwrap_or(1.0));
            // Slow rotations are slowed further, fast ones are left, and those between are blended.
            let blended = |frequency: f32| {
                let kept =
                    ((trained * frequency / std::f32::consts::TAU - low) / (high - low)).clamp(0.0, 1.0);
                (1.0 - kept) * frequency / factor + kept * frequency
            };
            Ok(plain.map(blended).collect())
        }
        other => Err(format!("This model's {other} position scaling is not supported.")),
    }
}
