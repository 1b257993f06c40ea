"""Checks libgpuserve against its ABI record, a list of facts that may be added to and not changed.

abidw reads the library. abidiff is not used, since it either refuses a field at the end of a
struct, which the header allows, or passes every other change to that struct along with it.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

HEADING = "# What programs linked to libgpuserve rely on. Written by ./dev abi.\n"

Facts = dict[str, str]


class Library:
    """A shared library, as its debug information describes it."""

    def __init__(self, path: Path) -> None:
        self.root = fromstring(subprocess.check_output(["abidw", "--no-show-locs", path]))
        self.types = {node.attrib["id"]: node for node in self.root.iterfind(".//*[@id]")}

    def named(self, tag: str) -> Iterator[tuple[str, Element]]:
        for node in self.root.iter(tag):
            if node.get("is-declaration-only") is None:
                yield node.attrib["name"], node

    def type_of(self, user: Element) -> str:
        node = self.types[user.attrib["type-id"]]
        match node.tag:
            case "pointer-type-def":
                return f"{self.type_of(node)}*"
            case "qualified-type-def":
                return self.type_of(node) + (" const" if node.get("const") else "")
            case "array-type-def":
                return self.type_of(node) + "".join(f"[{axis.get('length')}]" for axis in node)
            case "function-type":
                return self.signature(node)
        return node.attrib["name"]

    def signature(self, function: Element) -> str:
        *parameters, result = (
            "..." if part.get("is-variadic") else self.type_of(part).removesuffix(" const")
            for part in function
        )
        return f"{result} ({', '.join(parameters)})"


def function_facts(library: Library) -> Facts:
    described = dict(library.named("function-decl"))
    exported = [name for name, _ in library.named("elf-symbol")]
    if unknown := [name for name in exported if name not in described]:
        sys.exit(f"the library has no debug information on {unknown[0]}; build it with -g")
    return {f"function {name}": library.signature(described[name]) for name in exported}


def struct_facts(library: Library, name: str, struct: Element) -> Facts:
    facts = {}
    for index, member in enumerate(struct.iter("data-member")):
        offset = int(member.attrib["layout-offset-in-bits"]) // 8
        place = f"{library.type_of(member[0])}, field {index} at byte {offset}"
        facts[f"struct {name}.{member[0].get('name')}"] = place
    if f"struct {name}.struct_size" not in facts:  # Such a struct may not grow.
        facts[f"struct {name}"] = f"{len(facts)} fields in {struct.get('size-in-bits')} bits"
    return facts


def read_library(path: Path, headers: str) -> Facts:
    library = Library(path)
    facts = {"soname": library.root.attrib["soname"]} | function_facts(library)
    for name, struct in library.named("class-decl"):
        if f"struct {name} {{" in headers:
            facts |= struct_facts(library, name, struct)
    for name, enum in library.named("enum-decl"):
        if f"enum {name} {{" in headers:
            for value in enum.iter("enumerator"):
                facts[f"enum {name}.{value.get('name')}"] = value.attrib["value"]
    for name, typedef in library.named("typedef-decl"):
        if name.startswith("gpuserve_") and library.type_of(typedef) != name:
            facts[f"typedef {name}"] = library.type_of(typedef)
    for name, number in re.findall(r"^#define (GPUSERVE_\w+) (\w+)$", headers, re.MULTILINE):
        facts[f"macro {name}"] = number
    return facts


def read_record(path: Path) -> Facts:
    return dict(re.findall(r"^(\w.*?): (.*)", path.read_text(), re.MULTILINE))


def breaks(recorded: Facts, built: Facts) -> list[str]:
    return [
        f"{name} was {fact}, and is now {built.get(name, 'gone')}"
        for name, fact in recorded.items()
        if built.get(name) != fact
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="also record what is new")
    parser.add_argument("record", type=Path, help="beside the folder include/")
    parser.add_argument("library", type=Path)
    arguments = parser.parse_args()
    record: Path = arguments.record

    headers = "".join(header.read_text() for header in record.parent.glob("include/*.h"))
    built = read_library(arguments.library, headers)
    recorded = {} if arguments.update and not record.exists() else read_record(record)
    if broken := breaks(recorded, built):
        advice = f"Undo that; or raise SOVERSION, delete {record} and run ./dev abi."
        sys.exit("\n".join(["The ABI is broken:", *broken, advice]))
    if arguments.update:
        record.write_text(HEADING + "".join(f"{name}: {built[name]}\n" for name in sorted(built)))
    print(f"{len(recorded)} recorded facts hold, and {len(built) - len(recorded)} are new")


if __name__ == "__main__":
    main()
