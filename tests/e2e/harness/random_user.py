"""A user who sends random requests, and keeps a record for `Sequential` to judge."""

import contextlib
import json
import random
import uuid

import numpy as np

from harness.client import Reply, npy_bytes
from harness.daemon import PATIENCE, eventually
from harness.sequential import Job, Request
from harness.slow_job import endless_ops


def body_to_send(job):
    if not job.endless:
        return job.body
    return job.body | {"ops": job.body["ops"] + endless_ops("_sum"), "return": ["_sum"]}


class Author:
    """Makes up jobs on square u32 buffers, out of few enough ops that they compile quickly."""

    def __init__(self, draw, names, side):
        self._draw = draw
        self._names = names
        self._side = side
        self.likely = set()  # The names that exist if nothing has failed.

    def job(self):
        draw = self._draw
        # Now and then a job names a missing buffer, so that it is refused.
        there = set(self._names) if draw.random() < 0.05 or not self.likely else set(self.likely)
        ops = [self._op(there) for _ in range(draw.randint(1, 3))]
        body = {"ops": ops, "return": draw.sample(sorted(there), draw.randint(0, 1))}
        body |= {"encoding": "base64", "fuse": False, "priority": draw.choice([0, 0, 0, -1, 1, 7])}
        self.likely = {name for name in there if not name.startswith("_")}
        if draw.random() < 0.06:  # This job blocks the others until it times out.
            body |= {"return": [], "priority": 5, "timeout_ms": draw.uniform(20, 120)}
            return Job(body, endless=True)
        if draw.random() < 0.06:
            body["timeout_ms"] = 10 ** draw.uniform(-2, 2)
        return Job(body)

    def _op(self, there):
        draw, side = self._draw, self._side
        x, y = draw.choices(sorted(there), k=2)
        out = draw.choice([*self._names, "_t"])
        mix = {"op": "map", "expr": "a * 3 + b + k", "inputs": {"a": x, "b": y, "k": 7}}
        index = draw.choices(range(-side, side), k=side)
        if draw.random() < 0.2:
            index[draw.randrange(side)] = side
        patch = [[draw.getrandbits(32) for _ in range(2)] for _ in range(2)]
        choices = [
            {**mix, "out": out},
            {"op": "transpose", "x": x, "out": out},
            {"op": "gather", "x": x, "index": index, "out": out},
            {"op": "copy", "x": patch, "out": x, "offset": draw.choices(range(side - 1), k=2)},
            {"op": "copy", "x": y, "out": x, "offset": [0, 0]},
            {"op": "repeat", "ops": [{**mix, "out": x}], "max": draw.randint(1, 5)},
            {"op": "free", "x": x},
        ]
        may_free = len(there) > 1 and x != "_t"
        op = draw.choices(choices, [4, 3, 2, 4, 1, 1, may_free])[0]
        if op["op"] == "free":
            there.remove(x)
        else:
            there.add(op.get("out", x))
        return op


