//! The forward pass, for prompts that are long and answers that are short.
//!
//! Shapes use T for the tokens in hand, S for all tokens so far, and D for the size of a head.

use std::sync::Arc;

use burn::tensor::{Device, Int, Tensor, TensorData};

use crate::config::Config;
use crate::exponentials::{shares, swish};
use crate::weights::{Layer, Linear, Weights};

/// Tokens that go through the layers together. More would not make better use of the weights.
pub const CHUNK: usize = 512;
/// Queries attend in blocks, which skips most of the masked half and keeps the scores of a long prompt small.
const QUERY_BLOCK: usize = 64;
const CACHE_GROWTH: usize = 1024;

#[derive(Clone)]
pub struct Decoder {
    config: Config,
    weights: Arc<Weights>,
    device: Device,
    /// [D, D]: multiplying by it is `rotate_half`.
    half_turn: Tensor<2>,
    /// The tokens whose keys and values are cached.
    tokens: Vec<u32>,
    /// By layer: keys and values, [kv_heads, capacity, D] each.
    cache: Vec<Option<[Tensor<3>; 2]>>,
}

/// What depends only on a chunk's positions.
struct Positions {
    first: usize,
    /// [T, 1, D]
    cos: Tensor<3>,
    sin: Tensor<3>,
}

impl Linear {
    fn apply(&self, x: Tensor<2>) -> Tensor<2> {
        match &self.bias {
            Some(bias) => self.weight.times(x) + bias.clone(),
            None => self.weight.times(x),
        }
    }
}

impl Decoder {
    pub fn new(config: Config, weights: Arc<Weights>, device: Device) -> Self {
        let (size, half) = (config.head_size, config.head_size / 2);
        let entry = |from: usize, to: usize| {
            if to == from + half {
                1.0
            } else if from == to + half {
                -1.0
            } else {
                0.0_f32
            }
        };
        let half_turn: Vec<f32> = (0..size * size).map(|index| entry(index / size, index % size)).collect();
        let half_turn = Tensor::from_data(TensorData::new(half_turn, [size, size]), &device);
        Self { cache: vec![None; config.layers], tokens: Vec::new(), half_turn, config, weights, device }
    }

    /// Drops what is cached beyond the start that `tokens` share with it. Returns how many of them are cached, which
    /// is never all: the last is needed for its logits.
    pub fn rewind(&mut self, tokens: &[u32]) -> usize {
        let shared =
            self.tokens.iter().zip(&tokens[..tokens.len() - 1]).take_while(|(old, new)| old == new).count();
        self.tokens.truncate(shared);
        shared
    }

    /// Adds tokens to the cache. With `wants_logits`, returns those after the last of them, as [1, vocabulary].
    pub fn feed(&mut self, tokens: &[u32], wants_logits: bool) -> Option<Tensor<2>> {
        let positions = self.positions(tokens.len());
        self.tokens.extend(tokens);
        let mut x = self.embed(tokens); // [T, hidden]
        for index in 0..self.config.layers {
            let mut normed = self.norm(x.clone(), &self.weights.layers[index].attention_norm);
            self.store(index, normed.clone(), &positions);
            // Later tokens need only the last layer's keys and values, and the logits only its last position.
            if index + 1 == self.config.layers {
                if !wants_logits {
                    return None;
                }
                [x, normed] = [x, normed].map(|all| all.narrow(0, tokens.len() - 1, 1));
            }
            let layer = &self.weights.layers[index];
            x = x + layer.output.apply(self.attend(index, normed, &positions));
            x = x.clone() + feed_forward(layer, self.norm(x, &layer.mlp_norm));
        }
        let x = self.norm(x, &self.weights.norm);
        Some(Tensor::cat(
            self.weights.head.iter().map(|block| x.clone().matmul(block.clone().transpose())).collect(),
            1,
        ))
    }

    fn embed(&self, tokens: &[u32]) -> Tensor<2> {
        let block_rows = self.weights.embeddings[0].dims()[0] as u32;
        let rows = self.weights.embeddings.iter().zip(0..).filter_map(|(block, number)| {
            let is_here: Vec<f32> =
                tokens.iter().map(|token| if token / block_rows == number { 1.0 } else { 0.0 }).collect();
            if !is_here.contains(&1.0) {
                return None;
            }
            let rows: Vec<i32> = tokens
                .iter()
                .zip(&is_here)
                .map(|(token, &here)| (token % block_rows) as i32 * here as i32)
                .collect();
            let rows = Tensor::<1, Int>::from_data(TensorData::new(rows, [tokens.len()]), &self.device);
            Some(
                block.clone().select(0, rows)
                    * Tensor::from_data(TensorData::new(is_here, [tokens.len(), 1]), &self.device),
            )
        });
        rows.reduce(|sum, rows| sum + rows).expect("the tokens are in the vocabulary")
    }

    /// RMSNorm: `x * rsqrt(mean(x²) + eps) * weight`.
    fn norm(&self, x: Tensor<2>, weight: &Tensor<2>) -> Tensor<2> {
        let scale = (x.clone() * x.clone()).mean_dim(1).add_scalar(self.config.epsilon).sqrt().recip();
        x * scale * weight.clone()
    }

