"""deploy/kubernetes/: against a real API server, and with a daemon started as a pod would be."""

import base64
import copy
import functools

import pytest
from api_server import api_server, create
from deployment import (
    CONTAINERFILE,
    DEPLOY,
    TOKEN,
    assert_paths_are_mounted,
    assert_serves,
    daemon_under,
    image_variables,
    write_tokens,
)

from harness import Client, DaemonError

MANIFESTS = [
    document
    for path in sorted((DEPLOY / "kubernetes").iterdir())
    for document in path.read_text().split("\n---\n")
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("cluster")) as client:
        yield client


@pytest.fixture(scope="module")
def objects(cluster):
    """By kind, as the server stored them. It must have had no warning to give."""
    replies = [create(cluster, manifest).expect(201) for manifest in MANIFESTS]
    assert [reply.headers["Warning"] for reply in replies] == [None] * len(replies)
    return {reply.json()["kind"]: reply.json() for reply in replies}


@pytest.fixture(scope="module")
def pod(cluster, objects):
    """The first pod, made from the StatefulSet as its controller would."""
    create(cluster, {"kind": "ServiceAccount", "metadata": {"name": "default"}}).expect(201)
    spec = copy.deepcopy(objects["StatefulSet"]["spec"])
    pod = {"kind": "Pod", **spec["template"]}
    pod["metadata"]["name"] = "gpuserve-0"
    for name in (claim["metadata"]["name"] for claim in spec["volumeClaimTemplates"]):
        volume = {"name": name, "persistentVolumeClaim": {"claimName": f"{name}-gpuserve-0"}}
        pod["spec"]["volumes"].append(volume)
    return pod


def test_the_objects_are_accepted_and_name_each_other(objects):
    service, daemons = objects["Service"], objects["StatefulSet"]["spec"]
    assert daemons["serviceName"] == service["metadata"]["name"]
    assert service["spec"]["clusterIP"] == "None"
    assert service["spec"]["selector"] == daemons["template"]["metadata"]["labels"]
    (container,) = daemons["template"]["spec"]["containers"]
    assert service["spec"]["ports"][0]["targetPort"] == container["ports"][0]["name"]
    volumes = daemons["template"]["spec"]["volumes"]
    secrets = [volume["secret"]["secretName"] for volume in volumes if "secret" in volume]
    assert secrets == [objects["Secret"]["metadata"]["name"]]


@pytest.mark.parametrize(
    ("right", "wrong", "status", "complaint"),
    [
        ("readinessProbe", "readynessProbe", 400, "unknown field"),
        ("nvidia.com/gpu: 1", "nvidia.com/gpu: 0.5", 422, "must be an integer"),
        ("path: /healthz, port: http", "path: /healthz, port: 74600", 422, "between 1 and 65535"),
    ],
)
def test_a_broken_manifest_is_refused(cluster, objects, right, wrong, status, complaint):
    (manifest,) = (text for text in MANIFESTS if right in text)
    reply = create(cluster, manifest.replace(right, wrong), dryRun="All").expect(status)
    assert complaint in reply.json()["message"]


def test_a_pod_gets_one_gpu_under_restricted_pod_security(cluster, pod):
    admitted = create(cluster, pod, dryRun="All").expect(201).json()["spec"]
    assert admitted["containers"][0]["resources"]["requests"]["nvidia.com/gpu"] == "1"
    user = admitted["securityContext"]
    assert f"\nUSER {user['runAsUser']}:{user['runAsGroup']}\n" in CONTAINERFILE

    lax = copy.deepcopy(pod)
    del lax["spec"]["containers"][0]["securityContext"]["capabilities"]
    assert "restricted" in create(cluster, lax, dryRun="All").expect(403).json()["message"]


def test_the_daemon_starts_as_a_pod_would_and_passes_its_probes(objects, pod, socket_path):
    root = socket_path.parent
    (container,) = pod["spec"]["containers"]
    (port,) = container["ports"]
    variables = image_variables() | {v["name"]: v["value"] for v in container.get("env", [])}
    assert f"0.0.0.0:{port['containerPort']}" in variables["GPUSERVE_LISTEN"].split(",")
    mounts = container["volumeMounts"]
    writable = [mount["mountPath"] for mount in mounts if not mount.get("readOnly")]
    assert_paths_are_mounted(variables, writable, [mount["mountPath"] for mount in mounts])

    # Another manifest may leave service links on. They must not be taken for settings.
    assert pod["spec"]["enableServiceLinks"] is False
    variables |= {"GPUSERVE_PORT": "tcp://127.0.0.1:7460", "GPUSERVE_SERVICE_HOST": "127.0.0.1"}
    variables |= {"GPUSERVE_SERVICE_PORT": "7460", "GPUSERVE_PORT_7460_TCP_PROTO": "tcp"}

    start = functools.partial(daemon_under, root, writable, container["args"], variables)
    example = base64.b64decode(objects["Secret"]["data"]["tokens"]).decode()
    write_tokens(root, example)
    with pytest.raises(DaemonError, match="has no tokens"), start():
        pass

    write_tokens(root, f"{example}{TOKEN} vision\n")
    with start() as daemon:
        for kind in ("startup", "readiness", "liveness"):
            probe = container[f"{kind}Probe"]["httpGet"]
            assert probe["port"] == port["name"]
            # The kubelet sends no token, and the pod's address as the Host.
            headers = {"Host": "192.0.2.7:7460"}
            Client(daemon.url).request("GET", probe["path"], headers=headers).expect(200)
        assert_serves(Client(daemon.url, token=TOKEN))
