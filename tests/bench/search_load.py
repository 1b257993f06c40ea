"""A process with some of the clients of a search, each with one query at a time.

Its first line of input gives the port and a query for each client, with the row that it must find.
Each further line names a program and a time. It searches for that long, and prints its counts.
"""

import json
import selectors
import sys
import time

from lean_client import LeanClient


def search(clients: list[LeanClient], queries: list[dict], program: str, seconds: float) -> dict:
    answers = merged = 0
    start, cpu_start = time.monotonic(), time.process_time()
    with selectors.DefaultSelector() as selector:
        for client, query in zip(clients, queries, strict=True):
            body = json.dumps({"program": program, "args": {"q": query["q"]}}).encode()
            selector.register(client.socket, selectors.EVENT_READ, (client, body, query["row"]))
            client.send(body)
        while selector.get_map():
            for key, _ in selector.select():
                client, body, row = key.data
                document = client.receive()
                if time.monotonic() < start + seconds:
                    client.send(body)
                else:
                    selector.unregister(client.socket)
                (found,) = document["outputs"]["_ids"]["data"]
                if found[0] != row:
                    sys.exit(f"a search for row {row} found {found}")
                answers += 1
                merged += document.get("merged", 1)
    times = {"start": start, "end": time.monotonic(), "cpu": time.process_time() - cpu_start}
    return {"answers": answers, "merged": merged, **times}


def main() -> None:
    setting = json.loads(sys.stdin.readline())
    clients = [LeanClient(setting["port"]) for _ in setting["queries"]]
    for line in sys.stdin:
        print(json.dumps(search(clients, setting["queries"], **json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
