"""What the end-to-end tests share: the daemon as a process, and a client of its HTTP API."""

from harness.client import DTYPES, Client, Reply, npy_bytes, tensor_to_array
from harness.daemon import PATIENCE, Daemon, DaemonError, clean_environment, eventually, program
from harness.slow_job import SlowJob

__all__ = [
    "DTYPES",
    "PATIENCE",
    "Client",
    "Daemon",
    "DaemonError",
    "Reply",
    "SlowJob",
    "clean_environment",
    "eventually",
    "npy_bytes",
    "program",
    "tensor_to_array",
]
