"""The programs in examples/, but for those of test_examples_llama.py and the real models."""

import math
import re
import subprocess
import sys

import numpy as np
import pytest

import bert
import conjugate_gradient
from harness import PATIENCE, Client, clean_environment
from harness.daemon import ROOT
from harness.tls import make_certificate

HEADS, EPS = 2, 1e-12


def run_example(name, *arguments, python=(), **variables):
    command = [sys.executable, *python, ROOT / f"examples/{name}.py", *arguments]
    variables = clean_environment(**{"PYTHONPATH": ROOT / "client/python", **variables})
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=PATIENCE)


def refusal(done):
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    return done.stderr


@pytest.fixture
def connection(gs):
    return gs.default_device()


@pytest.fixture
def _f64(device):
    if not device["features"]["f64"]["enabled"]:
        pytest.skip("the device has no f64")


@pytest.mark.usefixtures("_f64")
class TestConjugateGradient:
    def test_it_solves_in_one_job(self, client, connection, rng):
        a, b = conjugate_gradient.random_problem(150, rng)
        submitted = client.stats()["jobs"]["submitted"]
        x, iterations = conjugate_gradient.solve(connection, a, b)
        assert client.stats()["jobs"]["submitted"] == submitted + 1
        np.testing.assert_allclose(x, np.linalg.solve(a, b), rtol=0, atol=1e-9)
        assert 10 < iterations < 150

    def test_it_takes_an_iteration_for_each_distinct_eigenvalue(self, connection, rng):
        eigenvalues = np.tile([1.0, 2.0, 5.0], 50)
        b = rng.standard_normal(150)
        x, iterations = conjugate_gradient.solve(connection, np.diag(eigenvalues), b)
        np.testing.assert_allclose(x, b / eigenvalues, rtol=1e-11)
        assert iterations == 3

    def test_zero_solves_for_zero(self, connection):
        x, _ = conjugate_gradient.solve(connection, np.eye(150), np.zeros(150))
        np.testing.assert_array_equal(x, np.zeros(150))

    def test_too_few_iterations_are_an_error(self, connection, rng):
        a, b = conjugate_gradient.random_problem(150, rng)
        with pytest.raises(ArithmeticError, match="in 4 iterations"):
            conjugate_gradient.solve(connection, a, b, max_iterations=4)

    def test_the_program(self, client):
        options = ["--url", client.url, "--namespace", client.namespace, "--size", "150"]
        printed = run_example("conjugate_gradient", *options).stdout
        assert float(re.search(r"solve: (\S+)", printed)[1]) < 1e-10
        assert "A" in client.names()

    def test_tokens_tls_and_unix_sockets(self, start_daemon, tmp_path, socket_path):
        make_certificate(tmp_path)
        token, local = "x" * 20, f"unix:{socket_path}"
        (tmp_path / "tokens").write_text(f"{token} lab\n")
        files = {"--tls-cert": "cert.pem", "--tls-key": "key.pem", "--token-file": "tokens"}
        flags = [word for flag, name in files.items() for word in (flag, tmp_path / name)]
        url = start_daemon(*flags, "--listen", local).url

        def solve(**variables):
            return run_example("conjugate_gradient", "--size", "150", **variables)

        trust = {"GPUSERVE_CA_FILE": tmp_path / "cert.pem"}
        assert "150 unknowns" in solve(GPUSERVE_URL=url, GPUSERVE_TOKEN=token, **trust).stdout
        assert "A" in Client(local, token=token).names()
        assert "token" in refusal(solve(GPUSERVE_URL=local))
        assert "none.pem" in refusal(solve(GPUSERVE_URL=url, GPUSERVE_CA_FILE="none.pem"))


@pytest.mark.parametrize("name", ["conjugate_gradient", "embeddings", "llama"])
def test_it_says_how_to_install_the_package(name):
    done = run_example(name, python=["-S"], PYTHONPATH="")
    assert "pip install -r examples/requirements.txt" in refusal(done)


