#!/usr/bin/env python3
"""Measures gpuserve beside PyTorch on one GPU in one run, and checks every result.

Runs the daemon in GPUSERVE_BIN_DIR (by default build/bin), and prints a Markdown table. Exits with
1 if a case fails or misses its target.
"""

import sys

import cases_matmul
import cases_memory
import cases_model
import cases_transfer
from case_runner import make_parser, parse_options, run

CASES = [*cases_matmul.CASES, *cases_model.CASES, *cases_memory.CASES, *cases_transfer.CASES]

if __name__ == "__main__":
    sys.exit(run(CASES, parse_options(make_parser(__doc__, CASES), CASES)))
