#!/usr/bin/env python3
"""Measures scikit-learn and plain array code on the Python package, beside its peers in one run.

Runs the daemon in GPUSERVE_BIN_DIR (by default build/bin), and prints a Markdown table, with its
progress on standard error. It needs PyTorch, and uses scikit-learn and CuPy if they are there.
Exits with 1 if a case fails, misses its target or lacks its peer.
"""

import os
import sys
from pathlib import Path

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads this when it is imported.
sys.path.append(str(Path(__file__).resolve().parents[2] / "client/python"))

from case_runner import make_parser, parse_options, run
from cases_arrays import CASES, PEERS

if __name__ == "__main__":
    sys.exit(run(CASES, parse_options(make_parser(__doc__, CASES), CASES), PEERS))
