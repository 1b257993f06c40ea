"""Finds the sentences that are nearest in meaning to a query, with all-MiniLM-L6-v2."""

import hashlib
import json
import sys
from pathlib import Path

import command_line

# isort: split
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

import gpuserve as gs
from bert import Encoder, padded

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


def load_encoder(folder: Path | None) -> Encoder:
    """Uploads the weights as named buffers, unless an earlier run has left them on the GPU."""
    config = json.loads(model_file(folder, "config.json").read_bytes())
    file = model_file(folder, "model.safetensors")
    prefix = f"bert-{hashlib.sha256(file.read_bytes()).hexdigest()[:8]}."
    names = [name for name in gs.buffers() if name.startswith(prefix)]
    weights = {name.removeprefix(prefix): gs.load(name) for name in names}
    if not weights:
        print("Uploading the weights", file=sys.stderr)
        weights = gs.load_safetensors(file, dtype=gs.float32, prefix=prefix)
    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    return Encoder(weights, layers, heads, config["layer_norm_eps"])


def tokenize(folder: Path | None, sentences: list[str]) -> list[list[int]]:
    tokenizer = Tokenizer.from_file(str(model_file(folder, "tokenizer.json"))).compile()
    encodings = tokenizer.encode_batch(sentences, padding=None, truncation=Truncation(MAX_TOKENS))
    return [encoding.ids for encoding in encodings]


def embed(encoder: Encoder, sentences: list[list[int]], batch: int) -> gs.Array:
    """A row for each sentence. One call embeds each batch."""
    batches = (sentences[first : first + batch] for first in range(0, len(sentences), batch))
    return gs.concat([encoder.embed(padded(each)) for each in batches])


def read_corpus(path: Path) -> list[str]:
    lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    if not any(lines):
        sys.exit(f"{path} holds no sentences")
    return [line for line in lines if line]


def main() -> None:
    parser, positive = command_line.make_parser(__doc__), command_line.positive
    parser.add_argument("queries", metavar="QUERY", nargs="+")
    parser.add_argument("--corpus", type=Path, metavar="FILE", help="a sentence on each line")
    parser.add_argument("--model", type=Path, metavar="FOLDER", help="in place of the hub's copy")
    parser.add_argument("--top", type=positive, default=3, help="matches to show for each query")
    parser.add_argument("--batch", type=positive, default=32, help="sentences in one call")
    args = parser.parse_args()

    corpus = read_corpus(args.corpus) if args.corpus else SAMPLE_CORPUS
    tokens = tokenize(args.model, corpus + args.queries)
    command_line.connect(args)
    encoder = load_encoder(args.model)
    gs.save("corpus", embed(encoder, tokens[: len(corpus)], args.batch))
    queries = embed(encoder, tokens[len(corpus) :], args.batch)
    cosines, rows = gs.nn.top_k(queries @ gs.load("corpus").T, min(args.top, len(corpus)))

    found = zip(args.queries, rows.tolist(), cosines.tolist(), strict=True)
    for query, its_rows, its_cosines in found:
        print(query)
        for row, cosine in zip(its_rows, its_cosines, strict=True):
            print(f"  {cosine:7.4f}  {corpus[row]}")


if __name__ == "__main__":
    command_line.run(main, UnicodeDecodeError)
