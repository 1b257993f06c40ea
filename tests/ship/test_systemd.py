"""deploy/gpuserve@.service: as systemd's tools read it, and with a daemon started as it says."""

import concurrent.futures
import contextlib
import ctypes
import errno
import json
import os
import re
import shlex
import socket
import subprocess

import numpy as np
import pytest
from commands import output
from deployment import DEPLOY, TOKEN, assert_serves, daemon_under, relocate, write_tokens

from harness import PATIENCE, Client, program
from harness.kernels import SCALE

UNIT = (DEPLOY / "gpuserve@.service").read_text()


def settings(key, instance=0):
    """The values of the unit's lines for this key, with their specifiers filled in."""
    specifiers = {"%i": str(instance), "%t": "/run", "%S": "/var/lib", "%C": "/var/cache"}
    values = re.findall(rf"(?m)^{key}=(.*)$", UNIT)
    return [re.sub("%.", lambda match: specifiers[match[0]], value) for value in values]


def unit_variables(instance):
    return dict(value.split("=", 1) for value in settings("Environment", instance))


def analyze(folder, text, *arguments):
    """Runs systemd-analyze on an instance of this template."""
    text = text.replace("/usr/bin/gpuserve", str(program("gpuserve")))
    (folder / "gpuserve@.service").write_text(text)
    command = ["systemd-analyze", *arguments, folder / "gpuserve@1.service"]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


@contextlib.contextmanager
def instance_under(root, **variables):
    """gpuserve@0, once the installed config file has been told of a token file."""
    write_tokens(root)
    config = (DEPLOY / "gpuserve.conf").read_text().replace("#token-file", "token-file")
    (root / "etc" / "gpuserve.conf").write_text(relocate(config, root))
    bases = {"State": "/var/lib", "Runtime": "/run", "Cache": "/var/cache"}
    folders = [f"{base}/{settings(f'{kind}Directory')[0]}" for kind, base in bases.items()]
    arguments = shlex.split(settings("ExecStart")[0])[1:]
    with daemon_under(root, folders, arguments, unit_variables(0) | variables) as daemon:
        yield daemon


def test_systemd_finds_no_fault_in_it(tmp_path):
    # A misspelt key is only a warning, so the status alone would prove little.
    result = analyze(tmp_path, UNIT, "verify", "--man=no")
    assert result.returncode == 0, result.stderr
    assert "gpuserve" not in result.stderr
    misspelt = UNIT.replace("ProtectHome", "ProtectHouse")
    assert "ProtectHouse" in analyze(tmp_path, misspelt, "verify", "--man=no").stderr


def test_systemd_rates_its_exposure_under_2_of_10(tmp_path):
    arguments = ["security", "--offline=true", "--threshold=19"]
    result = analyze(tmp_path, UNIT, *arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    assert analyze(tmp_path, UNIT.replace("SystemCallFilter", "#"), *arguments).returncode != 0


def test_it_leaves_what_drivers_need(tmp_path):
    report = analyze(tmp_path, UNIT, "security", "--offline=true", "--json=short").stdout
    is_set = {row["name"]: row["set"] for row in json.loads(report)}
    for name in ["PrivateDevices=", "ProcSubset=", "MemoryDenyWriteExecute="]:
        assert not is_set[name]
    assert is_set["ProtectHome="]


def test_instances_share_no_device_address_folder_or_account():
    def belongings(instance):
        keys = ["User", "StateDirectory", "RuntimeDirectory", "CacheDirectory"]
        values = [*unit_variables(instance).values(), *(settings(k, instance)[0] for k in keys)]
        return set(",".join(values).split(","))

    assert not belongings(0) & belongings(1)
    assert {"127.0.0.1:7461", "unix:/run/gpuserve-1/gpuserve.sock"} < belongings(1)


def test_an_instance_says_that_it_is_ready_and_a_reload_revokes_a_token(socket_path):
    root = socket_path.parent
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        (root / "run").mkdir()
        manager.bind(f"{root}/run/notify")
        manager.settimeout(PATIENCE)
        with instance_under(root, NOTIFY_SOCKET="/run/notify") as daemon:
            assert (settings("Type"), manager.recv(100)) == (["notify"], b"READY=1")
            client = Client(f"unix:{root}/run/gpuserve-0/gpuserve.sock", token=TOKEN)
            assert_serves(client)
            assert (root / "var/lib/gpuserve-0/buffers/vision/manifest").exists()

            write_tokens(root, "another-token-of-some-length vision\n")
            output(
                *shlex.split(settings("ExecReload")[0]), env={"MAINPID": str(daemon.process.pid)}
            )
            daemon.wait_for_log("tokens in force", count=2)
            client.request("GET", "/v1/buffers").problem("unauthorized")


def system_calls(name):
    if not name.startswith("@"):
        return {name}
    members = output("systemd-analyze", "syscall-filter", name).splitlines()[1:]
    return set().union(*(system_calls(m.strip()) for m in members if m.strip() and "#" not in m))


def filter_this_thread():
    """Has the kernel enforce the unit's SystemCallFilter on this thread and on what it starts."""
    allowed = set()
    for value in settings("SystemCallFilter"):
        calls = set().union(*map(system_calls, value.removeprefix("~").split()))
        allowed = allowed - calls if value.startswith("~") else allowed | calls

    give_error, allow = 0x00050000, 0x7FFF0000
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    number = getattr(errno, settings("SystemCallErrorNumber")[0])
    rules = ctypes.c_void_p(seccomp.seccomp_init(give_error | number))
    for name in allowed:
        # Those of other architectures have negative numbers.
        if (call := seccomp.seccomp_syscall_resolve_name(name.encode())) >= 0:
            assert seccomp.seccomp_rule_add(rules, allow, call, 0) == 0
    assert seccomp.seccomp_load(rules) == 0
    seccomp.seccomp_release(rules)


def test_the_daemon_and_its_compiler_work_under_the_filter_on_system_calls(socket_path):
    root = socket_path.parent

    def work():
        filter_this_thread()
        with pytest.raises(PermissionError):
            os.chown(root, -1, -1)
        with instance_under(root) as daemon:
            client = Client(daemon.url, token=TOKEN)
            assert_serves(client)
            client.request("PUT", "/v1/kernels/scale", SCALE).expect(201)
            return client.compute("transpose", x=np.float32([[1, 2], [3, 4]]))

    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        assert thread.submit(work).result().tolist() == [[1, 3], [2, 4]]
