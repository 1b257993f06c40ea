"""TLS, between the daemon and both Python and gpuctl."""

import ssl

import numpy as np
import pytest

from harness import Client, Reply, SlowJob, eventually
from harness.gpuctl import Gpuctl
from harness.tls import make_certificate

TOKEN = "long-enough-not-to-guess"


@pytest.fixture
def secure(start_daemon, tmp_path, socket_path):
    make_certificate(tmp_path)
    (tmp_path / "tokens").write_text(f"{TOKEN} red\n")
    files = {"--tls-cert": "cert.pem", "--tls-key": "key.pem", "--token-file": "tokens"}
    flags = [f"{flag}={tmp_path / name}" for flag, name in files.items()]
    return start_daemon(*flags, "--listen", f"unix:{socket_path}")


def trusting(daemon, folder):
    return Client(daemon.url, token=TOKEN, ca_file=folder / "cert.pem")


def test_the_api_works_as_it_does_without(secure, tmp_path, rng):
    assert secure.url.startswith("https://")
    client = trusting(secure, tmp_path)
    array = rng.integers(0, 255, 5 << 20, np.uint8)
    client.put("x", array)
    np.testing.assert_array_equal(client.get("x"), array)
    assert Client(secure.urls[1], token=TOKEN).names() == ["x"]

    with client.begin("PUT", "/v1/buffers/x?typo", {"Content-Length": array.size}) as connection:
        connection.sendall(array.tobytes())
        Reply.read_from(connection).problem("bad_request")

    with SlowJob(client) as slow:
        target = "/v1/buffers/y?dtype=u8&shape=9"
        with (
            client.begin("GET", f"/v1/jobs/{slow.id}?wait=86400"),
            client.begin("PUT", target, {"Content-Length": 9}),
        ):
            eventually(lambda: client.stats()["requests"]["open"] == 3)
        eventually(lambda: client.stats()["requests"]["open"] == 1)


def test_gpuctl_checks_the_certificate(secure, tmp_path):
    gpuctl = Gpuctl(secure.url, tmp_path)
    assert "GPUSERVE_TOKEN" in gpuctl.fails("ls", "--ca-file", "cert.pem")
    gpuctl.variables["GPUSERVE_TOKEN"] = TOKEN
    assert "--ca-file" in gpuctl.fails("ls")
    assert "absent.pem" in gpuctl.fails("ls", "--ca-file", "absent.pem", status=2)

    gpuctl.variables["GPUSERVE_CA_FILE"] = "cert.pem"
    assert gpuctl.json("ls") == {"buffers": []}
    other_name = secure.url.replace("127.0.0.1", "localhost")
    assert '"code":"tls"' in gpuctl.fails("ls", "--url", other_name, "--json")
    assert "https://" in gpuctl.fails("ls", "--url", secure.url.replace("https", "http"))


def test_sighup_takes_a_new_certificate_and_keeps_connections(secure, tmp_path):
    old = trusting(secure, tmp_path)
    with old.begin("GET", "/healthz") as kept:
        Reply.read_from(kept).expect(200)
        (tmp_path / "key.pem").write_text("half written")
        secure.reload("keeping the old certificate")
        old.device()

        make_certificate(tmp_path)
        secure.reload("new connections get the certificate")
        trusting(secure, tmp_path).device()
        with pytest.raises(ssl.SSLCertVerificationError):
            old.device()
        kept.sendall(b"GET /healthz HTTP/1.1\r\nHost: any\r\n\r\n")
        Reply.read_from(kept).expect(200)
