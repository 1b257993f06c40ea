"""examples/llama.py with the real SmolLM2-135M-Instruct, and with its tokenizer and template."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness import numpy_llama
from harness.model_python import run
from llama_checkpoint import read_model, upload
from llama_generation import Generation
from test_examples_llama import CONFIG, assert_follows, random_weights, write_checkpoint

EXAMPLE = Path(__file__).parents[2] / "examples/llama.py"
FETCH = Path(__file__).parent / "harness/hub_llama.py"

PROMPT = "Paris is the capital of France, and Rome is the capital of"
CONTINUATION = " Italy. The"
CHAT = (
    "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\nHi<|im_end|>\n"
    "<|im_start|>assistant\n"
)
ANSWER = "Olá 語🙂"  # Its last two characters are each split between tokens.


@pytest.fixture(scope="module")
def hub():
    """The model's folder, and the tokens of the texts above."""
    texts = PROMPT, CONTINUATION, CHAT, ANSWER
    folder, *tokens = json.loads(run(FETCH, *texts).stdout)
    return Path(folder), dict(zip(texts, tokens, strict=True))


def run_example(client, *arguments, status=0):
    daemon = ["--url", client.url, "--namespace", client.namespace]
    return run(EXAMPLE, *arguments, *daemon, "--bits", "32", status=status)


def test_logits_match_numpy(gs, client, hub):
    folder, tokens = hub
    text = tokens[PROMPT] + tokens[CONTINUATION]
    config = json.loads((folder / "config.json").read_bytes())
    weights = numpy_llama.read_safetensors(folder / "model.safetensors")
    expected = numpy_llama.logits(config, weights, text)
    model = read_model(folder, 32)
    upload(gs.default_device(), model, folder)
    generation = Generation(gs.default_device(), model, 32, logits=True)
    assert_follows(generation, text, [len(tokens[PROMPT]), 1, 1, 1], expected, 1e-3)

    # The example finds the model on the hub by itself, and its weights still on the daemon.
    done = run_example(client, PROMPT, "--raw", "--tokens", "1", "--context", "32")
    assert done.stdout == " Italy\n"
    assert "Uploading" not in done.stderr


@pytest.fixture
def scripted(hub, tmp_path, rng):
    """A folder with the real tokenizer, and a tiny model that follows a newline with ANSWER."""
    folder, tokens = hub
    script = [tokens[CHAT][-1], *tokens[ANSWER], 2]
    assert len(set(script)) == len(script)
    config = CONFIG | {"vocab_size": 49152, "tie_word_embeddings": False, "eos_token_id": 2}
    weights = {name: np.zeros_like(weight) for name, weight in random_weights(config, rng).items()}
    weights["model.norm.weight"] += 1
    for place, (token, following) in enumerate(itertools.pairwise(script)):
        weights["model.embed_tokens.weight"][token, place] = 1
        weights["lm_head.weight"][following, place] = 10
    write_checkpoint(tmp_path, config, weights)
    for name in "tokenizer.json", "tokenizer_config.json":
        shutil.copy(folder / name, tmp_path)
    return tmp_path


def test_a_chat_is_streamed_in_whole_characters(client, hub, scripted):
    _, tokens = hub
    length = len(tokens[CHAT])
    chat = ["Hi", "--system", "Be brief.", "--model", scripted]
    done = run_example(client, *chat)
    assert done.stdout == ANSWER + "\n"
    assert "Uploading" in done.stderr
    assert f"Read {length} tokens" in done.stderr

    # The cache fills within the last character.
    context = length + len(tokens[ANSWER]) - 2
    done = run_example(client, *chat, "--context", str(context), status=1)
    assert done.stdout == ANSWER[:-1] + "\n"
    assert f"context of {context}; raise --context" in done.stderr
    assert not [name for name in client.names() if "cache" in name]


def test_bad_input_is_named(client, scripted):
    def refusal(*arguments, status=1):
        stderr = run_example(client, "--model", scripted, *arguments, status=status).stderr
        assert "Traceback" not in stderr
        return stderr

    assert "no tokens" in refusal("", "--raw")
    assert "raise --context" in refusal("Hi", "--context", "3")
    assert "--temperature is nan" in refusal("Hi", "--temperature", "nan", status=2)
    (scripted / "chat_template.jinja").write_text("{{ raise_exception('No chats.') }}")
    assert "No chats.; --raw" in refusal("Hi")
    (scripted / "tokenizer.json").write_text("{")
    assert "cannot read" in refusal("Hi")
    assert not client.names()
