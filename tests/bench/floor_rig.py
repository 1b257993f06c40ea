"""A daemon under the load of bench_floors, with every job that it is given accounted for."""

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from comparison import WrongResultError
from server import Array, Json, Server, ServerError, daemon_path, serving

MEASUREMENT_SECONDS = 30  # After this, a run of bench_floors counts as a hang.


@dataclass(frozen=True)
class Request:
    """As it goes on the wire, and how many jobs it makes."""

    text: bytes
    jobs: int


def request(method: str, target: str, body: Any = None) -> Request:
    content = b"" if body is None else json.dumps(body, separators=(",", ":")).encode()
    lines = [f"{method} {target} HTTP/1.1", "Host: localhost"]
    if content:
        lines.append(f"Content-Length: {len(content)}")
    jobs = len(body) if isinstance(body, list) else int(bool(body) and "explain" not in target)
    return Request("\r\n".join([*lines, "", ""]).encode() + content, jobs)


class Laps:
    """What `bench_floors requests` measured, in seconds, with an element for each lap."""

    def __init__(self, rows: Array) -> None:
        start, end, self.queue, self.gpu, self.total = rows.T
        self.times = end - start
        self.rate = len(rows) / (end.max() - start.min())


def run_floors(columns: int, *arguments: object, stdin: bytes = b"") -> Array:
    command = [str(daemon_path().with_name("bench_floors")), *map(str, arguments)]
    result = subprocess.run(
        command, input=stdin, capture_output=True, timeout=MEASUREMENT_SECONDS, check=False
    )
    if result.returncode != 0:
        message = result.stderr.decode(errors="replace").strip()
        raise ServerError(f"bench_floors ended with {result.returncode}: {message}")
    return np.frombuffer(result.stdout).reshape(-1, columns)


@dataclass
class Rig:
    server: Server
    folder: Path  # Of the state, which a further daemon may share.
    tcp: str  # The daemon's addresses, as bench_floors takes them.
    unix: str

    def job_counts(self) -> Json:
        counts: Json = self.server.json("GET", "/v1/stats")["jobs"]
        return counts

    def laps(
        self, script: list[Request], seconds: float, connections: int = 1, pause: float = 0
    ) -> Laps:
        """Repeats the script on each connection. Every job that it makes must end up done."""
        before = self.job_counts()
        stdin = b"".join(item.text + b"\0" for item in script)
        laps = Laps(run_floors(5, "requests", self.tcp, connections, seconds, pause, stdin=stdin))
        after = self.job_counts()

        sent = len(laps.times) * sum(item.jobs for item in script)
        change = {key: after[key] - before[key] for key in after}
        if change["submitted"] != sent or change["done"] < sent or change["failed"]:
            raise WrongResultError(f"{sent} jobs were sent, but the counts changed by {change}")
        return laps

    def cpu_ticks(self) -> int:
        fields = Path(f"/proc/{self.server.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])  # utime and stime.

    def resident_bytes(self) -> int:
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) * 1024


@contextlib.contextmanager
def start_rig(cache_from: Rig | None = None) -> Iterator[Rig]:
    """A daemon with default settings, on TCP and a Unix socket."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        log, unix = folder / "log", f"unix:{folder}/socket"
        if cache_from:
            (folder / "cache").symlink_to(cache_from.folder / "cache")
        with serving(log, folder, "--listen", unix) as server:
            yield Rig(server, folder, str(server.port), unix)
