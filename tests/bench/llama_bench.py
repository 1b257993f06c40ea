"""Runs llama.cpp's llama-bench on a GGUF of random weights, in the shape of our decoder."""

import functools
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import examples_path  # noqa: F401
import numpy as np
from bench import progress
from random_decoder import Setting

from llama_ops import Model

FORMATS = {16: "F16", 8: "Q8_0", 4: "Q4_0"}
DISTINCT_ROWS = 256  # Each matrix repeats these, since quantising in NumPy is slow.
REPETITIONS = 5
PATIENCE = 180  # Seconds.


def write_gguf(path: Path, model: Model, rows: int) -> None:
    """Every matrix has the one format, as ours do."""
    import gguf  # Nothing else needs the package.

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(model.layers)
    writer.add_context_length(rows)
    writer.add_embedding_length(model.width)
    writer.add_feed_forward_length(model.inner_width)
    writer.add_head_count(model.heads)
    writer.add_head_count_kv(model.kv_heads)
    writer.add_rope_dimension_count(model.head_size)
    writer.add_rope_freq_base(model.rope_theta)
    writer.add_layer_norm_rms_eps(model.eps)
    writer.add_vocab_size(model.vocabulary)
    writer.add_tokenizer_model("none")

    rng, kind = np.random.default_rng(0), gguf.GGMLQuantizationType[FORMATS[model.bits]]

    @functools.cache
    def matrix(height: int, width: int) -> np.ndarray:
        distinct = rng.standard_normal((DISTINCT_ROWS, width), np.float32) / width**0.5
        return gguf.quantize(distinct, kind)[np.arange(height) % DISTINCT_ROWS]

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.layers)
    for name, shape in model.weight_shapes().items():
        name = names.get_name(name, try_suffixes=[".weight"])
        if len(shape) == 1:
            writer.add_tensor(name, np.ones(shape, np.float32))
        else:
            writer.add_tensor(name, matrix(*shape), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def tokens_a_second(program: Path, setting: Setting, decoding: bool, any_device: bool) -> float:
    """In decoding after the prompt, or else in reading the prompt. It is the median of its runs."""
    work = ["-p", setting.prompt, "-n", 0]
    if decoding:
        work = ["-p", 0, "-d", setting.prompt, "-n", setting.generated]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "random.gguf"
        progress(f"writing a GGUF in {FORMATS[setting.model.bits]}")
        write_gguf(file, setting.model, 2 * setting.prompt)
        progress("running llama-bench")
        command = [
            program,
            "-m",
            file,
            "-ngl",
            99,
            "-fa",
            1,
            "-r",
            REPETITIONS,
            "-o",
            "json",
            *work,
        ]
        done = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE
        )
    if done.returncode != 0:
        raise RuntimeError(f"llama-bench exited with {done.returncode}: {done.stderr[-500:]}")
    (result,) = json.loads(done.stdout)
    ran_on = f"{result['backends']} ({result['gpu_info'] or 'no GPU'})"
    progress(f"llama.cpp build {result['build_number']} ran on {ran_on}")
    if not (any_device or ("Vulkan" in result["backends"] and result["gpu_info"])):
        raise RuntimeError(f"llama-bench ran on {ran_on}, and must run on a GPU through Vulkan")
    return statistics.median(result["samples_ts"])