def random_weights(layers, width, rng):
    shapes = {
        "embeddings.word_embeddings": (50, width),
        "embeddings.position_embeddings": (16, width),
        "embeddings.token_type_embeddings": (2, width),
        "embeddings.LayerNorm": (width,),
    }
    layer = {
        **{f"attention.self.{part}": (width, width) for part in ("query", "key", "value")},
        "attention.output.dense": (width, width),
        "attention.output.LayerNorm": (width,),
        "intermediate.dense": (4 * width, width),
        "output.dense": (width, 4 * width),
        "output.LayerNorm": (width,),
    }
    for number in range(layers):
        shapes |= {f"encoder.layer.{number}.{name}": shape for name, shape in layer.items()}
    weights = {}
    for name, shape in shapes.items():
        scale = 1 / math.sqrt(width) if len(shape) == 2 else 1
        weights[f"{name}.weight"] = rng.standard_normal(shape, "f4") * scale
        weights[f"{name}.bias"] = rng.standard_normal(shape[0], "f4") / 10
    return weights


def embed_in_numpy(layers, weights, tokens):
    """One sentence, and so with no padding or mask."""

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + EPS)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def head(queries, keys, values):
        scores = np.exp(queries @ keys.T / math.sqrt(keys.shape[1]))
        return scores / scores.sum(1, keepdims=True) @ values

    x = weights["embeddings.word_embeddings.weight"][tokens].astype(float)
    x += weights["embeddings.position_embeddings.weight"][: len(tokens)]
    x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings.LayerNorm")
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        parts = [linear(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        heads = np.hstack(list(map(head, *(np.hsplit(part, HEADS) for part in parts))))
        x += linear(heads, f"{layer}.attention.output.dense")
        x = norm(x, f"{layer}.attention.output.LayerNorm")
        wide = linear(x, f"{layer}.intermediate.dense")
        wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        x = norm(x + linear(wide, f"{layer}.output.dense"), f"{layer}.output.LayerNorm")
    return x.mean(0) / np.linalg.norm(x.mean(0))


def load_encoder(gs, weights, layers):
    for name, weight in weights.items():
        gs.save(name, weight)
    return bert.Encoder({name: gs.load(name) for name in weights}, layers, HEADS, EPS)


def test_a_small_random_bert_matches_numpy_in_one_job(gs, client, rng, monkeypatch):
    """So small that it takes no tiled matmul, which a CPU device is slow to compile."""
    monkeypatch.setattr(bert, "LENGTH_STEP", 5)
    weights = random_weights(2, 8, rng)
    encoder = load_encoder(gs, weights, 2)
    for lengths in (3, 1, 5), (2, 4, 1):
        sentences = [rng.integers(50, size=length).tolist() for length in lengths]
        expected = [embed_in_numpy(2, weights, tokens) for tokens in sentences]
        submitted = client.stats()["jobs"]["submitted"]
        vectors = np.asarray(encoder.embed(bert.padded(sentences)))
        np.testing.assert_allclose(vectors, expected, rtol=0, atol=1e-5)
    assert client.stats()["jobs"]["submitted"] == submitted + 1


def test_a_layer_is_seven_kernels(gs, client, rng):
    """Four matmuls, an attention and two norms: all else is folded into those."""
    weights, ids = random_weights(2, 32, rng), np.ones((2, 8), np.int32)

    def count_steps(layers):
        encoder = load_encoder(gs, weights, layers)
        for name, weight in encoder.weights.items():
            gs.save(f"kept.{name}", weight)
            encoder.weights[name] = gs.load(f"kept.{name}")
        bert.Encoder.embed.store("embed", encoder, ids)
        job = {"program": "embed", "args": {"ids": ids.tolist()}}
        return len(client.request("POST", "/v1/jobs", job, explain=True).json()["steps"])

    assert count_steps(2) - count_steps(1) == 7