class User:
    """Sends requests in a known order, each on its own connection, and keeps a record of them."""

    def __init__(self, client, prefix, side, seed, *, tidy):
        self._client = client
        self._side = side
        self._tidy = tidy  # A tidy user leaves no unfinished transfer holding memory.
        self._draw = random.Random(seed)
        self._names = [f"{prefix}.{letter}" for letter in "abcde"]
        self._author = Author(self._draw, self._names, side)
        self._downloads = []
        self._sockets = contextlib.ExitStack()
        self.jobs = []
        self.record = []

    def act(self, steps):
        weights = {self._post: 10, self._put: 5, self._get: 4, self._cancel: 3, self._await: 1}
        weights |= {self._delete: 1, self._cut_put: 1, self._cut_get: 1}
        with self._sockets:
            for name in self._names:
                self._put(name)
            for action in self._draw.choices(list(weights), list(weights.values()), k=steps):
                action(self._draw.choice(self._names))
            for job in self.jobs:
                self._note(job, self._client.wait(job.id))
            for name in self._names:
                self._get(name)
                self._delete(name)
            self._finish_downloads()

    def _note(self, job, document):
        job.id = document["id"]
        if document["state"] not in ("queued", "running"):
            assert job.document in ({}, document), "a job has one ending"
            job.document = document
            job.seen_ended = min(job.seen_ended, len(self.record))

    def _post(self, _):
        jobs = [self._author.job() for _ in range(self._draw.choice([1, 1, 1, 2, 6]))]
        body = json.dumps([body_to_send(job) for job in jobs]).encode()
        if self._draw.random() < 0.2:
            reply = self._post_and_leave(body)
        else:
            reply = self._client.request("POST", "/v1/jobs", body, wait=0)
        self.record.append(Request("POST", reply, jobs=jobs))
        if reply.status in (200, 202):
            self.jobs += jobs
            for job, document in zip(jobs, reply.json(), strict=True):
                self._note(job, document)
        else:
            self._author.likely = {name for name in self._names if self._is_usable(name)}

    def _post_and_leave(self, body):
        """Learns the ids from a retry, which races with the first request."""
        key = {"Idempotency-Key": uuid.uuid4().hex}
        target = f"/v1/jobs?wait={PATIENCE}"
        with self._client.begin("POST", target, key | {"Content-Length": len(body)}) as first:
            first.sendall(body)
            retry = self._client.request("POST", "/v1/jobs", body, headers=key, wait=0)
            return retry if retry.status in (200, 202) else Reply.read_from(first)

    def _is_usable(self, name):
        reply = self._client.request("GET", f"/v1/buffers/{name}/info")
        return reply.status == 200 and reply.json()["state"] != "invalid"

    def _cancel(self, _):
        for job in self._draw.sample(self.jobs[-4:], min(1, len(self.jobs))):
            job.cancel_sent = True
            if self._draw.random() < 0.5:
                self._note(job, self._client.cancel(job.id).json())
            else:
                self._sockets.enter_context(self._client.begin("DELETE", f"/v1/jobs/{job.id}"))

    def _await(self, _):
        for job in self.jobs[-8:]:
            self._note(job, self._client.wait(job.id))
        self._finish_downloads()

    def _array(self):
        rng = np.random.default_rng(self._draw.getrandbits(32))
        array = rng.integers(2**32, size=(self._side, self._side), dtype=np.uint32)
        return np.asarray(array, order=self._draw.choice("CCF"))

    def _put(self, name):
        array = self._array()
        reply = self._client.request("PUT", f"/v1/buffers/{name}", npy_bytes(array))
        self.record.append(Request("PUT", reply, name, array))
        self._author.likely.add(name)

    def _cut_put(self, name):
        body = npy_bytes(self._array())
        with self._client.begin("PUT", f"/v1/buffers/{name}", {"Content-Length": len(body)}) as put:
            put.sendall(body[: self._draw.randrange(len(body))])
        self._tidy_up()

    def _delete(self, name):
        reply = self._client.request("DELETE", f"/v1/buffers/{name}")
        self.record.append(Request("DELETE", reply, name))
        self._author.likely.discard(name)

    def _begin_get(self, name):
        order = self._draw.choice("CCF")
        connection = self._client.begin("GET", f"/v1/buffers/{name}?format=npy&order={order}")
        # Once this is answered, the daemon has read the request above.
        self._client.request("GET", "/healthz")
        return connection

    def _get(self, name):
        self.record.append(Request("GET", name=name))
        self._downloads.append((self.record[-1], self._begin_get(name)))
        self._tidy_up()

    def _cut_get(self, name):
        self._begin_get(name).close()
        self._tidy_up()

    def _finish_downloads(self):
        while self._downloads:
            request, connection = self._downloads.pop()
            with connection:
                request.reply = Reply.read_from(connection)

    def _tidy_up(self):
        if self._tidy:
            self._finish_downloads()
            eventually(lambda: self._client.stats()["requests"]["open"] == 1)
