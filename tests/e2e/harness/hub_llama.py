"""A program that fetches SmolLM2, and prints its folder and the tokens of some texts, as JSON.

Usage: hub_llama.py TEXT...
The exit status is 77 if the model or a library is missing.
"""

import json
import sys

FILES = ["*config.json", "tokenizer.json", "model.safetensors"]

try:
    import jinja2  # noqa: F401
    from huggingface_hub import snapshot_download
    from tokenizers import Tokenizer

    folder = snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=FILES)
except Exception as error:
    print(f"this needs the hub, and tests/e2e/requirements.txt in E2E_MODEL_PYTHON: {error}")
    sys.exit(77)

tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json").compile()
print(json.dumps([folder, *(list(tokenizer.encode(text).ids) for text in sys.argv[1:])]))
