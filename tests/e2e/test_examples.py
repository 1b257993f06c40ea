"""The programs in examples/, but for those of test_examples_llama.py and the real models."""

import contextlib
import math
import re
import subprocess
import sys

import numpy as np
import pytest

import bert
import conjugate_gradient
import gpuserve_http
from harness import PATIENCE
from harness.programs import call, finish_all, outputs_of


@pytest.fixture
def connection(client):
    with contextlib.closing(gpuserve_http.Client(client.url, client.namespace)) as connection:
        yield connection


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
        command = [sys.executable, conjugate_gradient.__file__, *options]
        printed = subprocess.check_output(command, text=True, timeout=PATIENCE)
        assert float(re.search(r"solve: (\S+)", printed)[1]) < 1e-10


def random_weights(model, rng):
    width = model.width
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
    for number in range(model.layers):
        shapes |= {f"encoder.layer.{number}.{name}": shape for name, shape in layer.items()}
    weights = {}
    for name, shape in shapes.items():
        scale = 1 / math.sqrt(width) if len(shape) == 2 else 1
        weights[f"{name}.weight"] = rng.standard_normal(shape, "f4") * scale
        weights[f"{name}.bias"] = rng.standard_normal(shape[0], "f4") / 10
    return weights


def embed_in_numpy(model, weights, tokens):
    """One sentence, and so with no padding or mask."""

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + model.eps)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def head(queries, keys, values):
        scores = np.exp(queries @ keys.T / math.sqrt(keys.shape[1]))
        return scores / scores.sum(1, keepdims=True) @ values

    x = weights["embeddings.word_embeddings.weight"][tokens].astype(float)
    x += weights["embeddings.position_embeddings.weight"][: len(tokens)]
    x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings.LayerNorm")
    for layer in (f"encoder.layer.{number}" for number in range(model.layers)):
        parts = [linear(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        heads = np.hstack(list(map(head, *(np.hsplit(part, model.heads) for part in parts))))
        x += linear(heads, f"{layer}.attention.output.dense")
        x = norm(x, f"{layer}.attention.output.LayerNorm")
        wide = linear(x, f"{layer}.intermediate.dense")
        wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        x = norm(x + linear(wide, f"{layer}.output.dense"), f"{layer}.output.LayerNorm")
    return x.mean(0) / np.linalg.norm(x.mean(0))


def load_random_model(connection, model, rng):
    weights = random_weights(model, rng)
    for name, weight in weights.items():
        connection.put(model.prefix + name, weight)
    connection.run(bert.packing_ops(model), [])
    return weights


def test_a_small_random_bert_matches_numpy(client, connection, rng):
    """So small that it takes no tiled matmul, which a CPU device is slow to compile."""
    model = bert.Model("small.", layers=2, heads=2, width=8)
    weights = load_random_model(connection, model, rng)
    sentences = [rng.integers(50, size=length).tolist() for length in (3, 1, 5)]
    expected = [embed_in_numpy(model, weights, tokens) for tokens in sentences]
    connection.put_program("embed", bert.embedding_program(model))
    ids = bert.padded(sentences)
    vectors = connection.call("embed", ids=ids)["outputs"]["_vectors"]
    np.testing.assert_allclose(vectors, expected, rtol=0, atol=1e-5)

    jobs = finish_all(client, [call("embed", ids=ids[:1]), call("embed", ids=ids[1:])])
    assert [job["merged"] for job in jobs] == [2, 2]
    merged = np.vstack([outputs_of(job)["_vectors"] for job in jobs])
    np.testing.assert_allclose(merged, expected, rtol=0, atol=1e-5)


def test_a_layer_is_seven_kernels(client, connection, rng):
    """Four matmuls, an attention and two norms: all else is folded into those."""
    load_random_model(connection, bert.Model("small.", layers=2, heads=2, width=32), rng)

    def count_steps(layers):
        model = bert.Model("small.", layers, heads=2, width=32)
        connection.put_program("embed", bert.embedding_program(model))
        job = call("embed", ids=[[1] * 8] * 2)
        return len(client.request("POST", "/v1/jobs", job, explain=True).json()["steps"])

    assert count_steps(2) - count_steps(1) == 7


def test_refusals_and_failed_jobs_are_raised(connection):
    with pytest.raises(gpuserve_http.GpuserveError, match="not_found"):
        connection.run([{"op": "transpose", "x": "missing"}], [])
    connection.put("index", np.array([2]))
    with pytest.raises(gpuserve_http.GpuserveError, match="index_out_of_range"):
        connection.run([{"op": "gather", "x": [1, 2], "index": "index"}], [])
