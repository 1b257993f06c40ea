"""The buffers that hold one process's arrays, and the threads that keep and free them.

The buffers form one of the daemon's groups. Each has a short ttl, which does not run while the
group is held. So they last as long as this process does, even if it is suspended, and no longer.
"""

import itertools
import json
import os
import queue
import re
import secrets
import socket
import threading
from contextlib import ExitStack, suppress

from gpuserve import errors
from gpuserve._remote.connection import Connection, Request, path_of

RECONNECT_SECONDS = 0.5
# The daemon sends a byte every 15 s, so a hold that is silent for longer than this is broken.
SILENCE_SECONDS = 40


def is_heap_name(name: str) -> bool:
    return re.match(r"py[0-9a-f]{16}\.", name) is not None


class Buffer:
    """A buffer with a name of its own, which outlives this object."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name


class OwnedBuffer(Buffer):
    """A buffer that is freed with this object."""

    __slots__ = ("_heap", "boot")

    def __init__(self, name: str, heap: "Heap") -> None:
        super().__init__(name)
        self._heap = heap
        self.boot: str | None = None  # Of the daemon that made it.

    def __del__(self) -> None:
        self._heap.drop(self.name)


class Heap:
    def __init__(self, connection: Connection, linger: int) -> None:
        self.group = f"py{secrets.token_hex(8)}"
        self.linger = linger
        self.allocated_bytes = 0  # In all, freed or not.
        self._connection = connection
        self._numbers = itertools.count()
        self._names: set[str] = set()
        # A finaliser may run anywhere, and this is the only queue that allows for that.
        self._dropped: queue.SimpleQueue[str | threading.Event | None] = queue.SimpleQueue()
        self._unfreed: list[str] = []  # To try again at the next heartbeat.
        self._starting = threading.Lock()
        self._hold: socket.socket | None = None
        self._closed = threading.Event()

    def allocate(self, size: int, name: str = "") -> OwnedBuffer:
        """Only chooses the name. Whatever creates the buffer must give it `linger` as its ttl."""
        self.start()
        name = name or f"{self.group}.{next(self._numbers)}"
        self._names.add(name)
        self.allocated_bytes += size
        return OwnedBuffer(name, self)

    def drop(self, name: str) -> None:
        self._dropped.put(name)

    def settle(self) -> None:
        """Waits until all the buffers that have been dropped are freed."""
        if self._hold and not self._closed.is_set():
            freed = threading.Event()
            self._dropped.put(freed)
            freed.wait()

    def start(self) -> None:
        if self._closed.is_set():
            raise errors.ArrayLostError("this device has been closed; connect again")
        with self._starting:
            if self._hold:
                return
            holding = self._open_hold()
            threading.Thread(target=self._keep, args=[holding], daemon=True).start()
            threading.Thread(target=self._free_dropped, daemon=True).start()

    def close(self) -> None:
        """Frees every buffer now, or else leaves them to expire."""
        self.settle()
        self.abandon()
        ops = [{"op": "free", "x": name} for name in self._names.copy()]
        self._names.clear()
        with suppress(errors.GpuserveError):
            if ops:
                body = json.dumps({"ops": ops}).encode()
                self._connection.ask(Request("POST", "/v1/jobs", {"wait": 0}, body), retry=0)

    def abandon(self) -> None:
        """Stops the threads, and leaves the buffers to expire."""
        self._closed.set()
        self._dropped.put(None)
        with suppress(OSError):
            if self._hold:
                self._hold.shutdown(socket.SHUT_RDWR)

    def disown(self) -> None:
        """For a forked child, which must neither end its parent's hold nor keep it open."""
        hold, self._hold = self._hold, None
        with suppress(OSError):
            if hold:
                os.close(hold.detach())

    def _open_hold(self) -> ExitStack:
        request = Request("POST", path_of("holds", self.group), repeatable=False)
        holding = ExitStack()
        self._heartbeats, self._hold = holding.enter_context(self._connection.open(request))
        self._hold.settimeout(SILENCE_SECONDS)
        return holding

    def _keep(self, holding: ExitStack | None) -> None:
        while not self._closed.is_set():
            with suppress(errors.GpuserveError), holding or self._open_hold():
                while self._heartbeats.read1() and not self._closed.is_set():
                    for _ in range(len(self._unfreed)):
                        self.drop(self._unfreed.pop())
            holding = None
            self._closed.wait(RECONNECT_SECONDS)

    def _free_dropped(self) -> None:
        while (item := self._dropped.get()) is not None:
            if isinstance(item, threading.Event):
                item.set()
            else:
                self._free(item)

    def _free(self, name: str) -> None:
        try:
            with suppress(errors.NotFoundError):
                self._connection.ask(Request("DELETE", path_of("buffers", name)), retry=0)
            self._names.discard(name)
        except errors.GpuserveError:
            self._unfreed.append(name)
