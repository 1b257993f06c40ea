"""Holds the queue up, so that a test can act while jobs wait."""

from harness.daemon import eventually


class SlowJob:
    """A job that is running on entry and cancelled on exit. Left alone, it would take minutes.

    It writes the buffer named by `out`, so a job that reads that buffer is sure to stay queued.
    """

    OPS = 9000
    out = "slow.out"

    def __init__(self, client):
        self._client = client
        self.id = None

    def __enter__(self):
        size = 512 if self._client.device()["type"] == "cpu" else 8192
        self._client.zeros("slow.in", [size, size])
        ops = [{"op": "matmul", "a": "_t", "b": "slow.in", "out": "_t"} for _ in range(self.OPS)]
        ops[0]["a"] = "slow.in"
        ops.append({"op": "reduce", "fn": "sum", "x": "_t", "out": self.out})
        self.id = self._client.submit({"ops": ops})
        self._client.delete("slow.in")
        eventually(lambda: self._client.poll(self.id)["state"] != "queued")
        return self

    def __exit__(self, *exception):
        if self.id is not None:
            self.cancel()

    def cancel(self):
        """Also proves that the job was still there to hold up all that came before this call."""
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
