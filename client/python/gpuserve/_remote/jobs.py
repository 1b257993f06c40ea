"""Runs a job to its end, and reads and writes the arrays inside it."""

import base64
import secrets
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gpuserve import errors
from gpuserve._dtypes import BY_NAME, NAMES, HostArray, as_dtype, bfloat16
from gpuserve._remote.connection import Connection, Json, Request, path_of
from gpuserve._remote.progress import progress_bar

POLL_SECONDS = 1


def to_tensor(array: HostArray) -> Json:
    dtype = as_dtype(array.dtype)
    content = array.astype(dtype.newbyteorder("<"), copy=False).tobytes()
    return {
        "dtype": NAMES[dtype],
        "shape": array.shape,
        "base64": base64.b64encode(content).decode(),
    }


def from_tensor(tensor: Json) -> HostArray:
    content = bytearray(base64.b64decode(tensor["base64"]))
    return np.frombuffer(content, BY_NAME[tensor["dtype"]]).reshape(tensor["shape"])


def widen(array: HostArray) -> HostArray:
    """Makes bfloat16 into float32, whose upper half it is."""
    if array.dtype != bfloat16:
        return array
    return np.asarray(array["bfloat16"].astype(np.uint32) << 16).view(np.float32)


def run(connection: Connection, body: str) -> Json:
    """Returns the job once it is done. Its key makes it safe to send again."""
    headers = {"Idempotency-Key": secrets.token_hex(16)}
    post = Request("POST", "/v1/jobs", {"wait": POLL_SECONDS}, body.encode(), headers)
    try:
        job: Json = connection.ask(post)
        if not has_ended(job):
            job = follow(connection, job)
    except KeyboardInterrupt:
        cancel(connection, post)
        raise
    if job["state"] != "done":
        raise errors.from_problem(job["error"])
    return job


def has_ended(job: Json) -> bool:
    return job["state"] not in ("queued", "running")


def follow(connection: Connection, job: Json) -> Json:
    poll = Request("GET", path_of("jobs", job["id"]), {"wait": POLL_SECONDS})
    with progress_bar("computing", total=100, bar_format="{l_bar}{bar}| {elapsed}") as show:
        while not has_ended(job):
            job = connection.ask(poll)
            show(100 * job.get("progress", 0))
    return job


def cancel(connection: Connection, post: Request) -> None:
    """The job's id may not have come yet, but the same request gives it again."""
    with suppress(errors.GpuserveError):
        job = connection.ask(replace(post, query={"wait": 0}), retry=0)
        connection.ask(Request("DELETE", path_of("jobs", job["id"]), {"wait": 0}), retry=0)
