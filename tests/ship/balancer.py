"""Runs deploy/haproxy/ in a real HAProxy, with its files in a folder and its ports on loopback."""

import re
import socket
import subprocess

from commands import output
from deployment import DEPLOY

from harness import PATIENCE, Client, eventually
from harness.tls import make_certificate


class Balancer:
    """Edit `config`, `placement` or `tokens`, and `reload`."""

    def __init__(self, folder, tokens, daemons):
        self.folder = folder
        self.tokens = tokens
        self.daemons = daemons
        self.config = (DEPLOY / "haproxy" / "haproxy.cfg").read_text()
        self.placement = (DEPLOY / "haproxy" / "placement.map").read_text()
        make_certificate(folder)
        pair = (folder / "cert.pem").read_text() + (folder / "key.pem").read_text()
        (folder / "certificate.pem").write_text(pair)

        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"https://127.0.0.1:{self._listener.getsockname()[1]}"
        self._process = None
        self.reload()

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def client(self, token=None, namespace=None):
        return Client(self.url, namespace, token=token, ca_file=self.folder / "cert.pem")

    def wait_for_log(self, words, count=1):
        def has_them():
            assert self._process.poll() is None, self.log
            return self.log.count(words) >= count

        eventually(has_them)

    def reload(self):
        """Has a new process take over. Returns once the old one has finished its requests."""
        self._write_files()
        command = ["haproxy", "-f", self.folder / "haproxy.cfg"]
        inherited = [self._listener.fileno()]
        output(*command, "-c", "-dW", pass_fds=inherited)  # A warning is an error.
        old = self._process
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                [*command, "-db", *(["-sf", str(old.pid)] if old else [])],
                pass_fds=inherited,
                stdout=log,
                stderr=log,
            )
        if old:
            assert old.wait(PATIENCE) == 0, self.log
        self.client("unknown").request("HEAD", "/").expect(401)

    def stop(self):
        self._process.terminate()
        self._process.wait(PATIENCE)
        self._listener.close()

    def _write_files(self):
        def address(match):
            return self.daemons[f"gpu{match[1]}"].url.removeprefix("http://")

        config = re.sub(r"(?m)^ +(user|group) .*\n", "", self.config)
        config = config.replace("/etc/haproxy/gpuserve", str(self.folder))
        config = config.replace("bind :7443", f"bind fd@{self._listener.fileno()}")
        config = re.sub(r"127\.0\.0\.1:746(\d)", address, config)
        # So that a test need not wait long for a health check.
        config = config.replace("inter 2s", "inter 100ms")
        (self.folder / "haproxy.cfg").write_text(config)
        (self.folder / "placement.map").write_text(self.placement)
        (self.folder / "tokens").write_text(self.tokens)
