"""Reads a Llama checkpoint's folder, as Hugging Face lays it out, and puts it on the daemon."""

import hashlib
import json
from dataclasses import fields
from pathlib import Path

import gpuserve as gs
from llama_ops import GROUP, Json, Model, RopeScaling, packing_jobs

# What config.json may say, where it says anything.
SUPPORTED: dict[str, list[object]] = {
    "model_type": ["llama", "mistral"],
    "hidden_act": ["silu"],
    "attention_bias": [False],
    "mlp_bias": [False],
    "rope_interleaved": [False],
    "partial_rotary_factor": [1],
    "sliding_window": [None],
    "quantization_config": [None],
}


class ModelError(Exception):
    """The checkpoint is damaged, or of a kind that the example cannot run."""


def read_json(path: Path) -> Json:
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise ModelError(f"{path.parent} has no {path.name}") from None
    except ValueError as error:
        raise ModelError(f"{path} is not JSON: {error}") from None
    if not isinstance(content, dict):
        raise ModelError(f"{path} is not a JSON object")
    return content


def weight_files(folder: Path) -> list[Path]:
    index, names = folder / "model.safetensors.index.json", ["model.safetensors"]
    if index.exists() and not (folder / names[0]).exists():
        names = sorted(set(read_json(index).get("weight_map", {}).values())) or names
    for name in names:
        if not (folder / name).is_file():
            raise ModelError(f"{folder} has no {name}")
    return [folder / name for name in names]


def require_supported(name: str, value: object, choices: list[object]) -> None:
    if value not in choices:
        wanted = " or ".join(map(json.dumps, choices))
        raise ModelError(f"the model's {name} is {json.dumps(value)}; only {wanted} is supported")


def count(config: Json, name: str, default: int | None = None) -> int:
    value = config.get(name) or default
    if not isinstance(value, int) or value < 1:
        raise ModelError(f"the model's {name} is {json.dumps(value)}, and must be 1 or more")
    return value


def read_rope_scaling(rope: Json) -> RopeScaling | None:
    kind = rope.get("rope_type", rope.get("type", "default"))
    require_supported("rope_type", kind, ["default", "llama3"])
    if kind == "default":
        return None
    try:
        return RopeScaling(**{field.name: rope[field.name] for field in fields(RopeScaling)})
    except KeyError as error:
        raise ModelError(f"the model's llama3 rope scaling has no {error}") from None


def require_fit(model: Model) -> None:
    if model.heads % model.kv_heads:
        raise ModelError(f"{model.heads} heads cannot share {model.kv_heads} heads of keys evenly")
    if model.head_size % 2 or model.head_size > 256:
        raise ModelError(f"a head's size is {model.head_size}, and must be even and at most 256")
    for width in model.width, model.inner_width, model.heads * model.head_size:
        if model.quantised and width % GROUP:
            raise ModelError(f"rows of {width} weights do not make groups of {GROUP}; use 16 bits")


def read_model(folder: Path, bits: int) -> Model:
    """Its prefix changes with its files' sizes and dates, which are quicker to get than a hash."""
    config = read_json(folder / "config.json")
    for name, choices in SUPPORTED.items():
        require_supported(name, config.get(name, choices[0]), choices)
    rope: Json = config.get("rope_parameters") or config.get("rope_scaling") or {}
    files = [
        (str(p.resolve()), p.stat().st_size, p.stat().st_mtime_ns) for p in weight_files(folder)
    ]
    digest = hashlib.sha256(json.dumps([config, files]).encode()).hexdigest()
    width, heads = count(config, "hidden_size"), count(config, "num_attention_heads")
    model = Model(
        prefix=f"llama-{digest[:8]}-{bits}.",
        layers=count(config, "num_hidden_layers"),
        width=width,
        inner_width=count(config, "intermediate_size"),
        heads=heads,
        kv_heads=count(config, "num_key_value_heads", heads),
        head_size=count(config, "head_dim", width // heads),
        vocabulary=count(config, "vocab_size"),
        tied=config.get("tie_word_embeddings", False),
        bits=bits,
        eps=config.get("rms_norm_eps", 1e-6),
        rope_theta=(config | rope).get("rope_theta", 10000),
        rope_scaling=read_rope_scaling(rope),
    )
    require_fit(model)
    return model


def read_stop_tokens(folder: Path) -> set[int]:
    tokens: set[int] = set()
    for path in folder / "config.json", folder / "generation_config.json":
        ids = read_json(path).get("eos_token_id") if path.exists() else None
        tokens.update([ids] if isinstance(ids, int) else ids or [])
    return tokens


def upload(device: gs.Device, model: Model, folder: Path) -> None:
    """Uploads the weights, and has the device join and quantise them. It keeps no others."""
    found: dict[str, list[int]] = {}
    wanted = model.weight_shapes()
    dtype = gs.float32 if model.dtype == "f32" else gs.float16

    def free(names: set[str]) -> None:
        for name in names:
            gs.delete(model.prefix + name, device=device)

    for path in weight_files(folder):
        tensors = gs.load_safetensors(path, dtype=dtype, prefix=model.prefix, device=device)
        found |= {name: list(tensor.shape) for name, tensor in tensors.items()}
        del tensors  # Or else deleting a buffer would make a copy for its array.
    for name, shape in wanted.items():
        if found.get(name) != shape:
            free(set(found))
            fault = f"has the shape {found[name]}" if name in found else "is missing"
            raise ModelError(f"the tensor {name} {fault}; by config.json it should be {shape}")
    free(found.keys() - wanted.keys())
    for ops in packing_jobs(model):
        device.run({"ops": ops})
