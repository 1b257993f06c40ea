"""Answers or continues a prompt with a language model of the Llama family."""

import argparse
import contextlib
import itertools
import math
import secrets
import sys
import time
from pathlib import Path
from typing import NoReturn

import command_line

# isort: split
import jinja2
from huggingface_hub import snapshot_download
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import CompiledTokenizer, Tokenizer

import gpuserve as gs
from llama_checkpoint import ModelError, read_json, read_model, read_stop_tokens, upload
from llama_generation import CacheFullError, Generation, Sampling

HUB_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HUB_FILES = ["*config.json", "tokenizer.json", "chat_template.jinja", "model*.safetensors*"]


def find_model(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    try:
        return Path(snapshot_download(name, allow_patterns=HUB_FILES))
    except Exception as error:  # The hub's client and its HTTP library each have their own kinds.
        raise ModelError(f"{name} is not a folder, and the hub did not give it: {error}") from error


def read_tokenizer(folder: Path) -> CompiledTokenizer:
    try:
        return Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    except Exception as error:  # The library raises nothing narrower.
        raise ModelError(f"cannot read {folder / 'tokenizer.json'}: {error}") from error


def as_chat(folder: Path, prompt: str, system: str | None) -> str | None:
    """The prompt in the model's chat template, or None if it has none."""

    def refuse(message: str) -> NoReturn:
        raise jinja2.TemplateError(message)

    settings, file = folder / "tokenizer_config.json", folder / "chat_template.jinja"
    config = read_json(settings) if settings.exists() else {}
    template = file.read_text(encoding="utf-8") if file.exists() else config.get("chat_template")
    if isinstance(template, list):
        template = {each["name"]: each["template"] for each in template}.get("default")
    if not template:
        return None
    messages = [{"role": "system", "content": system}] if system is not None else []
    special = {
        name: token["content"] if isinstance(token, dict) else token
        for name, token in config.items()
        if name.endswith("_token")
    }
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    try:
        text: str = environment.from_string(template).render(
            messages=[*messages, {"role": "user", "content": prompt}],
            add_generation_prompt=True,
            raise_exception=refuse,
            strftime_now=time.strftime,
            **special,
        )
    except jinja2.TemplateError as error:
        raise ModelError(f"the chat template failed: {error}; --raw does without it") from error
    return text


def encode_prompt(
    folder: Path, tokenizer: CompiledTokenizer, args: argparse.Namespace
) -> list[int]:
    chat = None if args.raw else as_chat(folder, args.prompt, args.system)
    if chat is None and args.system is not None:
        raise ModelError("--system needs the model's chat template")
    # A template writes the special tokens itself.
    encoding = tokenizer.encode(
        chat or args.prompt, add_special_tokens=not chat, padding=None, truncation=None
    )
    return list(encoding.ids)


def parse_arguments() -> argparse.Namespace:
    parser = command_line.make_parser(__doc__)
    add, positive = parser.add_argument, command_line.positive
    add("prompt", metavar="PROMPT")
    add("--model", default=HUB_MODEL, help="a folder, or a name on the hub (default: %(default)s)")
    add("--bits", type=int, choices=[32, 16, 8, 4], default=16, help="of a weight (default: 16)")
    add("--system", metavar="TEXT", help="a system message for the chat template")
    add("--raw", action="store_true", help="continue the prompt, without the chat template")
    add("--tokens", type=positive, default=256, help="the most to generate (default: 256)")
    add("--context", type=positive, default=2048, help="rows in the cache (default: 2048)")
    add("--temperature", type=float, default=0, help="0, the default, takes the likeliest token")
    add("--top-k", type=positive, default=40, help="tokens to sample from (default: 40)")
    add("--seed", type=int, default=secrets.randbits(32), help="of the samples (default: random)")
    args = parser.parse_args()
    if not 0 <= args.temperature < math.inf:
        parser.error(f"--temperature is {args.temperature}, and must be 0 or more")
    if not 0 <= args.seed < 1 << 32:
        parser.error(f"--seed is {args.seed}, and must be from 0 to {(1 << 32) - 1}")
    return args


def stream_text(
    generation: Generation,
    tokenizer: CompiledTokenizer,
    prompt: list[int],
    stop: set[int],
    most: int,
) -> None:
    """Prints each token as it comes, but holds back a character until all its bytes are there."""
    stream = tokenizer.decode_stream(prompt, skip_special_tokens=True)
    times = [time.perf_counter()]
    try:
        for token in itertools.islice(generation.tokens_after(prompt), most):
            times.append(time.perf_counter())
            if token in stop:
                break
            print(stream.step(token) or "", end="", flush=True)
    finally:
        print(flush=True)
    report = f"Read {len(prompt)} tokens in {times[1] - times[0]:.2f} s"
    if len(times) > 2:
        report += f", and then wrote {(len(times) - 2) / (times[-1] - times[1]):.1f} a second"
    print(report, file=sys.stderr)


def main() -> None:
    args = parse_arguments()
    folder = find_model(args.model)
    model, tokenizer = read_model(folder, args.bits), read_tokenizer(folder)
    prompt = encode_prompt(folder, tokenizer, args)
    if not prompt:
        sys.exit("the prompt has no tokens")
    if len(prompt) > args.context:
        raise CacheFullError(f"the prompt has {len(prompt)} tokens, and the context {args.context}")

    device = command_line.connect(args)
    if model.frequencies not in gs.buffers():
        print("Uploading the weights", file=sys.stderr)
        upload(device, model, folder)
    sampling = Sampling(args.temperature, args.top_k, args.seed) if args.temperature else None
    with contextlib.closing(Generation(device, model, args.context, sampling)) as generation:
        stream_text(generation, tokenizer, prompt, read_stop_tokens(folder), args.tokens)


if __name__ == "__main__":
    try:
        command_line.run(main, ModelError)
    except CacheFullError as error:
        sys.exit(f"{error}; raise --context")
