//! The slow, obvious forward pass that the decoder must agree with.

use std::f64::consts::TAU;

use crate::tiny_model::{HEAD_SIZE, HEADS, HIDDEN, KV_HEADS, LAYERS, TinyModel};

type Vector = Vec<f64>;

/// After the last token.
pub fn logits(model: &TinyModel, tokens: &[u32]) -> Vector {
    let table = &model.weights["model.embed_tokens.weight"].values;
    let embedding = |&token: &u32| table[token as usize * HIDDEN..][..HIDDEN].to_vec();
    let mut states: Vec<Vector> = tokens.iter().map(embedding).collect();
    for layer in (0..LAYERS).map(|index| format!("model.layers.{index}")) {
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for (position, state) in states.iter_mut().enumerate() {
            let project = |name: &str, x: &[f64]| linear(model, &format!("{layer}.{name}_proj"), x);

            let x = norm(model, &format!("{layer}.input_layernorm"), state);
            let query = rotated(model, &project("self_attn.q", &x), position);
            keys.push(rotated(model, &project("self_attn.k", &x), position));
            values.push(project("self_attn.v", &x));
            add(state, &project("self_attn.o", &attended(&query, &keys, &values)));

            let x = norm(model, &format!("{layer}.post_attention_layernorm"), state);
            let (gate, up) = (project("mlp.gate", &x), project("mlp.up", &x));
            let inner: Vector =
                gate.iter().zip(up).map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up).collect();
            add(state, &project("mlp.down", &inner));
        }
    }
    let head = if model.config["tie_word_embeddings"] == true { "model.embed_tokens" } else { "lm_head" };
    linear(model, head, &norm(model, "model.norm", states.last().unwrap()))
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(sum: &mut [f64], more: &[f64]) {
    for (sum, more) in sum.iter_mut().zip(more) {
        *sum += more;
    }
}

fn linear(model: &TinyModel, name: &str, x: &[f64]) -> Vector {
    let rows = model.weights[&format!("{name}.weight")].values.chunks(x.len());
    let mut product: Vector = rows.map(|row| dot(row, x)).collect();
    if let Some(bias) = model.weights.get(&format!("{name}.bias")) {
        add(&mut product, &bias.values);
    }
    product
}

fn norm(model: &TinyModel, name: &str, x: &[f64]) -> Vector {
    let size = (dot(x, x) / HIDDEN as f64 + model.config["rms_norm_eps"].as_f64().unwrap()).sqrt();
    let weights = &model.weights[&format!("{name}.weight")].values;
    x.iter().zip(weights).map(|(value, weight)| value / size * weight).collect()
}

fn frequency(model: &TinyModel, pair: usize) -> f64 {
    let scaling = &model.config["rope_scaling"];
    let setting = |name: &str| scaling[name].as_f64().unwrap_or(1.0);
    let plain = model.config["rope_theta"].as_f64().unwrap().powf(-2.0 * pair as f64 / HEAD_SIZE as f64);
    let slowed = plain / setting("factor");
    let turns = setting("original_max_position_embeddings") * plain / TAU;
    let (low, high) = (setting("low_freq_factor"), setting("high_freq_factor"));
    if scaling["rope_type"] != "llama3" || turns < low {
        return slowed;
    }
    if turns > high {
        return plain;
    }
    let smooth = (turns - low) / (high - low);
    (1.0 - smooth) * slowed + smooth * plain
}

fn rotated(model: &TinyModel, x: &[f64], position: usize) -> Vector {
    let half = HEAD_SIZE / 2;
    let turned = |index: usize| {
        let angle = position as f64 * frequency(model, index % half);
        let partner = if index % HEAD_SIZE < half { -x[index + half] } else { x[index - half] };
        x[index] * angle.cos() + partner * angle.sin()
    };
    (0..x.len()).map(turned).collect()
}

fn attended(query: &[f64], keys: &[Vector], values: &[Vector]) -> Vector {
    let mut mixed = Vector::new();
    for (head, asked) in query.chunks(HEAD_SIZE).enumerate() {
        let shared = head / (HEADS / KV_HEADS) * HEAD_SIZE;
        let score = |key: &Vector| (dot(asked, &key[shared..]) / (HEAD_SIZE as f64).sqrt()).exp();
        let scores: Vector = keys.iter().map(score).collect();
        for place in shared..shared + HEAD_SIZE {
            let column: Vector = values.iter().map(|value| value[place]).collect();
            mixed.push(dot(&scores, &column) / scores.iter().sum::<f64>());
        }
    }
    mixed
}
