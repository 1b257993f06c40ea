"""A program that embeds sentences with ONNX Runtime, sharing no code with the example.

Usage: onnx_embeddings.py OUT.npy SENTENCE...
The model is the hub's, or that in the folder $E2E_MODEL.
The exit status is 77 if the model or a library is missing.
"""

import os
import sys
from pathlib import Path

NOT_AT_HAND = 77
REPOSITORIES = {
    "config.json": "sentence-transformers/all-MiniLM-L6-v2",
    "tokenizer.json": "sentence-transformers/all-MiniLM-L6-v2",
    "model.safetensors": "sentence-transformers/all-MiniLM-L6-v2",
    "onnx/model.onnx": "Xenova/all-MiniLM-L6-v2",
}


def give_up(reason):
    print(reason)
    sys.exit(NOT_AT_HAND)


try:
    import numpy as np
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer
except ImportError as error:
    give_up(f"{error}: E2E_MODEL_PYTHON must be a Python that has tests/e2e/requirements.txt")


def model_file(name):
    if folder := os.environ.get("E2E_MODEL"):
        return str(Path(folder, name))
    try:
        return hf_hub_download(REPOSITORIES[name], name)
    except Exception as error:
        give_up(f"the hub did not give {name}, and E2E_MODEL names no folder: {error}")


def embed(session, ids):
    """One sentence, and so with no padding."""
    ids = np.array([ids], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    mean = session.run(["last_hidden_state"], inputs)[0][0].mean(axis=0)
    return mean / np.linalg.norm(mean)


files = {name: model_file(name) for name in REPOSITORIES}
tokenizer = Tokenizer.from_file(files["tokenizer.json"]).compile()
session = onnxruntime.InferenceSession(files["onnx/model.onnx"], providers=["CPUExecutionProvider"])
sentences = [tokenizer.encode(text, padding=None).ids for text in sys.argv[2:]]
np.save(sys.argv[1], [embed(session, ids) for ids in sentences])
print(Path(files["model.safetensors"]).parent)
