"""Runs outside programs."""

import subprocess

from harness import PATIENCE


def output(*command, stderr=subprocess.PIPE, **options):
    """Of a command that must succeed."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": stderr}
    result = subprocess.run(
        list(map(str, command)), text=True, timeout=PATIENCE, **streams, **options
    )
    assert result.returncode == 0, result.stdout + (result.stderr or "")
    return result.stdout
