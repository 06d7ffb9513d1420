// A decoder with seeded random weights, and the slow, obvious forward pass that the engine must agree with.
import { byteTokenizer } from "./fixtures.js";
import { seeded, sum } from "./project.js";

const [VOCABULARY, HIDDEN, INNER, LAYERS, HEADS, KV_HEADS, HEAD] = [257, 32, 50, 2, 4, 2, 8];
const range = (length) => Array.from({ length }, (_, index) => index);

/** Every weight is a multiple of 1/128 below 2, which all three types hold exactly. */
function bytesOf(values, dtype) {
  const words = new Uint32Array(Float32Array.from(values).buffer);
  if (dtype === "F32") return Buffer.from(words.buffer);
  const half = (word) =>
    word << 1 === 0 ? 0 : ((word >>> 16) & 0x8000) | (((word & 0x7fffffff) >>> 13) - (112 << 10));
  return Buffer.from(Uint16Array.from(words, dtype === "F16" ? half : (word) => word >>> 16).buffer);
}

function safetensors(tensors, dtype) {
  const [header, parts] = [{ __metadata__: { format: "pt" } }, []];
  for (const [name, rows] of tensors) {
    const [start, bytes] = [sum(parts.map(({ length }) => length)), bytesOf(rows.flat(), dtype)];
    const shape = Array.isArray(rows[0]) ? [rows.length, rows[0].length] : [rows.length];
    header[name] = { dtype, shape, data_offsets: [start, start + bytes.length] };
    parts.push(bytes);
  }
  const [json, size] = [Buffer.from(JSON.stringify(header)), Buffer.alloc(8)];
  size.writeUInt32LE(json.length);
  return Buffer.concat([size, json, ...parts]);
}

/** `files` are a model's folder. */
export function tinyModel({ dtype = "BF16", shards = 1, ...settings } = {}) {
  const config = {
    model_type: "qwen2",
    vocab_size: VOCABULARY,
    hidden_size: HIDDEN,
    intermediate_size: INNER,
    num_hidden_layers: LAYERS,
    num_attention_heads: HEADS,
    num_key_value_heads: KV_HEADS,
    rms_norm_eps: 1e-6,
    rope_theta: 1e4,
    max_position_embeddings: 32_768,
    tie_word_embeddings: true,
    ...settings,
  };
  const random = seeded(5);
  const vector = (length, centre = 0) => range(length).map(() => centre + (random(97) - 48) / 128);
  const matrix = (rows, columns) => range(rows).map(() => vector(columns));
  const weights = {
    "model.embed_tokens.weight": matrix(VOCABULARY, HIDDEN),
    "model.norm.weight": vector(HIDDEN, 1),
  };
  if (!config.tie_word_embeddings) weights["lm_head.weight"] = matrix(VOCABULARY, HIDDEN);
  for (const layer of range(LAYERS).map((index) => `model.layers.${index}`)) {
    for (const [name, rows] of Object.entries({
      q: HIDDEN,
      k: KV_HEADS * HEAD,
      v: KV_HEADS * HEAD,
      o: HIDDEN,
    })) {
      weights[`${layer}.self_attn.${name}_proj.weight`] = matrix(rows, HIDDEN);
      if (config.model_type === "qwen2" && name !== "o")
        weights[`${layer}.self_attn.${name}_proj.bias`] = vector(rows);
    }
    for (const name of ["input", "post_attention"])
      weights[`${layer}.${name}_layernorm.weight`] = vector(HIDDEN, 1);
    for (const name of ["gate", "up"]) weights[`${layer}.mlp.${name}_proj.weight`] = matrix(INNER, HIDDEN);
    weights[`${layer}.mlp.down_proj.weight`] = matrix(HIDDEN, INNER);
  }
  const fileOf = (index) =>
    shards === 1 ? "model.safetensors" : `model-0000${(index % shards) + 1}-of-0000${shards}.safetensors`;
  const files = { "config.json": JSON.stringify(config), ...byteTokenizer() };
  for (const shard of range(shards))
    files[fileOf(shard)] = safetensors(
      Object.entries(weights).filter((_, index) => index % shards === shard),
      dtype,
    );
  if (shards > 1)
    files["model.safetensors.index.json"] = JSON.stringify({
      weight_map: Object.fromEntries(Object.keys(weights).map((name, index) => [name, fileOf(index)])),
    });
  return { files, logits: (tokens) => forward(config, weights, tokens) };
}

const dot = (a, b) => a.reduce((total, value, index) => total + value * b[index], 0);
const plus = (a, b) => a.map((value, index) => value + b[index]);
const head = (x, index) => x.slice(index * HEAD, (index + 1) * HEAD);

function frequency({ rope_theta, rope_scaling: scaling }, pair) {
  const plain = rope_theta ** ((-2 * pair) / HEAD);
  if (scaling?.rope_type !== "llama3") return plain / (scaling?.factor ?? 1);
  const turns = (scaling.original_max_position_embeddings * plain) / (2 * Math.PI);
  if (turns > scaling.high_freq_factor) return plain;
  if (turns < scaling.low_freq_factor) return plain / scaling.factor;
  const smooth = (turns - scaling.low_freq_factor) / (scaling.high_freq_factor - scaling.low_freq_factor);
  return ((1 - smooth) * plain) / scaling.factor + smooth * plain;
}

function forward(config, weights, tokens) {
  const linear = (name, x) =>
    weights[`${name}.weight`].map((row, index) => dot(row, x) + (weights[`${name}.bias`]?.[index] ?? 0));
  const norm = (name, x) =>
    x.map(
      (value, index) =>
        (value / Math.sqrt(dot(x, x) / HIDDEN + config.rms_norm_eps)) * weights[`${name}.weight`][index],
    );
  const rotated = (x, position) =>
    x.map((value, index) => {
      const angle = position * frequency(config, index % (HEAD / 2));
      return (
        value * Math.cos(angle) +
        (index % HEAD < HEAD / 2 ? -x[index + HEAD / 2] : x[index - HEAD / 2]) * Math.sin(angle)
      );
    });
  let states = tokens.map((token) => weights["model.embed_tokens.weight"][token]);
  for (const layer of range(LAYERS).map((index) => `model.layers.${index}`)) {
    const [keys, values] = [[], []];
    states = states.map((state, position) => {
      const [query, key, value] = [..."qkv"].map((name) =>
        linear(`${layer}.self_attn.${name}_proj`, norm(`${layer}.input_layernorm`, state)),
      );
      keys.push(rotated(key, position));
      values.push(value);
      const mixed = range(HEADS).flatMap((index) => {
        const [asked, shared] = [
          head(rotated(query, position), index),
          Math.floor(index / (HEADS / KV_HEADS)),
        ];
        const scores = keys.map((other) => Math.exp(dot(asked, head(other, shared)) / Math.sqrt(HEAD)));
        return range(HEAD).map(
          (place) =>
            dot(
              scores,
              values.map((other) => other[shared * HEAD + place]),
            ) / sum(scores),
        );
      });
      const attended = plus(state, linear(`${layer}.self_attn.o_proj`, mixed));
      const [gate, up] = ["gate", "up"].map((name) =>
        linear(`${layer}.mlp.${name}_proj`, norm(`${layer}.post_attention_layernorm`, attended)),
      );
      return plus(
        attended,
        linear(
          `${layer}.mlp.down_proj`,
          gate.map((open, index) => (open / (1 + Math.exp(-open))) * up[index]),
        ),
      );
    });
  }
  return linear(
    config.tie_word_embeddings ? "model.embed_tokens" : "lm_head",
    norm("model.norm", states.at(-1)),
  );
}
