"""Finds the sentences that are nearest in meaning to a query, with all-MiniLM-L6-v2."""

import hashlib
import json
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

from bert import Model, embedding_jobs, packing_ops
from gpuserve_http import Array, Client, GpuserveError, command_line, positive

HUB_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 256  # Where sentence-transformers cuts this model's input.
SAMPLE_CORPUS = [
    "The cat sleeps on the warm windowsill.",
    "Knead the dough, and let it rise for an hour.",
    "The central bank raised interest rates again.",
    "A graphics card runs thousands of threads at once.",
    "Heavy rain is expected along the coast tonight.",
    "She scored the winning goal in extra time.",
]


def model_file(folder: Path | None, name: str) -> Path:
    path = folder / name if folder else Path(hf_hub_download(HUB_MODEL, name))
    if not path.is_file():
        sys.exit(f"{folder} has no {name}; --model takes a folder with the files of {HUB_MODEL}")
    return path


def load_model(client: Client, folder: Path | None) -> Model:
    """Uploads the weights, unless an earlier run has left them on the GPU."""
    config = json.loads(model_file(folder, "config.json").read_bytes())
    weights = model_file(folder, "model.safetensors").read_bytes()
    model = Model(
        prefix=f"bert-{hashlib.sha256(weights).hexdigest()[:8]}.",
        layers=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        width=config["hidden_size"],
        eps=config["layer_norm_eps"],
    )
    packing = packing_ops(model)
    if not client.has(packing[0]["out"]):
        print("Uploading the weights", file=sys.stderr)
        client.request("PUT", f"/v1/buffers?format=safetensors&prefix={model.prefix}", weights)
        client.run(packing, returning=[])
    return model


def tokenize(folder: Path | None, sentences: list[str]) -> list[list[int]]:
    tokenizer = Tokenizer.from_file(str(model_file(folder, "tokenizer.json"))).compile()
    encodings = tokenizer.encode_batch(sentences, padding=None, truncation=Truncation(MAX_TOKENS))
    return [encoding.ids for encoding in encodings]


def embed_corpus(client: Client, model: Model, sentences: list[list[int]], batch: int) -> None:
    """Makes the buffer `corpus`, with a row for each sentence. One request embeds each batch."""
    shape = f"{len(sentences)},{model.width}"
    client.request("PUT", f"/v1/buffers/corpus?dtype=f32&shape={shape}&zeros=true")
    for first in range(0, len(sentences), batch):
        jobs = embedding_jobs(model, sentences[first : first + batch], out="rows")
        copy = {"op": "copy", "x": "rows", "out": "corpus", "offset": [first, 0]}
        client.run([copy], returning=[], after=jobs)


def search(client: Client, model: Model, queries: list[list[int]], k: int) -> tuple[Array, Array]:
    """For each query, the k nearest rows of `corpus` and their cosines."""
    jobs = embedding_jobs(model, queries, out="queries")
    ops: list[dict[str, object]] = [
        {"op": "matmul", "a": "queries", "b": "corpus", "transpose_b": True, "out": "_cosines"},
        {"op": "top_k", "x": "_cosines", "k": k, "out": "_best", "indices": "_rows"},
    ]
    outputs = client.run(ops, returning=["_rows", "_best"], after=jobs)["outputs"]
    return outputs["_rows"], outputs["_best"]


def read_corpus(path: Path) -> list[str]:
    lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    if not any(lines):
        sys.exit(f"{path} holds no sentences")
    return [line for line in lines if line]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("queries", metavar="QUERY", nargs="+")
    parser.add_argument("--corpus", type=Path, metavar="FILE", help="a sentence on each line")
    parser.add_argument("--model", type=Path, metavar="FOLDER", help="in place of the hub's copy")
    parser.add_argument("--top", type=positive, default=3, help="matches to show for each query")
    parser.add_argument("--batch", type=positive, default=32, help="sentences in one job")
    args = parser.parse_args()

    corpus = read_corpus(args.corpus) if args.corpus else SAMPLE_CORPUS
    tokens = tokenize(args.model, corpus + args.queries)
    client = Client(args.url, args.namespace)
    model = load_model(client, args.model)
    embed_corpus(client, model, tokens[: len(corpus)], args.batch)
    rows, cosines = search(client, model, tokens[len(corpus) :], min(args.top, len(corpus)))

    for query, its_rows, its_cosines in zip(args.queries, rows, cosines, strict=True):
        print(query)
        for row, cosine in zip(its_rows, its_cosines, strict=True):
            print(f"  {cosine:7.4f}  {corpus[row]}")


if __name__ == "__main__":
    try:
        main()
    except (GpuserveError, OSError, UnicodeDecodeError) as error:
        sys.exit(str(error))
