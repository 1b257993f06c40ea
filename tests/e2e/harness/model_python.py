"""Runs $E2E_MODEL_PYTHON, which has the libraries that the rest of the suite does without."""

import os
import subprocess
import sys

import pytest

from harness.daemon import ROOT, clean_environment

NOT_AT_HAND = 77  # A program's exit status if it lacks a library or a model.


def run(*arguments, status=0):
    python = os.environ.get("E2E_MODEL_PYTHON", sys.executable)
    variables = clean_environment(PYTHONPATH=ROOT / "client/python")
    done = subprocess.run(
        [python, *arguments], env=variables, capture_output=True, encoding="utf-8", timeout=900
    )
    if done.returncode == NOT_AT_HAND:
        pytest.skip(done.stdout.strip())
    assert done.returncode == status, done.stderr
    return done
