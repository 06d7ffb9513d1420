"""Converts a model for the peers of recall-bench.js, in f32.

usage: peer_models.py HUB_ID FOLDER
Needs llama.cpp's convert_hf_to_gguf.py on the path, and gguf, onnx-ir, onnxruntime-genai, torch and transformers.
"""

import subprocess
import sys
from pathlib import Path

import onnx
from huggingface_hub import snapshot_download

folder = Path(sys.argv[2])
source = folder / "source"
snapshot_download(sys.argv[1], local_dir=source, allow_patterns=["*.json", "*.safetensors"])
subprocess.run(["convert_hf_to_gguf.py", source, "--outtype", "f32", "--outfile", folder / "model.gguf"], check=True)

# With fused attention, and logits for the last position only.
builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-p", "fp32", "-e", "cpu", "-c", folder / "cache"]
options = ["--extra_options", "prune_lm_head=true", "hf_token=false"]
subprocess.run([*builder, "-i", source, "-o", source / "onnx", *options], check=True)

# transformers.js takes an open dimension of the cache for zero.
model = onnx.load(source / "onnx/model.onnx", load_external_data=False)
for value in model.graph.input:
    if value.name.startswith("past_key_values"):
        value.type.tensor_type.shape.dim[3].dim_value = 64
onnx.save(model, source / "onnx/model.onnx")
