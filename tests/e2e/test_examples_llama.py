"""The decoder of examples/llama.py, on tiny random models, against NumPy."""

import itertools
import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import llama_generation
from harness import numpy_llama
from llama_checkpoint import ModelError, read_model, read_stop_tokens, upload
from llama_generation import CacheFullError, Generation, Sampling
from test_safetensors import save

CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "vocab_size": 48,
    "rms_norm_eps": 1e-2,
    "rope_theta": 100,
    "tie_word_embeddings": True,
}
# Of the eight wavelengths, it keeps two, slows four and blends two.
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 48,
}


def random_weights(config, rng):
    width, inner, size = config["hidden_size"], config["intermediate_size"], config["head_dim"]
    queries, keys = config["num_attention_heads"] * size, config["num_key_value_heads"] * size
    shapes = {"model.embed_tokens": (config["vocab_size"], width), "model.norm": (width,)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head"] = shapes["model.embed_tokens"]
    for layer in (f"model.layers.{number}" for number in range(config["num_hidden_layers"])):
        shapes |= {
            f"{layer}.input_layernorm": (width,),
            f"{layer}.self_attn.q_proj": (queries, width),
            f"{layer}.self_attn.k_proj": (keys, width),
            f"{layer}.self_attn.v_proj": (keys, width),
            f"{layer}.self_attn.o_proj": (width, queries),
            f"{layer}.post_attention_layernorm": (width,),
            f"{layer}.mlp.gate_proj": (inner, width),
            f"{layer}.mlp.up_proj": (inner, width),
            f"{layer}.mlp.down_proj": (width, inner),
        }
    return {
        f"{name}.weight": np.float32(
            rng.normal(0, shape[1] ** -0.5, shape) if shape[1:] else rng.uniform(0.5, 1.5, shape)
        )
        for name, shape in shapes.items()
    }


def write_checkpoint(folder, config, weights, shards=1):
    (folder / "config.json").write_text(json.dumps(config))
    if shards == 1:
        (folder / "model.safetensors").write_bytes(save(weights))
        return
    files = {name: f"model-{i % shards}.safetensors" for i, name in enumerate(weights)}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    for file in set(files.values()):
        (folder / file).write_bytes(save({k: w for k, w in weights.items() if files[k] == file}))


@pytest.fixture
def connection(gs):
    return gs.default_device()


@pytest.fixture
def load(connection, tmp_path):
    def load(config, weights, bits=32, shards=1):
        write_checkpoint(tmp_path, config, weights, shards)
        model = read_model(tmp_path, bits)
        upload(connection, model, tmp_path)
        return model

    return load


def assert_follows(generation, tokens, pieces, expected, tolerance):
    """Reads the tokens in pieces of those lengths, and checks the logits after each."""
    for start, end in itertools.pairwise([0, *itertools.accumulate(pieces)]):
        outputs = generation.read(tokens[start:end])
        assert_allclose(outputs["_logits"], expected[end - 1], rtol=0, atol=tolerance)
        assert outputs["_token"] == outputs["_logits"].argmax()


@pytest.mark.parametrize(
    ("changes", "shards"),
    [({"tie_word_embeddings": False, "rope_scaling": LLAMA3}, 3), ({}, 1)],
    ids=["untied, scaled and sharded", "tied"],
)
def test_logits_match_numpy(connection, load, rng, monkeypatch, changes, shards):
    """Tokens are read over an earlier piece's padding, and in more than one piece."""
    monkeypatch.setattr(llama_generation, "LONGEST_PIECE", 16)
    config = CONFIG | changes
    weights, tokens = random_weights(config, rng), rng.integers(48, size=35).tolist()
    generation = Generation(connection, load(config, weights, shards=shards), 48, logits=True)
    expected = numpy_llama.logits(config, weights, tokens)
    assert_follows(generation, tokens, [5, 1, 1, 26, 1, 1], expected, 1e-4)


def as_stored(weight, bits):
    """What is left of a matrix in f16, or in groups of 32 whose extreme is the lowest integer."""
    weight = weight.astype(np.float16).astype(np.float32)
    if bits == 16 or weight.ndim == 1:
        return weight
    groups, half = weight.reshape(-1, 32), 2 ** (bits - 1)
    low, high = groups.min(1, keepdims=True), groups.max(1, keepdims=True)
    scales = (np.where(high > -low, high, low) / -half).astype(np.float16)
    levels = np.divide(groups, scales, out=np.zeros_like(groups), where=scales != 0)
    return (levels.round().clip(-half, half - 1) * scales).reshape(weight.shape)


@pytest.mark.parametrize(
    "bits", [4, *(pytest.param(bits, marks=pytest.mark.exhaustive) for bits in (8, 16))]
)
def test_narrow_weights(client, connection, load, bits):
    """The weights are fixed, since one that is nearly halfway might be rounded either way."""
    rng = np.random.default_rng(0)
    weights, tokens = random_weights(CONFIG, rng), rng.integers(48, size=7).tolist()
    weights["model.layers.0.mlp.up_proj.weight"][3] = 0
    model = load(CONFIG, weights, bits)
    down = client.get(f"{model.prefix}model.layers.1.down")
    assert down.nbytes * 8 == 32 * 64 * bits

    stored = {name: as_stored(weight, bits) for name, weight in weights.items()}
    stored["lm_head.weight"] = stored["model.embed_tokens.weight"]
    stored["model.embed_tokens.weight"] = as_stored(weights["model.embed_tokens.weight"], 16)
    expected = numpy_llama.logits(CONFIG | {"tie_word_embeddings": False}, stored, tokens)
    assert_follows(
        Generation(connection, model, 48, logits=True), tokens, [5, 1, 1], expected, 0.01
    )


def test_samples_follow_the_softmax_of_the_likeliest(connection, load):
    weights = random_weights(CONFIG, np.random.default_rng(0))
    generation = Generation(connection, load(CONFIG, weights), 48, Sampling(0.2, 3, 0))

    def sample(seed):
        generation.position, generation.sampling = 0, Sampling(0.2, 3, seed)
        return int(generation.read([7])["_token"])

    logits = numpy_llama.logits(CONFIG, weights, [7])[0]
    likeliest = np.argsort(-logits)[:3]
    odds = np.exp(logits[likeliest] / 0.2)
    samples = [sample(seed) for seed in range(300)]
    assert set(samples) == set(likeliest)
    shares = [samples.count(token) / len(samples) for token in likeliest]
    assert_allclose(shares, odds / odds.sum(), rtol=0, atol=0.07)
    assert [sample(seed) for seed in range(10)] == samples[:10]


def test_each_position_has_noise_of_its_own(connection, load, rng):
    """With no final norm's weight all the logits are 0, so only the noise chooses."""
    weights = random_weights(CONFIG, rng) | {"model.norm.weight": np.zeros(32, np.float32)}
    generation = Generation(connection, load(CONFIG, weights), 48, Sampling(1, 3, 2**32 - 1))
    assert set(itertools.islice(generation.tokens_after([1]), 30)) == {0, 1, 2}


def test_two_texts_share_a_model_until_their_caches_are_full(client, connection, load, rng):
    weights = random_weights(CONFIG, rng)
    model = load(CONFIG, weights)
    texts = [rng.integers(48, size=46).tolist() for _ in range(2)]
    generations = [Generation(connection, model, 48, logits=True) for _ in texts]
    for generation, text in zip(generations, texts, strict=True):
        for first in range(0, 46, 16):
            token = generation.read(text[first : first + 16])["_token"]
        text.append(int(token))

    submitted = client.stats()["jobs"]["submitted"]
    for generation, text in zip(generations, texts, strict=True):
        with pytest.raises(CacheFullError, match="49 tokens do not fit in a context of 48"):
            text.extend(generation.tokens_after(text[-1:]))
        logits = numpy_llama.logits(CONFIG, weights, text[:-1])[-3:]
        assert len(text) == 49
        assert_allclose(logits[range(3), text[-3:]], logits.max(1), rtol=0, atol=1e-4)
        generation.close()
    assert client.stats()["jobs"]["submitted"] == submitted + 4
    assert not [name for name in client.names() if "cache" in name]


def test_a_layer_is_seven_steps_and_the_cache_is_not_copied(client, connection, load, rng):
    """Four products, an attention, rotating the queries, and writing the cache."""

    def plan(layers):
        config = CONFIG | {"num_hidden_layers": layers}
        generation = Generation(connection, load(config, random_weights(config, rng)), 48)
        program, args = generation.call_for([1])
        job = {"program": program, "args": args}
        return client.request("POST", "/v1/jobs", job, explain=True).json()

    def count(plan):
        """A device may split a product or an attention, and join its parts in a further step."""
        return sum(not step["kernel"].endswith(("_join", "_merge")) for step in plan["steps"])

    short, long = plan(1), plan(2)
    assert count(long) - count(short) == 7
    assert long["memory"]["outputs_bytes"] == 0


def test_a_token_outside_the_vocabulary_leaves_the_cache_usable(gs, connection, load, rng):
    weights = random_weights(CONFIG, rng)
    generation = Generation(connection, load(CONFIG, weights), 48, logits=True)
    with pytest.raises(gs.IndexOutOfRangeError):
        generation.read([48])
    assert_follows(generation, [5], [1], numpy_llama.logits(CONFIG, weights, [5]), 1e-4)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"model_type": "gpt2"}, 'model_type is "gpt2"; only "llama" or "mistral"'),
        ({"attention_bias": True}, "attention_bias is true"),
        ({"sliding_window": 4096}, "sliding_window is 4096"),
        ({"rope_scaling": {"type": "yarn"}}, 'rope_type is "yarn"'),
        ({"rope_parameters": {"rope_type": "llama3"}}, "has no 'factor'"),
        ({"hidden_size": None}, "hidden_size is null"),
        ({"num_key_value_heads": 3}, "4 heads cannot share 3"),
        ({"head_dim": 512}, "size is 512"),
        ({"intermediate_size": 40}, "rows of 40 weights do not make groups of 32"),
    ],
)
def test_an_unsupported_model_is_refused(tmp_path, changes, words):
    write_checkpoint(tmp_path, CONFIG | changes, {})
    with pytest.raises(ModelError, match=re.escape(words)):
        read_model(tmp_path, 8)


