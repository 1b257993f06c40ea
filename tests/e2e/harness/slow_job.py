"""Holds the queue up, so that a test can act while jobs wait."""

from harness.daemon import eventually


def endless_ops(out):
    """Ops that would take minutes at the least, in under 1 MiB of memory."""
    square = {"op": "matmul", "a": "_square", "b": "_square", "out": "_square"}
    return [
        {"op": "fill", "shape": [256, 256], "value": 0, "out": "_square"},
        {"op": "repeat", "ops": [square], "max": 100_000_000},
        {"op": "reduce", "fn": "sum", "x": "_square", "out": out},
    ]


class SlowJob:
    """A job that is running on entry and cancelled on exit. Left alone, it would take minutes.

    It writes the buffer named by `out`, so a job that reads that buffer is sure to stay queued.
    """

    out = "slow.out"

    def __init__(self, client, **fields):
        self._client = client
        self._fields = fields
        self.id = None

    def __enter__(self):
        self.id = self._client.submit({"ops": endless_ops(self.out), **self._fields})
        eventually(lambda: self._client.poll(self.id)["state"] != "queued")
        return self

    def __exit__(self, *exception):
        if self.id is not None:
            self.cancel()

    def cancel(self):
        """Cancels the job, and so checks that it blocked the queue until this call."""
        job_id, self.id = self.id, None
        self._client.cancel(job_id)
        document = self._client.wait(job_id)
        assert document["state"] == "cancelled", document

    def abandon(self):
        """For a test that ends the job by other means."""
        self.id = None

    def follower(self, out):
        """A job that cannot start before this one is done."""
        return {"op": "transpose", "x": self.out, "out": out}


def invalidate(client, name):
    """Leaves an invalid buffer of this name, by a job that fails after changing it in place."""
    client.finish({"op": "fill", "shape": [3], "value": 1, "out": name})
    in_place = {"op": "copy", "x": [7], "out": name, "offset": [1]}
    bad_index = {"op": "gather", "x": [1], "index": [1], "out": f"{name}.never"}
    client.wait(client.submit({"ops": [in_place, bad_index]}))
