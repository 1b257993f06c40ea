"""The example's decoder through HTTP, by the wall, with one call for each token.

The sides take turns. A round is a run of tokens, timed as a whole, and a figure is from the median
round. llama-bench runs by itself, straight afterwards.
"""

import contextlib
import functools
import itertools
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import examples_path  # noqa: F401
import llama_bench
import torch
from bench import Bench, Case, progress
from comparison import Figures, Side, at_least, require_within, under
from decoder_peer import Peer
from lean_client import LeanClient
from random_decoder import Setting, connection, generating, setting_of
from server import start_server

from llama_generation import Generation
from llama_ops import Decoder

LOGIT_TOLERANCE = 0.03  # Of the largest logit. Both sides round to f16, in different places.
NO_DRIVER_CACHE = {"MESA_SHADER_CACHE_DISABLE": "true", "__GL_SHADER_DISK_CACHE": "0"}


def in_a_row(step: Callable[[], object]) -> Side:
    def side(count: int) -> list[float]:
        step()  # The device changes over from the other side's process.
        start = time.perf_counter()
        for _ in range(count):
            step()
        return [(time.perf_counter() - start) * 1000 / count]

    return side


class Decoding:
    """Feeds each token back in at the next position. Each method gets one token, in its own way."""

    def __init__(self, generation: Generation, setting: Setting, lean: LeanClient) -> None:
        self.generation, self.setting, self.lean = generation, setting, lean
        self.token = int(generation.read(setting.new_prompt())["_token"])

    def rewind_if_full(self) -> None:
        if self.generation.position == self.generation.rows:
            self.generation.position = self.setting.prompt

    def send(self, body: str) -> dict:
        document = self.lean.run(body.encode())
        self.token = document["outputs"]["_token"]["data"]
        self.generation.position += 1
        return document

    def by_program(self) -> dict:
        self.rewind_if_full()
        program, args = self.generation.call_for([self.token])
        return self.send(json.dumps({"program": program, "args": args}))

    def by_example(self) -> None:
        self.rewind_if_full()
        self.token = int(self.generation.read([self.token])["_token"])

    @functools.cached_property
    def job_text(self) -> str:
        """With gaps for the numbers, so that Python need not write it anew for each token."""
        decoder = Decoder(self.setting.model, self.generation.cache, 1, "%(at)d", "%(length)d")
        decoder.choose(decoder.layers({"dtype": "i32", "data": ["%(token)d"]}, offsets=0), None)
        text = json.dumps({"ops": decoder.ops, "return": ["_token"]}, separators=(",", ":"))
        return text.replace('"%', "%").replace(')d"', ")d")

    def by_job(self) -> dict:
        self.rewind_if_full()
        at = self.generation.position
        return self.send(self.job_text % {"token": self.token, "at": at, "length": at + 1})


@contextlib.contextmanager
def decoding_of(bench: Bench, setting: Setting) -> Iterator[Decoding]:
    with (
        generating(bench.server, setting) as generation,
        contextlib.closing(LeanClient(bench.server.port)) as lean,
    ):
        yield Decoding(generation, setting, lean)


def checked_peer(bench: Bench, setting: Setting) -> tuple[Peer, float]:
    """PyTorch's decoder with a prompt in its cache, and how far our logits are from its own."""
    progress("checking the logits against PyTorch's")
    errors = []
    with generating(bench.server, setting, logits=True) as generation:
        peer = Peer(bench.server, setting.model, generation.rows, bench.device)
        for tokens in setting.new_prompt(), [1], [2]:
            expected = peer.logits(tokens, generation.position).float().cpu()
            ours = torch.tensor(generation.read(tokens)["_logits"])
            error = ((ours - expected).abs().max() / expected.abs().max()).item()
            errors.append(require_within(error, LOGIT_TOLERANCE))
    return peer, max(errors)


@contextlib.contextmanager
def noting_failure(what: str, notes: list[str]) -> Iterator[None]:
    """A peer that fails leaves its column empty, and the others are still measured."""
    try:
        yield
    except Exception as error:
        notes.append(f"{what} failed: {type(error).__name__}: {str(error)[:500]}")
        progress(notes[-1])


def pytorch_sides(
    bench: Bench, peer: Peer, tokens: list[int], position: int, notes: list[str]
) -> dict[str, Side]:
    held = torch.tensor(tokens, device=bench.device)
    eager = peer.chooser(held, position, compiled=False)
    sides = {"eager": in_a_row(eager)}
    if bench.compiles:
        progress("compiling PyTorch's decoder")
        with noting_failure("torch.compile", notes):
            compiled = peer.chooser(held, position, compiled=True)
            logits = peer.logits(tokens, position).float()
            require_within(float(1 - logits[compiled()] / logits.max()), LOGIT_TOLERANCE)
            sides["compiled"] = in_a_row(compiled)
    return sides


def rates_of(bench: Bench, tokens: int, **sides: Side) -> dict[str, float]:
    rates = {name: tokens * 1000 / ms for name, ms in bench.race(**sides).items()}
    progress("tokens a second: " + ", ".join(f"{name} {rate:.0f}" for name, rate in rates.items()))
    return rates


def llama_cpp_rate(
    bench: Bench, setting: Setting, decoding: bool, notes: list[str]
) -> float | None:
    if bench.llama_bench:
        with noting_failure("llama.cpp", notes):
            return llama_bench.tokens_a_second(bench.llama_bench, setting, decoding, bench.small)
    return None


