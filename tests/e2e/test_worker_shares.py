"""Namespaces share the workers that read long bodies."""

import contextlib
import json
import select

from harness import Client, Reply


def test_a_job_overtakes_another_namespaces_uploads(start_daemon):
    url = start_daemon().url
    busy, other = Client(url, "busy"), Client(url, "other")
    job = {"op": "reduce", "fn": "sum", "x": [1.5] * 16000}
    other.run(job)  # Its kernel is compiled now.

    body = b"0.12345678901234567890123\n" * 160_000
    headers = {"Content-Length": len(body)}
    with contextlib.ExitStack() as stack:
        uploads = [
            stack.enter_context(busy.begin("PUT", f"/v1/buffers/t{i}?format=csv", headers))
            for i in range(24)
        ]
        for piece in body[:-1], body[-1:]:
            for upload in uploads:
                upload.sendall(piece)
        select.select(uploads, [], [])
        job["x"][0] = 2.5
        reply = other.request("POST", "/v1/jobs", json.dumps(job)).expect(200)
        answered = select.select(uploads, [], [], 0)[0]
        assert reply.json()["outputs"]["result"]["data"] == 24001
        assert len(answered) < len(uploads) * 3 / 4
        for upload in answered:
            Reply.read_from(upload).expect(201)
