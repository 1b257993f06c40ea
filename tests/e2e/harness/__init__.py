"""What the end-to-end tests share: the daemon as a process, and a client of its HTTP API."""

from harness.client import (
    DTYPES,
    Client,
    Reply,
    assert_idle,
    await_ready,
    npy_bytes,
    states,
    tensor_to_array,
)
from harness.daemon import PATIENCE, Daemon, DaemonError, clean_environment, eventually, program
from harness.events import Events
from harness.faults import Fault, Faults, faults_library
from harness.slow_job import SlowJob, endless_ops

__all__ = [
    "DTYPES",
    "PATIENCE",
    "Client",
    "Daemon",
    "DaemonError",
    "Events",
    "Fault",
    "Faults",
    "Reply",
    "SlowJob",
    "assert_idle",
    "await_ready",
    "clean_environment",
    "endless_ops",
    "eventually",
    "faults_library",
    "npy_bytes",
    "program",
    "states",
    "tensor_to_array",
]