def figures_of(
    rates: dict[str, float], llama_cpp: float | None, rivals: list, error: float, notes: list[str]
) -> Figures:
    return Figures(
        "tokens/s",
        rates["ours"],
        eager=rates.get("eager"),
        compiled=rates.get("compiled"),
        llama_cpp=llama_cpp,
        ratio=rates["ours"] / max(rivals) if all(rivals) else None,
        error=error,
        note="; ".join(notes),
    )


def describe_call(document: dict) -> str:
    return f"{document['dispatches']} dispatches; {document['timing']['gpu_ms']:.3g} ms on the GPU"


def decode(bench: Bench, bits: int) -> Figures:
    setting, notes = setting_of(bench, bits), []
    with decoding_of(bench, setting) as decoding:
        sides = {"ours": in_a_row(decoding.by_program), "example": in_a_row(decoding.by_example)}
        rates = rates_of(bench, 1, **sides)
        notes.append(describe_call(decoding.by_program()))
        peer, error = checked_peer(bench, setting)
        if bits == 16:
            sides |= pytorch_sides(bench, peer, [1], setting.prompt, notes)
            rates = rates_of(bench, 1, **sides)
    notes.append(f"{rates['example']:.0f} through the Python package")
    llama_cpp = llama_cpp_rate(bench, setting, True, notes)
    rivals = [llama_cpp, rates.get("compiled")] if bits == 16 else [llama_cpp]
    return figures_of(rates, llama_cpp, rivals, error, notes)


def prompt(bench: Bench) -> Figures:
    setting = setting_of(bench, 16)
    tokens = setting.new_prompt()
    with generating(bench.server, setting) as generation:

        def read() -> None:
            generation.position = 0
            generation.read(tokens)

        rates_of(bench, len(tokens), ours=in_a_row(read))
        generation.position = 0
        program, args = generation.call_for(tokens)
        notes = [describe_call(generation.device.run({"program": program, "args": args}))]
        peer, error = checked_peer(bench, setting)
        sides = pytorch_sides(bench, peer, tokens, 0, notes)
        rates = rates_of(bench, len(tokens), ours=in_a_row(read), **sides)
    llama_cpp = llama_cpp_rate(bench, setting, False, notes)
    return figures_of(rates, llama_cpp, [llama_cpp], error, notes)


def ordinary_jobs(bench: Bench) -> Figures:
    """Each token sends all the ops, with its id and its position written in them as numbers."""
    setting = setting_of(bench, 16)
    with decoding_of(bench, setting) as decoding:
        first, texts = decoding.token, []
        for step in decoding.by_job, decoding.by_program:
            decoding.token, decoding.generation.position = first, setting.prompt
            texts.append([step()["outputs"]["_token"]["data"] for _ in range(4)])
        if texts[0] != texts[1]:
            raise ValueError(f"the jobs gave the tokens {texts[0]}, and the program {texts[1]}")
        misses = bench.server.json("GET", "/v1/stats")["plans"]["misses"]
        sides = {"ours": in_a_row(decoding.by_job), "program": in_a_row(decoding.by_program)}
        rates = rates_of(bench, 1, **sides)
        misses = bench.server.json("GET", "/v1/stats")["plans"]["misses"] - misses
        note = f"the program gets {rates['program']:.0f}; {len(decoding.job_text) // 1000} KB a job"
        note += f"; {describe_call(decoding.by_job())}; {misses} new plans while timing"
    return Figures("tokens/s", rates["ours"], ratio=rates["ours"] / rates["program"], note=note)


def first_token(bench: Bench, state: Path) -> Figures:
    """Times all that the example does once the weights are there, on a daemon of its own."""
    setting, start = setting_of(bench, 16), time.perf_counter()
    with start_server(state, **NO_DRIVER_CACHE) as server:
        listening = time.perf_counter() - start
        with connection(server, setting.model) as device:
            tokens, before = setting.new_prompt(), server.json("GET", "/v1/stats")["cache"]
            start = time.perf_counter()
            generation = Generation(device, setting.model, setting.prompt + setting.generated)
            stored = time.perf_counter() - start
            generated = itertools.islice(generation.tokens_after(tokens), 2)
            first, second = (time.perf_counter() - start for _ in generated)
            compiled = server.json("GET", "/v1/stats")["cache"]["misses"] - before["misses"]
    note = (
        f"the programs were stored by {stored:.3g} s, and the second token came at {second:.3g} s; "
        f"{compiled} kernels compiled; the daemon listened {listening:.3g} s after its start"
    )
    progress(f"the first token came at {first:.3g} s; {note}")
    return Figures("s", first, note=note)


@functools.cache
def cold_and_restarted(bench: Bench) -> tuple[Figures, Figures]:
    with tempfile.TemporaryDirectory() as state:
        return first_token(bench, Path(state)), first_token(bench, Path(state))


CASES = [
    Case("decode_f16", functools.partial(decode, bits=16), at_least(1.1, "the faster peer")),
    Case("decode_8_bits", functools.partial(decode, bits=8), at_least(1.2, "llama.cpp's q8_0")),
    Case("decode_4_bits", functools.partial(decode, bits=4), at_least(1.2, "llama.cpp's q4_0")),
    Case("prompt", prompt, at_least(1.5, "llama.cpp")),
    Case("ordinary_jobs", ordinary_jobs, at_least(0.5, "the program")),
    Case("first_token_cold", lambda bench: cold_and_restarted(bench)[0], under(2)),
    Case("first_token_restarted", lambda bench: cold_and_restarted(bench)[1], under(0.3)),
]
