// Runs in Chromium. Each loads a model, and returns a function that answers an experiment and times that.
const blobOf = async (url) => (await fetch(url)).blob();

/** The lab's own worker, which is given a directory's settings and makes the prompts itself. */
export async function ctxscope(threads, files) {
  const worker = await globalThis.startWorker("lab-worker.js", threads);
  worker.send({ UseFolder: files.map((file) => ({ path: `model/${file.name}`, file })) });
  return async (directory) => {
    worker.send({
      Run: { source: "Folder", choice: { Directory: directory }, device: "Cpu", is_primed: true },
    });
    const results = [];
    let start;
    for (;;) {
      const { output } = await worker.next();
      // Its timed passes leave the start of a prompt in the cache, so they are counted.
      if (output.Progress?.label === "Timing the model") start = performance.now();
      if (output.Ask) worker.send("Proceed");
      if (output.Result) results[output.Result[0].trial] = output.Result[0];
      if (output.Idle) throw new Error(output.Idle);
      if (Object.hasOwn(output, "Idle")) return { results, ms: performance.now() - start };
    }
  };
}

const inTurn = (answer) => async (prompts) => {
  const [start, results] = [performance.now(), []];
  for (const prompt of prompts) results.push({ answer: await answer(prompt) });
  return { results, ms: performance.now() - start };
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
