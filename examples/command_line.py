"""What the examples' command lines share. Import it first, since it checks for the package."""

import argparse
import os
import sys
from collections.abc import Callable

try:
    import gpuserve as gs
except ModuleNotFoundError as error:
    sys.exit(f"{error}; at the top of the checkout, run: pip install -r examples/requirements.txt")


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser that has the arguments of `connect`."""
    parser = argparse.ArgumentParser(description=description and description.splitlines()[0])
    parser.add_argument("--url", help="the daemon's (default: GPUSERVE_URL, or the local one)")
    parser.add_argument("--namespace", help="(default: GPUSERVE_NAMESPACE, a token's, or examples)")
    return parser


def positive(text: str) -> int:
    """The type of an argument that counts something."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def connect(args: argparse.Namespace) -> gs.Device:
    chosen = os.environ.get("GPUSERVE_NAMESPACE") or os.environ.get("GPUSERVE_TOKEN")
    try:
        return gs.connect(args.url, namespace=args.namespace or (None if chosen else "examples"))
    except ValueError as error:
        sys.exit(str(error))


def run(main: Callable[[], None], *expected: type[Exception]) -> None:
    """Reports the errors of the package and of files, and any others given, in one line."""
    expected += gs.GpuserveError, OSError
    try:
        main()
    except expected as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
