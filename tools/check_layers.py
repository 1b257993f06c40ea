"""Checks that includes point one way between the layers, and that Vulkan stays in daemon/gpu.

Usage, from the top of the repository: check_layers.py FILE...
"""

import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# Each layer may include these, and whatever these may include.
DIRECTLY_BELOW: dict[str, tuple[str, ...]] = {
    "daemon": ("daemon/http", "daemon/compiler"),
    "daemon/compiler": ("daemon/wgsl", "daemon/shader", "daemon/gpu"),
    "daemon/wgsl": ("daemon/base",),
    "daemon/http": ("daemon/api",),
    "daemon/api": ("daemon/bench",),
    "daemon/bench": ("daemon/engine",),
    "daemon/engine": ("daemon/plan", "daemon/shader", "daemon/gpu", "daemon/state"),
    "daemon/state": ("daemon/base",),
    "daemon/plan": ("daemon/base", "kernels"),
    "daemon/shader": ("daemon/base", "kernels"),
    "daemon/gpu": ("daemon/base",),
    "daemon/base": ("proto",),
    "client": ("proto",),
    "kernels": ("proto",),
    "proto": (),
}
VULKAN_LAYER = "daemon/gpu"
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(path: Path) -> str:
    """Each folder of daemon/ is a layer, and so is each other top-level folder."""
    depth = 2 if path.parts[0] == "daemon" else 1
    return "/".join(path.parent.parts[:depth])


def visible_from(layer: str) -> set[str]:
    return {layer}.union(*map(visible_from, DIRECTLY_BELOW[layer]))


def includes(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            yield number, match[1]


def resolve(name: str, includer: Path) -> Path | None:
    """The file of ours that an include names, if it names one."""
    for folder in (includer.parent, Path(), Path("daemon"), Path("client/include")):
        if (folder / name).is_file():
            return (folder / name).resolve().relative_to(Path.cwd())
    return None


@cache
def brings_vulkan(name: str, includer: Path) -> bool:
    header = resolve(name, includer)
    if header is None:
        return name.startswith("vulkan/")
    return any(brings_vulkan(inner, header) for _, inner in includes(header))


def faults(path: Path) -> Iterator[str]:
    layer = layer_of(path)
    if layer not in DIRECTLY_BELOW:
        yield f"{path}:1: {layer}/ is not a layer; give it its place in {Path(__file__).name}"
        return
    for number, name in includes(path):
        header = resolve(name, path)
        if header and layer_of(header) not in visible_from(layer):
            yield f"{path}:{number}: {layer} may not include {header}"
        elif layer != VULKAN_LAYER and brings_vulkan(name, path):
            yield f"{path}:{number}: {name} brings in Vulkan, which only {VULKAN_LAYER} may see"


def main(arguments: list[str]) -> int:
    paths = [Path(argument) for argument in arguments]
    found = [fault for path in paths if path.parts[0] != "tests" for fault in faults(path)]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
