"""The buffers that hold one process's arrays.

They form one of the daemon's groups. Each has a short ttl, which does not run while the group is
held. So they last as long as this process does, even if it is suspended, and no longer.
"""

import itertools
import json
import queue
import re
import secrets
import threading
import weakref
from contextlib import suppress

from gpuserve import errors
from gpuserve._remote.connection import Connection, Request, path_of
from gpuserve._remote.hold import Hold

POLL_SECONDS = 0.1


def is_heap_name(name: str) -> bool:
    return re.match(r"py[0-9a-f]{16}\.", name) is not None


class Buffer:
    """A buffer with a name of its own, which outlives this object."""

    __slots__ = ("__weakref__", "name")

    def __init__(self, name: str) -> None:
        self.name = name


class OwnedBuffer(Buffer):
    """A buffer that is freed with this object."""

    __slots__ = ("boot",)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.boot: str | None = None  # Of the daemon that made it.


Dropped = weakref.ref[OwnedBuffer]


class Heap:
    """Names buffers, and frees each from a thread of its own once it has been dropped."""

    def __init__(self, connection: Connection, linger: int) -> None:
        self.group = f"py{secrets.token_hex(8)}"
        self.linger = linger
        self._connection = connection
        self._numbers = itertools.count()
        self._names: dict[Dropped, str] = {}
        # Its `put` is in C. A finaliser in Python would swallow a Ctrl-C that came while it ran.
        self._dropped: queue.SimpleQueue[Dropped | threading.Event | None] = queue.SimpleQueue()
        self._unfreed: list[Dropped] = []  # To try again once the daemon answers.
        self._freer = threading.Thread(target=self._free_dropped, daemon=True)
        self._starting = threading.Lock()
        self._hold: Hold | None = None
        self._closed = False

    def allocate(self, name: str = "") -> OwnedBuffer:
        """Only chooses the name. Whatever creates the buffer must give it `linger` as its ttl."""
        self.start()
        buffer = OwnedBuffer(name or f"{self.group}.{next(self._numbers)}")
        self._names[weakref.ref(buffer, self._dropped.put)] = buffer.name
        return buffer

    def start(self) -> None:
        if self._closed:
            raise errors.ArrayLostError("this device has been closed; connect again")
        with self._starting:
            if self._freer.ident is None:
                self._freer.start()
            self._hold = self._hold or Hold(self._connection, self.group, self._retry_unfreed)

    def settle(self) -> None:
        """Waits until all the buffers that have been dropped are freed."""
        freed = threading.Event()
        self._dropped.put(freed)
        while self._freer.is_alive() and not freed.wait(POLL_SECONDS):
            pass

    def close(self) -> None:
        """Frees every buffer now, or else leaves them to expire."""
        self.settle()
        self.abandon()
        names, self._names = self._names, {}
        if ops := [{"op": "free", "x": name} for name in list(names.values())]:
            body = json.dumps({"ops": ops}).encode()
            with suppress(errors.GpuserveError):
                self._connection.ask(Request("POST", "/v1/jobs", {"wait": 0}, body), retry=0)

    def abandon(self) -> None:
        """Stops the threads, and leaves the buffers to expire."""
        self._closed = True
        self._dropped.put(None)
        if self._hold:
            self._hold.end()

    def disown(self) -> None:
        """For a forked child, in which the threads do not exist."""
        if self._hold:
            self._hold.disown()

    def _free_dropped(self) -> None:
        while (item := self._dropped.get()) is not None:
            if isinstance(item, threading.Event):
                item.set()
            elif name := self._names.get(item):
                self._free(item, name)

    def _free(self, dropped: Dropped, name: str) -> None:
        try:
            with suppress(errors.NotFoundError):
                self._connection.ask(Request("DELETE", path_of("buffers", name)), retry=0)
            self._names.pop(dropped, None)
        except errors.GpuserveError:
            self._unfreed.append(dropped)

    def _retry_unfreed(self) -> None:
        for _ in range(len(self._unfreed)):
            self._dropped.put(self._unfreed.pop())
