"""Runs $E2E_MODEL_PYTHON, which has the libraries that the rest of the suite does without."""

import importlib.util
import os
import subprocess
import sys

import pytest

from harness.daemon import ROOT, clean_environment

NOT_AT_HAND = 77  # A program's exit status if it lacks a library or a model.
PYTHON = os.environ.get("E2E_MODEL_PYTHON", sys.executable)


def require(module):
    """Skips the test if that Python is not named, and this one lacks the module."""
    if "E2E_MODEL_PYTHON" not in os.environ and not importlib.util.find_spec(module):
        pytest.skip(f"this needs {module}, so set E2E_MODEL_PYTHON")


def run(*arguments, status=0, **more_variables):
    variables = clean_environment(PYTHONPATH=ROOT / "client/python", **more_variables)
    done = subprocess.run(
        [PYTHON, *arguments], env=variables, capture_output=True, encoding="utf-8", timeout=900
    )
    if done.returncode == NOT_AT_HAND:
        pytest.skip(done.stdout.strip())
    assert done.returncode == status, done.stderr
    return done
