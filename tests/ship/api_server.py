"""A real kube-apiserver and its etcd, on loopback. No controller runs, and so no pod does."""

import contextlib
import re
import socket
import subprocess

from harness import Client, eventually
from harness.tls import make_certificate

TOKEN = "the-administrators-token"
COLLECTIONS = {
    "Namespace": "/api/v1/namespaces",
    "Pod": "/api/v1/namespaces/gpuserve/pods",
    "Secret": "/api/v1/namespaces/gpuserve/secrets",
    "Service": "/api/v1/namespaces/gpuserve/services",
    "ServiceAccount": "/api/v1/namespaces/gpuserve/serviceaccounts",
    "StatefulSet": "/apis/apps/v1/namespaces/gpuserve/statefulsets",
}


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [bound.getsockname()[1] for bound in sockets]


@contextlib.contextmanager
def running(folder, program, flags):
    """Gives a function that fails, with the program's log, if it has ended."""
    log = folder / f"{program}.log"
    command = [program, *(f"--{name}={value}" for name, value in flags.items())]
    with log.open("w") as file:
        process = subprocess.Popen(command, cwd=folder, stdout=file, stderr=file)

    def check():
        assert process.poll() is None, log.read_text()[-3000:]

    try:
        yield check
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def api_server(folder):
    """Gives an administrator's client."""
    make_certificate(folder)
    (folder / "users.csv").write_text(f"{TOKEN},admin,1,system:masters\n")
    port, *etcd_ports = free_ports(3)
    store, peers = (f"http://127.0.0.1:{number}" for number in etcd_ports)
    etcd = {
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    server = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "tls-cert-file": "cert.pem",
        "tls-private-key-file": "key.pem",
        "token-auth-file": "users.csv",
        "service-account-issuer": f"https://127.0.0.1:{port}",
        "service-account-key-file": "cert.pem",
        "service-account-signing-key-file": "key.pem",
        "service-cluster-ip-range": "192.0.2.0/24",
    }
    client = Client(f"https://127.0.0.1:{port}", token=TOKEN, ca_file=folder / "cert.pem")
    with (
        running(folder, "etcd", etcd) as check_etcd,
        running(folder, "kube-apiserver", server) as check_server,
    ):

        def is_ready():
            check_etcd()
            check_server()
            with contextlib.suppress(ConnectionError):
                return client.request("GET", "/api/v1/namespaces/default").status == 200
            return False

        eventually(is_ready)
        yield client


def create(client, manifest, **query):
    """Posts an object, as YAML text or a dict. An unknown or repeated field is an error."""
    is_text = isinstance(manifest, str)
    kind = re.search(r"(?m)^kind: (\w+)", manifest)[1] if is_text else manifest["kind"]
    headers = {"Content-Type": "application/yaml" if is_text else "application/json"}
    path = COLLECTIONS[kind]
    return client.request(
        "POST", path, manifest, headers=headers, fieldValidation="Strict", **query
    )
