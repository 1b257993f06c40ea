"""What the end-to-end tests share: the daemon as a process, and a client of its HTTP API."""

from harness.client import DTYPES, Client, Reply, assert_idle, npy_bytes, states, tensor_to_array
from harness.daemon import PATIENCE, Daemon, DaemonError, clean_environment, eventually, program
from harness.events import Events
from harness.slow_job import SlowJob, endless_ops

__all__ = [
    "DTYPES",
    "PATIENCE",
    "Client",
    "Daemon",
    "DaemonError",
    "Events",
    "Reply",
    "SlowJob",
    "assert_idle",
    "clean_environment",
    "endless_ops",
    "eventually",
    "npy_bytes",
    "program",
    "states",
    "tensor_to_array",
]
