"""Runs $E2E_MODEL_PYTHON, which has the libraries that the rest of the suite does without."""

import os
import subprocess
import sys

import pytest

NOT_AT_HAND = 77  # A program's exit status if it lacks a library or a model.


def run(*arguments, status=0):
    python = os.environ.get("E2E_MODEL_PYTHON", sys.executable)
    done = subprocess.run([python, *arguments], capture_output=True, encoding="utf-8", timeout=900)
    if done.returncode == NOT_AT_HAND:
        pytest.skip(done.stdout.strip())
    assert done.returncode == status, done.stderr
    return done
