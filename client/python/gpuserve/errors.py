"""The exceptions for what a daemon refuses, and for jobs that fail.

Each is also the built-in exception that NumPy would raise, where there is one.
"""

from typing import Any

import numpy as np


class GpuserveError(Exception):
    """`code` is the daemon's, and `problem` is its whole problem document."""

    def __init__(self, detail: str, problem: dict[str, Any] | None = None) -> None:
        super().__init__(detail)
        self.problem = problem or {}
        self.code: str | None = self.problem.get("code")


class TransportError(GpuserveError, ConnectionError):
    """The daemon could not be reached, or the connection broke."""


class UnavailableError(GpuserveError):
    """The daemon is starting, stopping or too busy, or it lost its device."""


class AccessError(GpuserveError, PermissionError):
    """The token is missing or unknown, or lacks the right."""


class NotFoundError(GpuserveError, LookupError):
    """There is no such buffer, kernel or program."""


class ArrayLostError(GpuserveError):
    """The daemon no longer has an array's contents, as after a restart."""


class InvalidArgumentError(GpuserveError, ValueError):
    """A value, a shape, a dtype or a size was refused."""


class CompileError(InvalidArgumentError):
    """A kernel's source is wrong. `problem["diagnostics"]` says where."""


class OutOfMemoryError(GpuserveError, MemoryError):
    """The device, the disk or the namespace's quota is full."""


class IndexOutOfRangeError(GpuserveError, IndexError):
    """An index that was computed on the device is out of range."""


class SingularMatrixError(GpuserveError, np.linalg.LinAlgError):
    """A matrix is singular, or is not positive definite."""


class JobStoppedError(GpuserveError):
    """A job was cancelled, or ran out of time."""


_CODES: dict[type[GpuserveError], str] = {
    UnavailableError: "unavailable device_lost queue_full expired",
    AccessError: "unauthorized forbidden",
    NotFoundError: "not_found",
    ArrayLostError: "buffer_invalid",
    InvalidArgumentError: "bad_request invalid_argument shape_mismatch dtype_mismatch "
    "unsupported too_large",
    CompileError: "compile_error",
    OutOfMemoryError: "out_of_memory quota_exceeded",
    IndexOutOfRangeError: "index_out_of_range",
    SingularMatrixError: "singular",
    JobStoppedError: "cancelled timeout dependency_failed",
}
_CLASSES = {code: kind for kind, codes in _CODES.items() for code in codes.split()}


def from_problem(problem: dict[str, Any]) -> GpuserveError:
    """The exception for a problem document, or for a job's `error`."""
    detail = problem["detail"]
    if problem["code"] == "unauthorized":
        detail = "the token is missing or unknown; set GPUSERVE_TOKEN, or give connect token="
    return _CLASSES.get(problem["code"], GpuserveError)(detail, problem)


def replaced(name: str) -> ArrayLostError:
    return ArrayLostError(
        f'the buffer "{name}" has been replaced by one of another dtype or shape; load it again'
    )
