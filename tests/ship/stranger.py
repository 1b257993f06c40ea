"""Does what a stranger would, outside the checkout and without the libraries that ./dev found."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

from commands import output

from harness import program
from harness.daemon import ROOT

BUILD = program("gpuserve").parents[1]
EXAMPLE = ROOT / "client/examples/matmul.c"
PRODUCT = "58 64\n139 154\n"
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8"}


def run(*command, cwd="/", **variables):
    """Gives all that a command prints. It must succeed."""
    environment = ENVIRONMENT | {name: str(value) for name, value in variables.items()}
    return output(*command, cwd=cwd, env=environment, stderr=subprocess.STDOUT)


def libraries(path, **variables):
    """Where the loader finds each library, once it has found every symbol too."""
    listing = run("ldd", "-r", path, **variables)
    assert not re.search("not found|undefined symbol|no version information", listing), listing
    return {name: Path(file).resolve() for name, file in re.findall(r"(\S+) => (.*) \(0x", listing)}


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def build_consumer(folder, *options, **variables):
    """Builds consumer/, and gives the folder that has with_gpuserve and with_static."""
    source = shutil.copytree(Path(__file__).with_name("consumer"), folder / "consumer")
    shutil.copy(EXAMPLE, source)
    run("cmake", "-GNinja", "-S", source, "-B", source / "build", *options, **variables)
    run("cmake", "--build", source / "build")
    return source / "build"


def check_consumer(build, url):
    assert "libgpuserve.so.0" in libraries(build / "with_gpuserve")
    assert "libgpuserve.so.0" not in libraries(build / "with_static")
    assert run(build / "with_gpuserve", url) == PRODUCT
    assert run(build / "with_static", url) == PRODUCT


def build_with_pkg_config(prefix, folder, static=False):
    options = ["--cflags", "--libs", *(["--static"] if static else [])]
    flags = run("pkg-config", *options, "gpuserve", PKG_CONFIG_LIBDIR=prefix / "lib/pkgconfig")
    if static:
        flags = flags.replace("-lgpuserve", "-l:libgpuserve.a")
    source = shutil.copy(EXAMPLE, folder)
    run("cc", source, *shlex.split(flags), f"-Wl,-rpath,{prefix}/lib", "-o", folder / "matmul")
    return folder / "matmul"
