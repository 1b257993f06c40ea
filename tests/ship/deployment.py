"""Starts the daemon as the files in deploy/ would, but in a folder and on loopback."""

import contextlib
import re
from pathlib import Path

import numpy as np

from harness import Daemon
from harness.daemon import ROOT

DEPLOY = ROOT / "deploy"
CONTAINERFILE = (DEPLOY / "container" / "Containerfile").read_text()
TOKEN = "long-enough-not-to-guess"


def image_variables():
    return dict(re.findall(r"(?m)^ENV (\w+)=(\S+)$", CONTAINERFILE))


def paths_in(text):
    return [Path(path) for path in re.findall(r"/[^,\s]+", text)]


def assert_paths_are_mounted(variables, writable, readable):
    """The daemon may not depend on a folder that a container's read-only root lacks."""
    for name, value in variables.items():
        mounts = readable if name == "GPUSERVE_TOKEN_FILE" else writable
        for path in paths_in(value):
            assert any(map(path.is_relative_to, mounts)), f"{name} is outside {mounts}"


def write_tokens(root, text=f"{TOKEN} vision kernels\n"):
    folder = root / "etc" / "gpuserve"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokens.new").write_text(text)
    (folder / "tokens.new").rename(folder / "tokens")


def relocate(text, root):
    text = re.sub(r"(?<![\w/])/(?=(etc|run|tmp|var)/)", f"{root}/", text)
    return re.sub(r"(0\.0\.0\.0|127\.0\.0\.1):\d+", "127.0.0.1:0", text)


@contextlib.contextmanager
def daemon_under(root, folders, arguments, variables):
    """Gives a daemon whose paths are all under `root`, where only `folders` are made for it."""
    for folder in folders:
        Path(f"{root}{folder}").mkdir(parents=True, exist_ok=True)
    daemon = Daemon(
        [relocate(argument, root) for argument in arguments],
        env={name: relocate(value, root) for name, value in variables.items()},
    )
    try:
        yield daemon
    finally:
        daemon.stop()


def assert_serves(client):
    client.put("w", np.float32([[1, 2]]), durable=True)
    assert client.get("w").tolist() == [[1, 2]]
