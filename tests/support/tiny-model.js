// A decoder with seeded random weights, as the files of a model's folder.
import { byteTokenizer } from "./fixtures.js";
import { seeded } from "./project.js";

const [VOCABULARY, HIDDEN, INNER, LAYERS, HEADS, KV_HEADS] = [257, 32, 50, 2, 4, 2];
const KEYS = (HIDDEN / HEADS) * KV_HEADS;
const IN_LAYER = {
  "input_layernorm.weight": [HIDDEN],
  "self_attn.q_proj.weight": [HIDDEN, HIDDEN],
  "self_attn.q_proj.bias": [HIDDEN],
  "self_attn.k_proj.weight": [KEYS, HIDDEN],
  "self_attn.k_proj.bias": [KEYS],
  "self_attn.v_proj.weight": [KEYS, HIDDEN],
  "self_attn.v_proj.bias": [KEYS],
  "self_attn.o_proj.weight": [HIDDEN, HIDDEN],
  "post_attention_layernorm.weight": [HIDDEN],
  "mlp.gate_proj.weight": [INNER, HIDDEN],
  "mlp.up_proj.weight": [INNER, HIDDEN],
  "mlp.down_proj.weight": [HIDDEN, INNER],
};

function weights() {
  const shapes = { "model.embed_tokens.weight": [VOCABULARY, HIDDEN], "model.norm.weight": [HIDDEN] };
  for (let layer = 0; layer < LAYERS; layer++)
    for (const [name, shape] of Object.entries(IN_LAYER)) shapes[`model.layers.${layer}.${name}`] = shape;

  const [random, header, values] = [seeded(5), {}, []];
  for (const [name, shape] of Object.entries(shapes)) {
    const [start, size] = [values.length, shape[0] * (shape[1] ?? 1)];
    const centre = name.endsWith("norm.weight") ? 1 : 0;
    values.push(...Array.from({ length: size }, () => centre + (random(97) - 48) / 128));
    header[name] = { dtype: "F32", shape, data_offsets: [start * 4, values.length * 4] };
  }
  const [json, length] = [Buffer.from(JSON.stringify(header)), Buffer.alloc(8)];
  length.writeUInt32LE(json.length);
  return Buffer.concat([length, json, Buffer.from(Float32Array.from(values).buffer)]);
}

export function tinyModel() {
  const config = {
    model_type: "qwen2",
    vocab_size: VOCABULARY,
    hidden_size: HIDDEN,
    intermediate_size: INNER,
    num_hidden_layers: LAYERS,
    num_attention_heads: HEADS,
    num_key_value_heads: KV_HEADS,
    rms_norm_eps: 1e-6,
    max_position_embeddings: 32_768,
    tie_word_embeddings: true,
  };
  return {
    files: { "config.json": JSON.stringify(config), "model.safetensors": weights(), ...byteTokenizer() },
  };
}
