"""examples/embeddings.py with the real all-MiniLM-L6-v2, against ONNX Runtime.

The test is alone in its file so that CTest shows when it is skipped.
"""

import os
from pathlib import Path

import numpy as np
import pytest

from harness.model_python import run

EXAMPLE = Path(__file__).parents[2] / "examples/embeddings.py"
REFERENCE = Path(__file__).parent / "harness/onnx_embeddings.py"

CORPUS = [
    "A dog barks.",
    "Prices rose by 3% last month, said the bank.",
    "Crème brûlée needs a blowtorch.",
    "Snow!",
    "The train to Kyoto leaves at noon.",
    "He tuned his guitar.",
]
QUERIES = ["inflation", "How do I make a French dessert?"]


def test_embeddings_and_search_match_onnx_runtime(client, tmp_path):
    folder = run(REFERENCE, tmp_path / "expected.npy", *CORPUS, *QUERIES).stdout.strip()
    corpus, queries = np.split(np.load(tmp_path / "expected.npy"), [len(CORPUS)])

    (tmp_path / "corpus.txt").write_text("\r\n\r\n".join(CORPUS), encoding="utf-8-sig")
    example = [EXAMPLE, *QUERIES, "--corpus", tmp_path / "corpus.txt", "--batch", "3", "--top", "2"]
    example += ["--url", client.url, "--namespace", client.namespace]
    submitted = client.stats()["jobs"]["submitted"]
    first = run(*example, "--model", folder)
    # Joining the weights, three calls, saving the corpus, the search, and freeing at exit
    assert client.stats()["jobs"]["submitted"] == submitted + 7
    np.testing.assert_allclose(client.get("corpus"), corpus, rtol=0, atol=1e-4)

    lines = iter(first.stdout.splitlines())
    for query, cosines in zip(QUERIES, queries @ corpus.T, strict=True):
        assert next(lines) == query
        for row in np.argsort(-cosines)[:2]:
            cosine, sentence = next(lines).split(maxsplit=1)
            assert (float(cosine), sentence) == (pytest.approx(cosines[row], abs=1e-4), CORPUS[row])

    # Where the model is the hub's, the example must find it there by itself.
    second = run(*example, *(["--model", folder] if os.environ.get("E2E_MODEL") else []))
    assert second.stdout == first.stdout
    assert "Uploading" in first.stderr
    assert "Uploading" not in second.stderr
