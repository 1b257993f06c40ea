"""deploy/container/: as Compose reads it, and with a daemon started as it says."""

import json
import os
import re

import pytest
from commands import output
from deployment import (
    CONTAINERFILE,
    DEPLOY,
    TOKEN,
    assert_paths_are_mounted,
    assert_serves,
    daemon_under,
    image_variables,
    relocate,
    write_tokens,
)

from harness import Client
from harness.daemon import ROOT

COMPOSE = DEPLOY / "container" / "compose.yaml"


def project(path=COMPOSE, **variables):
    """Reading a file needs no container engine."""
    command = ["docker-compose", "--file", path, "config", "--format", "json"]
    return json.loads(output(*command, env={"PATH": os.environ["PATH"], **variables}))


@pytest.fixture(scope="module")
def service():
    return project()["services"]["gpuserve"]


def test_compose_refuses_a_misspelt_key(tmp_path):
    (tmp_path / "compose.yaml").write_text(COMPOSE.read_text().replace("cap_drop", "cap_dorp"))
    with pytest.raises(AssertionError, match="cap_dorp"):
        project(tmp_path / "compose.yaml")


def test_it_builds_the_containerfile_from_the_packages(service):
    context = ROOT / "build" / "packages"
    assert service["build"]["context"] == str(context)
    assert (context / service["build"]["dockerfile"]).resolve().read_text() == CONTAINERFILE


def test_it_asks_nvidias_toolkit_for_vulkan(service):
    (gpu,) = service["deploy"]["resources"]["reservations"]["devices"]
    asked = set(image_variables()["NVIDIA_DRIVER_CAPABILITIES"].split(","))
    assert "graphics" in asked
    assert set(gpu["capabilities"]) == {"gpu", *asked}


def test_another_gpu_has_its_own_port_and_volume():
    second = project(GPU="1", PORT="7461")
    service = second["services"]["gpuserve"]
    assert service["deploy"]["resources"]["reservations"]["devices"][0]["device_ids"] == ["1"]
    assert [(port["published"], port["target"]) for port in service["ports"]] == [("7461", 7460)]
    assert second["volumes"]["state"]["name"] == "gpuserve-1_state"


def test_the_daemon_starts_as_the_container_would_and_is_healthy(service, socket_path):
    root = socket_path.parent
    variables = image_variables() | service["environment"]
    assert f"0.0.0.0:{service['ports'][0]['target']}" in variables["GPUSERVE_LISTEN"].split(",")
    writable = [mount.split(":")[0] for mount in service["tmpfs"]]
    writable += [mount["target"] for mount in service["volumes"] if not mount.get("read_only")]
    readable = [mount["target"] for mount in service["volumes"]]
    assert_paths_are_mounted(variables, writable, readable)

    write_tokens(root)
    check = json.loads(re.search(r"(?m)^HEALTHCHECK .* CMD (.*)", CONTAINERFILE)[1])
    check = [relocate(word, root) for word in check]
    with daemon_under(root, writable, [], variables) as daemon:
        assert_serves(Client(daemon.url, token=TOKEN))
        Client(daemon.url).request("GET", "/v1/buffers").problem("unauthorized")
        assert json.loads(output(*check)) == {"status": "ok"}
    with pytest.raises(AssertionError, match="curl"):
        output(*check)
