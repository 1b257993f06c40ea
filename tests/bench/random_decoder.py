"""The decoder that the benchmarks run: the example's, with random weights made on the device."""

import contextlib
import dataclasses
import random
from collections.abc import Iterator
from dataclasses import dataclass

import examples_path  # noqa: F401
from bench import Bench, progress
from server import Server

import gpuserve as gs
from llama_generation import Generation
from llama_ops import Model, packing_jobs


@dataclass(frozen=True)
class Setting:
    model: Model
    prompt: int  # The tokens that the cache holds when decoding starts.
    generated: int  # After this many more, decoding starts again from the end of the prompt.

    def new_prompt(self) -> list[int]:
        return random.choices(range(self.model.vocabulary), k=self.prompt)


# The shape of Llama 3.2 1B, which has 1.24 billion weights.
FULL = Setting(
    Model("", 16, 2048, 8192, heads=32, kv_heads=8, head_size=64, vocabulary=128256, tied=True),
    prompt=512,
    generated=128,
)
SMALL = Setting(
    Model("", 2, 128, 256, heads=4, kv_heads=2, head_size=32, vocabulary=512, tied=True),
    prompt=32,
    generated=8,
)


def setting_of(bench: Bench, bits: int) -> Setting:
    setting = SMALL if bench.small else FULL
    model = dataclasses.replace(setting.model, prefix=f"decoder{bits}.", bits=bits)
    return dataclasses.replace(setting, model=model)


def make_weights(device: gs.Device, model: Model) -> None:
    """They are scaled so that values stay near 1, and every layer shows in the logits."""
    if model.frequencies in gs.buffers(device=device):
        return
    progress(f"making weights of {model.bits} bits")
    ops = []
    for seed, (name, shape) in enumerate(model.weight_shapes().items()):
        expr = "1 + _ / 10" if len(shape) == 1 else f"_ * {shape[1] ** -0.5}"
        ops.append({"op": "random", "shape": shape, "dist": "normal", "seed": seed})
        ops.append({"op": "map", "expr": expr, "dtype": model.dtype, "out": model.prefix + name})
    for job in [ops, *packing_jobs(model)]:
        device.run({"ops": job})


@contextlib.contextmanager
def connection(server: Server, model: Model) -> Iterator[gs.Device]:
    """A connection to a daemon that has the model's weights."""
    with gs.Device(server.url, namespace="default") as device:
        make_weights(device, model)
        yield device


@contextlib.contextmanager
def generating(server: Server, setting: Setting, logits: bool = False) -> Iterator[Generation]:
    rows = setting.prompt + setting.generated
    with (
        connection(server, setting.model) as device,
        contextlib.closing(Generation(device, setting.model, rows, logits=logits)) as generation,
    ):
        yield generation
