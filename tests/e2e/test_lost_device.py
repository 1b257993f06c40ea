"""A lost device is reported to everyone who waits on it, and strands nobody."""

import pytest

from harness import Client, DaemonError, Reply, SlowJob, program, states

TINY = {"op": "transpose", "x": [[1, 2]]}


def test_waiting_jobs_fail_and_the_daemon_is_not_ready(start_daemon, tmp_path):
    library = program("gpuserve").parents[1] / "lib" / "liblose_device.so"
    if not library.exists():
        pytest.skip("a bundle has no library to preload")
    switch = tmp_path / "lost"
    variables = {"LD_PRELOAD": str(library), "LOSE_DEVICE_FILE": str(switch)}
    daemon = start_daemon(env=variables | {"ASAN_OPTIONS": "verify_asan_link_order=0"})
    client = Client(daemon.url)
    client.request("GET", "/readyz").expect(200)

    with SlowJob(client) as slow, client.begin("GET", f"/v1/buffers/{slow.out}") as download:
        jobs = [slow.id, *client.submit_batch([TINY, slow.follower("y")])]
        slow.abandon()
        switch.touch()
        assert states(map(client.wait, jobs)) == ["device_lost"] * 3
        Reply.read_from(download).expect(409, 503)

    client.request("GET", "/healthz").expect(200)
    client.request("GET", "/readyz").problem("unavailable", "lost")
    client.refused(TINY, "unavailable", "lost")
    daemon.wait_for_log("the device was lost")
    with pytest.raises(DaemonError, match="the device was lost"):
        daemon.check()
