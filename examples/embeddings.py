"""Finds the sentences that are nearest in meaning to a query, with all-MiniLM-L6-v2."""

import hashlib
import json
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

from bert import IDS, Encoder, Model, packing_ops, padded
from gpuserve_http import Array, Client, GpuserveError, Json, command_line, positive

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
    weights = model_file(folder, "model.safetensors")
    model = Model(
        prefix=f"bert-{hashlib.sha256(weights.read_bytes()).hexdigest()[:8]}.",
        layers=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        width=config["hidden_size"],
        eps=config["layer_norm_eps"],
    )
    packing = packing_ops(model)
    if not client.has(packing[0]["out"]):
        print("Uploading the weights", file=sys.stderr)
        client.put_safetensors(weights, model.prefix, "f32")
        client.run(packing)
    return model


def tokenize(folder: Path | None, sentences: list[str]) -> list[list[int]]:
    tokenizer = Tokenizer.from_file(str(model_file(folder, "tokenizer.json"))).compile()
    encodings = tokenizer.encode_batch(sentences, padding=None, truncation=Truncation(MAX_TOKENS))
    return [encoding.ids for encoding in encodings]


def indexing_program(model: Model) -> Json:
    """Embeds sentences into `corpus`, from row `first`. It writes a buffer, so has no `batch`."""
    encoder = Encoder(model)
    encoder.op("copy", x=encoder.vectors(), out="corpus", offset=["first", 0])
    return {"params": {"ids": IDS, "first": {"dtype": "i32"}}, "ops": encoder.ops}


def search_program(model: Model, k: int) -> Json:
    """Queries do not affect each other, so the daemon may merge the calls of many clients."""
    encoder = Encoder(model)
    cosines = encoder.op("matmul", a=encoder.vectors(), b="corpus", transpose_b=True)
    encoder.op("top_k", x=cosines, k=k, out="_best", indices="_rows")
    return {"params": {"ids": IDS}, "ops": encoder.ops, "return": ["_rows", "_best"], "batch": "n"}


def embed_corpus(client: Client, model: Model, sentences: list[list[int]], batch: int) -> None:
    """Makes the buffer `corpus`, with a row for each sentence. One call embeds each batch."""
    shape = f"{len(sentences)},{model.width}"
    client.request("PUT", f"/v1/buffers/corpus?dtype=f32&shape={shape}&zeros=true")
    client.put_program("index", indexing_program(model))
    for first in range(0, len(sentences), batch):
        client.call("index", ids=padded(sentences[first : first + batch]), first=first)


def search(client: Client, model: Model, queries: list[list[int]], k: int) -> tuple[Array, Array]:
    """For each query, the k nearest rows of `corpus` and their cosines."""
    client.put_program("search", search_program(model, k))
    outputs = client.call("search", ids=padded(queries))["outputs"]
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
    parser.add_argument("--batch", type=positive, default=32, help="sentences in one call")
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
