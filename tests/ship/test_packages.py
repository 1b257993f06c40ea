"""The tarball, the .debs and the bundle, unpacked or installed in folders of their own."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest
from stranger import (
    PRODUCT,
    build_consumer,
    build_with_pkg_config,
    check_consumer,
    files_under,
    libraries,
    run,
)

from harness import program
from harness.daemon import ROOT

GLIBC = re.compile(r"lib(c|m|dl|rt|pthread|resolv)\.so")
MATMUL = ["matmul", "[[1,2],[3,4]]", "[[5,6],[7,8]]"]


@pytest.fixture(scope="module")
def tree(packages, tmp_path_factory):
    """The tarball's folder, moved from where it was unpacked."""
    version = run(program("gpuserve"), "--version").split()[1]
    name = f"gpuserve-{version}-linux-{platform.machine()}"
    folder = tmp_path_factory.mktemp("tarball")
    run("tar", "-xf", packages / f"{name}.tar.xz", cwd=folder)
    assert [path.name for path in folder.iterdir()] == [name]
    return (folder / name).rename(folder / "some other place")


@pytest.fixture
def serve(start_daemon, monkeypatch):
    """Starts the daemon of an installed prefix, which then has only the system's drivers."""

    def start(prefix):
        with monkeypatch.context() as patch:
            patch.setenv("GPUSERVE_BIN_DIR", str(prefix / "bin"))
            daemon = start_daemon()
        assert Path(f"/proc/{daemon.pid}/exe").resolve() == prefix / "bin/gpuserve"
        assert "gpuserve-dev" not in Path(f"/proc/{daemon.pid}/maps").read_text()
        return daemon

    return start


def check_carried(path, prefix):
    found = libraries(path)
    carried = {name for name, file in found.items() if file.parent == prefix / "lib/gpuserve"}
    assert "libjansson.so.4" in carried
    assert carried == {name for name in found if not GLIBC.match(name)}


def check_gpuctl(prefix, url):
    printed = run(prefix / "bin/gpuctl", "--url", url, *MATMUL)
    assert re.findall(r"\d\d", printed)[-4:] == ["19", "22", "43", "50"]


class TestTarball:
    def test_it_serves_gpuctl_and_programs_built_against_it(self, tree, serve, tmp_path):
        url = serve(tree).url
        check_gpuctl(tree, url)
        check_consumer(build_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={tree}"), url)
        assert run(build_with_pkg_config(tree, tmp_path), url) == PRODUCT

    def test_it_carries_every_library_but_glibc(self, tree):
        assert {path.name for path in tree.iterdir()} == {"bin", "include", "lib", "share"}
        for name in ["bin/gpuserve", "bin/gpuctl", "lib/libgpuserve.so"]:
            check_carried(tree / name, tree)
        needed = {*libraries(tree / "bin/gpuserve"), *libraries(tree / "bin/gpuctl")}
        assert files_under(tree / "lib/gpuserve") == {n for n in needed if not GLIBC.match(n)}

    def test_nothing_looks_where_the_libraries_were_built(self, tree):
        """Whoever owned that folder on another machine could have plugins loaded from it."""
        for name in files_under(tree):
            if (tree / name).suffix != ".md":  # The manual tells developers of that folder.
                assert b"/gpuserve-dev/" not in (tree / name).read_bytes(), name

    def test_each_library_comes_with_its_licence(self, tree):
        covered = set()
        for folder in (tree / "share/doc/gpuserve/licenses").iterdir():
            assert files_under(folder) > {"ORIGIN"}, folder
            covered |= set(re.findall(r"^Carried: (.*)", (folder / "ORIGIN").read_text(), re.M))
        assert covered == files_under(tree / "lib/gpuserve")


class TestDebs:
    @pytest.fixture
    def root(self, tmp_path):
        """Has no files, but dpkg's list of this machine's packages, to check Depends against."""
        database = tmp_path / "root/var/lib/dpkg"
        for name in ["info", "updates"]:
            (database / name).mkdir(parents=True)
        entries = Path("/var/lib/dpkg/status").read_text().split("\n\n")
        others = [entry for entry in entries if not entry.startswith("Package: gpuserve")]
        (database / "status").write_text("\n\n".join(others))
        return tmp_path / "root"

    @staticmethod
    def dpkg(root, *arguments):
        options = [f"--root={root}", f"--log={root}.log", "--force-not-root,script-chrootless"]
        return run("dpkg", *options, *arguments)

    def test_they_install_run_and_are_purged(self, packages, root, serve, tmp_path):
        self.dpkg(root, "--install", *packages.glob("*.deb"))
        usr = root / "usr"
        url = serve(usr).url
        check_carried(usr / "bin/gpuserve", usr)
        for name in ["bin/gpuctl", "lib/libgpuserve.so"]:
            assert not any(file.is_relative_to(root) for file in libraries(usr / name).values())
        check_gpuctl(usr, url)
        check_consumer(build_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={usr}"), url)
        for static in [False, True]:
            assert run(build_with_pkg_config(usr, tmp_path, static), url) == PRODUCT

        unit = (root / "lib/systemd/system/gpuserve@.service").read_text()
        daemon, config = re.search(r"^ExecStart=/(\S+) --config /(\S+)", unit, re.M).groups()
        assert os.access(root / daemon, os.X_OK)
        assert files_under(usr / "share") >= {
            "bash-completion/completions/gpuctl",
            "doc/gpuserve/copyright",
            "doc/gpuserve/deploy/haproxy/haproxy.cfg",
            "doc/gpuserve/docs/operations/security.md",
            "doc/gpuserve-client/copyright",
            "man/man1/gpuserve.1.gz",
            "zsh/vendor-completions/_gpuctl",
        }
        for sums in root.glob("var/lib/dpkg/info/gpuserve*.md5sums"):
            run("md5sum", "--check", sums, cwd=root)

        (root / config).write_text("max-queue = 7\n")
        self.dpkg(root, "--remove", "gpuserve", "gpuserve-client")
        assert {name for name in files_under(root) if not name.startswith("var/")} == {config}
        self.dpkg(root, "--purge", "gpuserve")
        assert not (root / config).exists()


def test_the_bundle_runs_its_own_tests(tmp_path):
    subprocess.run([ROOT / "dev", "bundle", "--quick", tmp_path], check=True)
    assert (tmp_path / "gpuserve.tar.xz").stat().st_size < 30_000_000
    run("tar", "-xf", "gpuserve.tar.xz", cwd=tmp_path)
    tree = tmp_path / "gpuserve"
    check_carried(tree / "bin/client_tour", tree)
    tests = ["tests/e2e", "-k", "test_example_multiplies_over_a_unix_socket"]
    assert " 1 passed" in run(
        sys.executable, "-m", "pytest", *tests, cwd=tree, GPUSERVE_BIN_DIR="bin", HOME=tmp_path
    )
