"""What the end-to-end tests share: the daemon as a process, and a client of its HTTP API."""

from harness.client import Client, Reply, npy_bytes, tensor_to_array
from harness.daemon import PATIENCE, Daemon, DaemonError, clean_environment, program

__all__ = [
    "PATIENCE",
    "Client",
    "Daemon",
    "DaemonError",
    "Reply",
    "clean_environment",
    "npy_bytes",
    "program",
    "tensor_to_array",
]
