"""Copies the libraries that programs need into TREE/lib/gpuserve, along with their licences."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# The C library belongs to the machine, whose GPU driver is built against it.
GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util))\.so")
# These Debian packages are linked statically, so ldd does not show them.
STATIC_DEBIAN_PACKAGES = ["glslang-dev", "libshaderc-dev", "spirv-tools"]
# Conda's libraries look for settings and plugins under the prefix that they were installed in. On
# another machine anybody might own that path, so they get one that only root can make.
SAFE_PREFIX = b"/usr/lib/gpuserve"


@dataclass
class Origin:
    """The package that a library came from."""

    name: str
    note: str
    licences: list[Path]


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def needed_libraries(programs: list[Path]) -> dict[str, Path]:
    listing = output("ldd", *programs)
    if "not found" in listing:
        sys.exit(f"a library is missing:\n{listing}")
    found = re.findall(r"^\s*(\S+) => (.*) \(0x", listing, re.MULTILINE)
    return {name: Path(path).resolve() for name, path in found if not GLIBC.match(name)}


def conda_origins(prefix: Path, libraries: set[Path]) -> dict[Path, Origin]:
    origins: dict[Path, Origin] = {}
    base = prefix.resolve()
    for record in prefix.glob("conda-meta/*.json"):
        package = json.loads(record.read_bytes())
        files = [
            base / name for name in package["files"] if name.startswith(("lib/lib", "share/l"))
        ]
        if ours := libraries.intersection(files):
            licences = [*Path(package["extracted_package_dir"]).glob("info/licenses/*")]
            licences += [file for file in files if file.is_relative_to(base / "share/licenses")]
            if not licences:
                sys.exit(f"conda's cache has lost {record.stem}; delete {prefix} and try again")
            note = f"{record.stem} from conda-forge, under {package['license']}."
            origins |= dict.fromkeys(ours, Origin(package["name"], note, licences))
    return origins


def debian_origin(package: str) -> Origin:
    version = output("dpkg-query", "--show", "--showformat=${Version}", package)
    copyright_file = Path("/usr/share/doc", package, "copyright")
    cited = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", copyright_file.read_text())
    licences = [copyright_file, *filter(Path.exists, map(Path, set(cited)))]
    return Origin(package, f"{package} {version} from Debian.", licences)


def debian_owner(library: Path) -> str:
    # dpkg knows some libraries by their path in /lib, and others in /usr/lib.
    return output("dpkg-query", "--search", f"*/{library.parent.name}/{library.name}").split(":")[0]


def copy_licences(origin: Origin, tree: Path, library: str = "") -> None:
    folder = tree / "share/doc/gpuserve/licenses" / origin.name
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "ORIGIN").open("a") as note:
        if not note.tell():
            note.write(f"{origin.note}\nThat package's recipe names its source code.\n")
        note.write(f"Carried: {library}\n" if library else "Linked into gpuserve.\n")
    for licence in origin.licences:
        if licence.is_dir():
            shutil.copytree(licence, folder / licence.name, dirs_exist_ok=True)
        else:
            shutil.copyfile(licence, folder / licence.name)


def copy_library(source: Path, target: Path, prefix: Path) -> None:
    subprocess.run(["strip", "--strip-unneeded", "-o", target, source], check=True)
    subprocess.run(["patchelf", "--set-rpath", "$ORIGIN", target], check=True)
    if (prefix / "conda-meta").exists():
        old = os.fsencode(prefix)
        target.write_bytes(target.read_bytes().replace(old, SAFE_PREFIX.ljust(len(old), b"/")))


def carry(tree: Path, prefix: Path, programs: list[Path]) -> None:
    folder = tree / "lib/gpuserve"
    folder.mkdir(parents=True, exist_ok=True)
    libraries = needed_libraries(programs)
    origins = conda_origins(prefix, set(libraries.values()))
    for name, source in libraries.items():
        copy_library(source, folder / name, prefix)
        copy_licences(origins.get(source) or debian_origin(debian_owner(source)), tree, name)
    if not origins:
        for package in STATIC_DEBIAN_PACKAGES:
            copy_licences(debian_origin(package), tree)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("prefix", type=Path, help="under which the libraries are installed")
    parser.add_argument("programs", type=Path, nargs="+")
    arguments = parser.parse_args()
    carry(arguments.tree, arguments.prefix, arguments.programs)


if __name__ == "__main__":
    main()
