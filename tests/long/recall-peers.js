// Runs in Chromium. Each loads a model, and returns a function that answers a list of trials.
const blobOf = async (url) => (await fetch(url)).blob();

export async function ctxscope(threads) {
  const modules = ["local", "model-files", "runner", "experiments"].map(
    (name) => import(`/dist/lib/recall/${name}.js`),
  );
  const [{ LocalModel }, { fromFolder }, { newRun, runTrials }] = await Promise.all(modules);
  const names = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"];
  const files = new Map(
    await Promise.all(names.map(async (name) => [name, await blobOf(`/models/source/${name}`)])),
  );
  const model = new LocalModel(await fromFolder("model", files), {
    workers: threads,
    memoryBytes: Infinity,
    progress() {},
  });
  await model.load();
  let lanes;
  return async (plan) => {
    lanes ??= (await model.prepare(plan.groups, true)).lanes;
    const run = newRun(plan, model, true, null);
    await runTrials(plan, run, model, { lanes, onResult() {} });
    return run.results.toSorted((a, b) => a.trial - b.trial).map(({ answer }) => answer);
  };
}

const inTurn = (answer) => async (plan) => {
  const answers = [];
  for (const { prompt } of plan.groups.flat()) answers.push(await answer(prompt));
  return answers;
};

/** It reuses the cache for a shared start, as we do. */
export async function wllama(threads) {
  const { Wllama } = await import("/peers/@wllama/wllama/esm/index.js");
  const model = new Wllama(
    { default: "/peers/@wllama/wllama/esm/wasm/wllama.wasm" },
    { suppressNativeLog: true },
  );
  const settings = {
    n_ctx: 2048,
    n_parallel: 1,
    n_gpu_layers: 0,
    n_threads: threads,
    cache_type_k: "f32",
    cache_type_v: "f32",
  };
  await model.loadModel([await blobOf("/models/model.gguf")], settings);
  if (model.getNumThreads() !== threads) throw new Error(`wllama has ${model.getNumThreads()} threads`);
  return inTurn(
    async (prompt) =>
      (
        await model.createCompletion({
          prompt,
          max_tokens: 12,
          temperature: 0,
          stop: ["."],
          cache_prompt: true,
        })
      ).choices[0].text,
  );
}

export async function transformers(threads) {
  const { AutoModelForCausalLM, AutoTokenizer, env } =
    await import("/peers/@huggingface/transformers/dist/transformers.js");
  Object.assign(env, {
    allowLocalModels: true,
    allowRemoteModels: false,
    localModelPath: "/models/",
    useBrowserCache: false,
    useWasmCache: false,
  });
  const runtime = "/peers/onnxruntime-web/dist/ort-wasm-simd-threaded";
  Object.assign(env.backends.onnx.wasm, {
    numThreads: threads,
    wasmPaths: { mjs: `${runtime}.mjs`, wasm: `${runtime}.wasm` },
  });
  const tokenizer = await AutoTokenizer.from_pretrained("source");
  const session_options = { externalData: [{ path: "model.onnx.data", data: "onnx/model.onnx.data" }] };
  const model = await AutoModelForCausalLM.from_pretrained("source", {
    dtype: "fp32",
    device: "wasm",
    session_options,
  });
  const eos_token_id = [tokenizer.eos_token_id, ...tokenizer.encode(".", { add_special_tokens: false })];
  return inTurn(async (prompt) => {
    const inputs = tokenizer(prompt, { add_special_tokens: false });
    const output = await model.generate({ ...inputs, max_new_tokens: 12, do_sample: false, eos_token_id });
    return tokenizer.decode(output.tolist()[0].slice(inputs.input_ids.dims[1]), {
      skip_special_tokens: true,
    });
  });
}
