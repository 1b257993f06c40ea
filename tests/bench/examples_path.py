"""Importing this makes the modules in examples/ importable, so that benchmarks run their code."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "examples"))
