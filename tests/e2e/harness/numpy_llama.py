"""Llama's forward pass in NumPy, as its papers give it. It shares no code with the example.

It has no cache, and computes in f64.
"""

import json
import struct

import numpy as np


def read_safetensors(path):
    """The tensors of a file of bf16 or f32, as f32."""
    content = np.fromfile(path, np.uint8)
    (size,) = struct.unpack("<Q", content[:8])
    header = json.loads(content[8 : 8 + size].tobytes())
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in header.items():
        raw = content[8 + size :][slice(*entry["data_offsets"])]
        if entry["dtype"] == "BF16":
            raw = raw.view("<u2").astype("<u4") << 16
        tensors[name] = raw.view("<f4").reshape(entry["shape"])
    return tensors


def angular_frequencies(config, size):
    frequencies = 1 / config["rope_theta"] ** (np.arange(0, size, 2) / size)
    if not (scaling := config.get("rope_scaling")):
        return frequencies
    wavelengths, context = 2 * np.pi / frequencies, scaling["original_max_position_embeddings"]
    low, high, slowed = scaling["low_freq_factor"], scaling["high_freq_factor"], scaling["factor"]
    smooth = (context / wavelengths - low) / (high - low)
    return np.select(
        [wavelengths < context / high, wavelengths > context / low],
        [frequencies, frequencies / slowed],
        (1 - smooth) * frequencies / slowed + smooth * frequencies,
    )


def logits(config, weights, tokens):
    """A row for each token, with the logits of the one that follows it."""
    count, heads = len(tokens), config["num_attention_heads"]
    size = config.get("head_dim", config["hidden_size"] // heads)
    turns = np.exp(1j * np.outer(np.arange(count), angular_frequencies(config, size)))

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T

    def norm(x, name):
        mean_square = (x * x).mean(1, keepdims=True)
        return x / np.sqrt(mean_square + config["rms_norm_eps"]) * weights[f"{name}.weight"]

    def by_head(x):
        x = x.reshape(count, -1, size).swapaxes(0, 1)
        return x.repeat(heads // len(x), axis=0)

    def rope(x):
        return (x[..., : size // 2] + 1j * x[..., size // 2 :]) * turns

    x = weights["model.embed_tokens.weight"][tokens].astype(float)
    for layer in (f"model.layers.{number}" for number in range(config["num_hidden_layers"])):
        normalised = norm(x, f"{layer}.input_layernorm")
        q, k, v = (by_head(linear(normalised, f"{layer}.self_attn.{p}_proj")) for p in "qkv")
        scores = (rope(q) @ rope(k).conj().swapaxes(1, 2)).real / np.sqrt(size)
        scores = np.where(np.tri(count, dtype=bool), scores, -np.inf)
        shares = np.exp(scores - scores.max(2, keepdims=True))
        attended = shares / shares.sum(2, keepdims=True) @ v
        x += linear(np.hstack(list(attended)), f"{layer}.self_attn.o_proj")
        normalised = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (linear(normalised, f"{layer}.mlp.{part}_proj") for part in ("gate", "up"))
        x += linear(gate * (1 + np.tanh(gate / 2)) / 2 * up, f"{layer}.mlp.down_proj")
    head = "model.embed_tokens" if config["tie_word_embeddings"] else "lm_head"
    return linear(norm(x, "model.norm"), head)