def test_a_damaged_checkpoint_is_refused_and_leaves_nothing(client, load, rng, tmp_path):
    with pytest.raises(ModelError, match=r"has no config\.json"):
        read_model(tmp_path, 16)
    weights = random_weights(CONFIG, rng)
    with pytest.raises(ModelError, match=r"lm_head\.weight is missing"):
        load(CONFIG | {"tie_word_embeddings": False}, weights, shards=2)
    with pytest.raises(ModelError, match=r"has the shape \[48, 32\]; .* \[50, 32\]"):
        load(CONFIG | {"vocab_size": 50}, weights, shards=2)
    (tmp_path / "model-1.safetensors").unlink()
    with pytest.raises(ModelError, match=r"has no model-1\.safetensors"):
        read_model(tmp_path, 16)
    assert not client.names()


def test_settings_in_their_newer_places(tmp_path):
    write_checkpoint(tmp_path, CONFIG | {"rope_scaling": LLAMA3, "eos_token_id": 2}, {})
    older = read_model(tmp_path, 16)
    config = CONFIG | {"rope_parameters": LLAMA3 | {"rope_theta": 100}, "eos_token_id": 2}
    del config["rope_theta"]
    write_checkpoint(tmp_path, config, {})
    newer = read_model(tmp_path, 16)
    assert (newer.rope_theta, newer.rope_scaling) == (100, older.rope_scaling)
    assert newer.prefix != older.prefix
    (tmp_path / "generation_config.json").write_text('{"eos_token_id": [8, 9]}')
    assert read_stop_tokens(tmp_path) == {2, 8, 9}
