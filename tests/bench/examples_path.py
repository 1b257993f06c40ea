"""Importing this makes the package and examples/ importable, so that benchmarks run their code."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "client/python"))
sys.path.append(str(ROOT / "examples"))
