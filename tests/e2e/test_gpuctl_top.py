"""gpuctl top: its samples, and what it does to a terminal."""

import contextlib
import json
import os
import re
import resource
import signal
import termios
from pathlib import Path

import numpy as np
import pytest

from harness import PATIENCE, Client, SlowJob
from harness.gpuctl import Gpuctl, read_until, terminal

TOP = ["top", "--interval", 0.02]
ENTER, LEAVE, FRAME_END = b"\x1b[?1049h", b"\x1b[?7h\x1b[?25h\x1b[?1049l", b"\x1b[J"
TINY = {"op": "transpose", "x": [[1, 2], [3, 4]]}


@pytest.fixture
def gpuctl(client, tmp_path):
    return Gpuctl(client.url, tmp_path, client.namespace)


@contextlib.contextmanager
def running(gpuctl, *arguments, **options):
    """A failed test does not wait for a gpuctl that has no end."""
    with gpuctl.start(*arguments, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def on_screen(gpuctl, *arguments):
    """Checks that the terminal's mode is changed, and is as it was once the test has ended top."""
    with terminal() as (device, shown):
        found = termios.tcgetattr(device)
        with running(gpuctl, *arguments, stdin=device, stdout=device, process_group=0) as process:
            assert read_until(shown, FRAME_END).startswith(ENTER)
            assert termios.tcgetattr(device) != found
            yield process, device, shown
            assert process.stderr.read() == b""
        assert termios.tcgetattr(device) == found


def test_rates_are_the_growth_of_the_daemons_counters(gpuctl, client, device):
    with running(gpuctl, *TOP, "--json") as process:
        samples = map(json.loads, process.stdout)
        seen = [next(samples)]
        client.finish(TINY)
        client.finish(TINY)
        stats = client.stats()
        while seen[-1]["stats"]["jobs"]["done"] < stats["jobs"]["done"]:
            seen.append(next(samples))
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0

    def total(rate):
        return sum(rate(sample) * sample["interval_ms"] for sample in seen[1:])

    before = seen[0]["stats"]
    done = stats["jobs"]["done"] - before["jobs"]["done"]
    assert total(lambda each: each["jobs_per_s"]["done"] / 1000) == pytest.approx(done, rel=1e-4)
    busy = np.diff([sample["stats"]["gpu"]["busy_ms"] for sample in seen])
    shares = np.minimum(busy / [sample["interval_ms"] for sample in seen[1:]], 1)
    assert [sample["gpu_use"] for sample in seen[1:]] == pytest.approx(shares, abs=2e-6)
    assert busy.sum() > 0
    assert seen[0]["device"] == seen[-1]["device"] == device["name"]


def test_without_a_terminal_each_sample_is_a_line(gpuctl):
    line = r"\d\d:\d\d:\d\d  gpu \d+%  memory .* of .*  jobs \d+ running, \d+ queued  jobs/s .*\n"
    assert re.fullmatch(line * 2, gpuctl.text(*TOP, "--count", 2))
    gpuctl.variables["TERM"] = "dumb"
    with terminal() as (device, shown):
        gpuctl.bytes(*TOP, "--count", 1, stdout=device)
        assert re.fullmatch(line, read_until(shown, b"\n").decode())


def test_it_ends_with_its_reader(gpuctl):
    with running(gpuctl, *TOP) as process:
        process.stdout.readline()
        process.stdout.close()
        process.wait(PATIENCE)
        assert process.stderr.read() == b""
    with Path("/dev/full").open("wb") as full:
        assert "No space left" in gpuctl.fails(*TOP, stdout=full)


def test_jobs_are_shown_with_their_labels_as_text_and_fit_the_window(gpuctl, client):
    label = "é\x1b[2J\n%s"
    with SlowJob(client, label=label) as slow:
        queued = client.submit_batch([slow.follower("y")] * 3)
        sample = gpuctl.json(*TOP, "--count", 1)
        with on_screen(gpuctl, "top", "--interval", PATIENCE) as (process, device, shown):
            termios.tcsetwinsize(device, (12, 80))
            rows = read_until(shown, FRAME_END).decode().split("\n")
            shown.write(b"xq")
            assert read_until(shown, LEAVE) == LEAVE
            assert process.wait(PATIENCE) == 0
        assert [(job["id"], job["label"]) for job in sample["running"]] == [(slow.id, label)]
        assert [job["id"] for job in sample["queued"]] == queued
        assert len(rows) == 12
        assert re.match(rf"{slow.id} +running .* é\\u001b\[2J\\u000a%s\x1b\[K", rows[-2])
        assert re.match(rf"{queued[0]} +queued", rows[-1])


@pytest.mark.parametrize(
    ("numbers", "status"),
    [
        ([signal.SIGINT] * 50, 0),
        ([signal.SIGTERM], 0),
        ([signal.SIGHUP], 0),
        ([signal.SIGQUIT], -signal.SIGQUIT),
    ],
)
def test_a_signal_gives_the_terminal_back(gpuctl, numbers, status):
    with on_screen(gpuctl, *TOP) as (process, _, shown):
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        for number in numbers:
            process.send_signal(number)
        assert read_until(shown, LEAVE).endswith(LEAVE)
        assert process.wait(PATIENCE) == status


def test_ctrl_z_gives_the_terminal_back_until_it_goes_on(gpuctl):
    with on_screen(gpuctl, "top", "--interval", PATIENCE) as (process, device, shown):
        for _ in range(2):
            process.send_signal(signal.SIGTSTP)
            os.waitpid(process.pid, os.WUNTRACED)
            assert read_until(shown, LEAVE) == LEAVE
            assert termios.tcgetattr(device)[3] & termios.ECHO
            process.send_signal(signal.SIGCONT)
            assert read_until(shown, FRAME_END).startswith(ENTER)
        shown.write(b"q")
        assert process.wait(PATIENCE) == 0


def test_the_last_of_a_count_stays_on_the_terminal(gpuctl):
    with terminal() as (device, shown):
        gpuctl.bytes(*TOP, "--count", 1, stdout=device)
        device.write(b"the end")
        assert b"Memory  [" in read_until(shown, b"the end").partition(LEAVE)[2]


def test_it_outlives_a_daemon(start_daemon, socket_path, tmp_path):
    first = start_daemon(listen=f"unix:{socket_path}")
    gpuctl = Gpuctl(first.url, tmp_path)
    Client(first.url).finish(TINY)
    with running(gpuctl, *TOP, "--json") as process, on_screen(gpuctl, *TOP) as (other, _, shown):
        samples = map(json.loads, process.stdout)
        old = next(samples)
        first.stop()
        read_until(shown, b"no daemon answers")
        gone = next(each for each in samples if each.get("error", {}).get("code") == "connect")
        start_daemon(listen=first.url)
        new, later = next(each for each in samples if "error" not in each), next(samples)
        read_until(shown, b"In all  0 submitted")
        shown.write(b"q")
        read_until(shown, LEAVE)
        assert other.wait(PATIENCE) == 0
    assert "no daemon answers" in gone["error"]["detail"]
    assert old["boot"] != new["boot"] == later["boot"]
    assert (new["gpu_use"], new["jobs_per_s"]["done"]) == (None, None)
    assert later["jobs_per_s"]["done"] == 0
