"""Runs gpuctl."""

import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess

from harness import PATIENCE, clean_environment, program


@contextlib.contextmanager
def terminal():
    """Opens a pseudo-terminal. Yields the program's end, and the end that the test uses."""
    screen, device = pty.openpty()
    with os.fdopen(screen, "r+b", 0) as shown, os.fdopen(device, "wb", 0) as written:
        yield written, shown


def read_until(screen, marker):
    seen = b""
    while marker not in seen:
        assert select.select([screen], [], [], PATIENCE)[0], seen
        seen += screen.read(4096)
    return seen


def _heed_signals():
    """Restores signals that gpuctl would inherit as ignored from a background or nohup run."""
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP:
        signal.signal(number, signal.SIG_DFL)


class Gpuctl:
    """Runs gpuctl in one folder, always on one URL."""

    def __init__(self, url, folder, namespace=None):
        self.folder = folder
        self.variables = {"GPUSERVE_URL": url}
        self._prefix = ["--namespace", namespace] if namespace else []

    def start(self, *arguments, **streams):
        return subprocess.Popen(
            [program("gpuctl"), *self._prefix, *map(str, arguments)],
            cwd=self.folder,
            env=clean_environment(**self.variables),
            preexec_fn=_heed_signals,
            **{**dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE), **streams},
        )

    def run(self, *arguments, stdin=b"", **streams):
        with self.start(*arguments, **streams) as process:
            out, err = process.communicate(stdin, PATIENCE)
        assert not re.search(rb"Sanitizer|runtime error", err), err.decode()
        return process.returncode, out, err.decode()

    def bytes(self, *arguments, **options):
        status, out, err = self.run(*arguments, **options)
        assert (status, err) == (0, "")
        return out

    def text(self, *arguments, **options):
        return self.bytes(*arguments, **options).decode()

    def json(self, *arguments, **options):
        return json.loads(self.bytes(*arguments, "--json", **options))

    def fails(self, *arguments, status=1, **options):
        """Returns the message."""
        result = self.run(*arguments, **options)
        assert result[0] == status, result
        return result[2]

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}
