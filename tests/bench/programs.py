#!/usr/bin/env python3
"""Measures stored programs through HTTP, beside PyTorch and llama.cpp in one run.

Runs the daemon in GPUSERVE_BIN_DIR (by default build/bin), and prints a Markdown table, with its
progress on standard error. Exits with 1 if a case fails, misses its target or lacks its peer.
"""

import shutil
import sys
from pathlib import Path

import cases_calls
import cases_decoder
import cases_model
import cases_profile
from case_runner import make_parser, parse_options, run
from comparison import PYTORCH

CASES = [*cases_decoder.CASES, *cases_profile.CASES, *cases_model.CASES, *cases_calls.CASES]


def main() -> int:
    parser = make_parser(__doc__, CASES)
    parser.add_argument(
        "--llama-bench",
        type=Path,
        metavar="PROGRAM",
        help="llama.cpp's, built for Vulkan; this also needs the package gguf",
    )
    options = parse_options(parser, CASES)
    if options.llama_bench and not shutil.which(options.llama_bench):
        parser.error(f"{options.llama_bench} is not a program")
    return run(CASES, options, PYTORCH | {"llama_cpp": "llama.cpp"}, options.llama_bench)


if __name__ == "__main__":
    sys.exit(main())