    fn positions(&self, count: usize) -> Positions {
        let (first, frequencies) = (self.tokens.len(), &self.config.frequencies);
        let table = |wave: fn(f32) -> f32| {
            let row = |position: usize| {
                frequencies.iter().chain(frequencies).map(move |frequency| wave(position as f32 * frequency))
            };
            let values: Vec<f32> = (first..first + count).flat_map(row).collect();
            Tensor::from_data(TensorData::new(values, [count, 1, self.config.head_size]), &self.device)
        };
        Positions { first, cos: table(f32::cos), sin: table(f32::sin) }
    }

    /// Rotary embedding of a chunk's last rows: [T, heads × D] to [T, heads, D].
    fn rotate(&self, x: Tensor<2>, positions: &Positions) -> Tensor<3> {
        let ([count, width], size) = (x.dims(), self.config.head_size);
        let [cos, sin] = [&positions.cos, &positions.sin]
            .map(|table| table.clone().narrow(0, table.dims()[0] - count, count));
        let turned = x.clone().reshape([count * width / size, size]).matmul(self.half_turn.clone());
        x.reshape([count, width / size, size]) * cos + turned.reshape([count, width / size, size]) * sin
    }

    fn store(&mut self, index: usize, x: Tensor<2>, positions: &Positions) {
        let (layer, &Config { kv_heads, head_size, .. }) = (&self.weights.layers[index], &self.config);
        let (first, end) = (positions.first, self.tokens.len());
        let keys = self.rotate(layer.key.apply(x.clone()), positions);
        let values = layer.value.apply(x).reshape([end - first, kv_heads, head_size]);
        let empty = || Tensor::zeros([kv_heads, end.next_multiple_of(CACHE_GROWTH), head_size], &self.device);
        let append = |old: Option<Tensor<3>>, new: Tensor<3>| {
            let roomy = match old {
                Some(old) if old.dims()[1] >= end => old,
                Some(old) if first > 0 => {
                    empty().slice_assign([0..kv_heads, 0..first, 0..head_size], old.narrow(1, 0, first))
                }
                _ => empty(),
            };
            roomy.slice_assign([0..kv_heads, first..end, 0..head_size], new.swap_dims(0, 1))
        };
        // Taken out, so that they are written in place.
        let (old_keys, old_values) = self.cache[index].take().map(|[keys, values]| (keys, values)).unzip();
        self.cache[index] = Some([append(old_keys, keys), append(old_values, values)]);
    }

    /// Causal attention for the last rows of the prompt so far. The heads that share keys are stacked as rows.
    fn attend(&self, index: usize, x: Tensor<2>, positions: &Positions) -> Tensor<2> {
        let (&Config { heads, kv_heads, head_size, .. }, count) = (&self.config, x.dims()[0]);
        let (group, first) = (heads / kv_heads, self.tokens.len() - count);
        let [keys, values] = self.cache[index].as_ref().expect("they were stored");
        let queries = self
            .rotate(self.weights.layers[index].query.apply(x), positions)
            .mul_scalar((head_size as f32).sqrt().recip());
        let block = |start: usize| {
            let rows = QUERY_BLOCK.min(count - start);
            let seen = first + start + rows;
            let queries = queries
                .clone()
                .narrow(0, start, rows)
                .reshape([rows, kv_heads, group * head_size])
                .swap_dims(0, 1);
            let keys = keys.clone().narrow(1, 0, seen).swap_dims(1, 2); // [kv_heads, D, S]
            let scores = queries.reshape([kv_heads, rows * group, head_size]).matmul(keys); // [kv_heads, T × group, S]
            let mixed = shares(self.masked(scores, group)).matmul(values.clone().narrow(1, 0, seen));
            mixed
                .reshape([kv_heads, rows, group * head_size])
                .swap_dims(0, 1)
                .reshape([rows, heads * head_size])
        };
        Tensor::cat((0..count).step_by(QUERY_BLOCK).map(block).collect(), 0)
    }

    /// Only the last T columns of the scores hold a token's future.
    fn masked(&self, scores: Tensor<3>, group: usize) -> Tensor<3> {
        let [kv_heads, stacked, seen] = scores.dims();
        let rows = stacked / group;
        if rows == 1 {
            return scores;
        }
        let row =
            |row: usize| (0..rows).map(move |column| if column > row / group { -1e30_f32 } else { 0.0 });
        let mask = TensorData::new((0..stacked).flat_map(row).collect(), [1, stacked, rows]);
        let corner = Tensor::from_data(mask, &self.device) + scores.clone().narrow(2, seen - rows, rows);
        scores.slice_assign([0..kv_heads, 0..stacked, seen - rows..seen], corner)
    }
}

/// `down(silu(gate(x)) * up(x))`
fn feed_forward(layer: &Layer, x: Tensor<2>) -> Tensor<2> {
    layer.down.apply(swish(layer.gate.apply(x.clone())) * layer.up.apply(x))
}
