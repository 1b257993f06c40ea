"""Keeps many clients at one daemon for a long time, and checks that it stays right and level.

Exits with 1 after a wrong answer, or if memory or descriptors grew.
docs/internals/development.md has more.
"""

import argparse
import collections
import random
import re
import statistics
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from soak_work import CountingClient, take_turn

from harness import Client, Daemon, assert_idle

MIB = 2**20
GROWTH_ALLOWED = 4 * MIB
# Memory is judged once the caches of repeated jobs are full, and ended jobs have begun to expire.
WARM_UP_REQUESTS = 30_000
RESULT_SECONDS = 120


@dataclass
class Sample:
    """The serving process at rest after a round."""

    seconds: float
    requests: int
    resident: int
    descriptors: int


def resident_bytes(pid):
    """With what is swapped out, where a leak would end up."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * sum(map(int, re.findall(r"^Vm(?:RSS|Swap):\s*(\d+)", status, re.MULTILINE)))


def count_descriptors(pid):
    """The least of a few looks, since a connection may take a second or two to close."""
    counts = []
    for _ in range(10):
        time.sleep(0.25)
        counts.append(len(list(Path(f"/proc/{pid}/fd").iterdir())))
    return min(counts)


class Soak:
    def __init__(self, daemon, options):
        self._daemon = daemon
        self._options = options
        self._draw = random.Random(options.seed)
        self._observer = Client(daemon.url)
        # In pairs, so that namespaces are both shared and apart.
        self._clients = [
            CountingClient(daemon.url, f"soak{index // 2}") for index in range(options.clients)
        ]
        self.samples = []
        self.endings = collections.Counter()
        self.wrong = 0

    def run(self):
        start = time.monotonic()
        print("| Seconds | Requests | Wrong | Resident MiB | Descriptors |\n|--:|--:|--:|--:|--:|")
        with ThreadPoolExecutor(len(self._clients)) as pool:
            while not self.wrong and time.monotonic() < start + 60 * self._options.minutes:
                next_round = time.monotonic() + self._options.period
                self._play_round(pool)
                self._take_sample(time.monotonic() - start)
                time.sleep(max(0, next_round - time.monotonic()))

    def _play_round(self, pool):
        turns = [
            pool.submit(take_turn, client, index, self._draw.getrandbits(32))
            for index, client in enumerate(self._clients)
        ]
        for turn in turns:
            if turn.exception():
                traceback.print_exception(turn.exception())
                self.wrong += 1
            else:
                self.endings.update(turn.result())
        self._daemon.check()
        if not self.wrong:  # A client that gave up has left its buffers behind.
            assert assert_idle(self._observer)["restarts"] == 0

    def _take_sample(self, seconds):
        pid = self._daemon.pid
        requests = sum(client.requests for client in self._clients)
        sample = Sample(seconds, requests, resident_bytes(pid), count_descriptors(pid))
        self.samples.append(sample)
        cells = [f"{seconds:.0f}", requests, self.wrong, f"{sample.resident / MIB:.1f}"]
        print("|", " | ".join(map(str, [*cells, sample.descriptors])), "|", flush=True)


def judge(samples):
    """Yields each finding, and whether it is good."""
    warm = [s for s in samples if s.requests > WARM_UP_REQUESTS and s.seconds > RESULT_SECONDS]
    third = len(warm) // 3
    if third == 0:
        yield f"{len(warm)} rounds after the warm-up show no trend; give more --minutes", False
        return
    early, late = warm[:third], warm[-third:]
    before, after = (statistics.median(s.resident for s in part) for part in (early, late))
    yield (
        f"Resident memory went from {before / MIB:.1f} to {after / MIB:.1f} MiB after the warm-up",
        after - before <= GROWTH_ALLOWED,
    )
    first, last = samples[0].descriptors, statistics.median_low(s.descriptors for s in late)
    yield f"Descriptors went from {first} to {last}", last <= first


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--period", type=float, default=15, help="least seconds a round takes")
    parser.add_argument("--seed", type=int, default=random.getrandbits(32))
    return parser.parse_args()


def main():
    options = read_options()
    print(f"{options.clients} clients for {options.minutes:g} minutes, --seed {options.seed}\n")
    with tempfile.TemporaryDirectory() as state:
        flags = ["--listen", "127.0.0.1:0", "--state-dir", state]
        daemon = Daemon([*flags, "--result-seconds", RESULT_SECONDS])
        try:
            soak = Soak(daemon, options)
            soak.run()
        finally:
            daemon.stop()

    print("\nRandom jobs:", ", ".join(f"{n} {ending}" for ending, n in soak.endings.most_common()))
    findings = [(f"{soak.wrong} wrong answers", soak.wrong == 0), *judge(soak.samples)]
    for text, good in findings:
        print("ok:" if good else "FAILED:", text)
    return 0 if all(good for _, good in findings) else 1


if __name__ == "__main__":
    sys.exit(main())
