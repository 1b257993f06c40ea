"""C programs built on libgpuserve, against the real daemon."""

import shutil
import subprocess

import numpy as np
import pytest

from harness import PATIENCE, Client, clean_environment, program


def run(name, *arguments, **variables):
    return subprocess.run(
        [program(name), *arguments],
        env=clean_environment(**variables),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


def take_tour(client, **variables):
    """Returns how the program printed one half."""
    tour = run("client_tour", client.url, client.namespace, **variables)
    assert (tour.returncode, tour.stderr) == (0, "")
    assert sorted(client.names()) == ["empty", "scalar", "tall"]
    np.testing.assert_array_equal(client.get("tall"), np.arange(3600).reshape(1200, 3) + 0.5)
    assert client.get("scalar").shape == ()
    assert client.get("empty").shape == (0, 7)
    return tour.stdout.strip()


def test_example_multiplies_over_a_unix_socket(start_daemon, socket_path):
    daemon = start_daemon(listen=f"unix:{socket_path}")
    example = run("example_matmul", daemon.url)
    assert (example.returncode, example.stderr) == (0, "")
    expected = np.arange(1, 7).reshape(2, 3) @ np.arange(7, 13).reshape(3, 2)
    np.testing.assert_array_equal(np.loadtxt(example.stdout.splitlines()), expected)
    assert Client(daemon.url).names() == []


def test_example_says_when_no_daemon_answers(socket_path):
    example = run("example_matmul", f"unix:{socket_path}")
    assert example.returncode == 1
    assert example.stderr.startswith(f"connect: no daemon answers at unix:{socket_path}")


def test_every_call(client):
    assert take_tour(client, LC_ALL="C") == "0.5"


def test_every_call_where_the_decimal_point_is_a_comma(client, tmp_path):
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"]
    if not shutil.which("localedef") or subprocess.run(command, check=False).returncode != 0:
        pytest.skip("localedef cannot make de_DE; Debian has it in the package `locales`")
    assert take_tour(client, LC_ALL="de_DE", LOCPATH=str(tmp_path)) == "0,5"
