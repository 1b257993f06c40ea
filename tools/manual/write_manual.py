"""Writes a program's man page and completions, or the library's man page, for the build."""

import argparse
from pathlib import Path

from completions import bash_completion, zsh_completion
from help_text import read_help
from man_page import library_page, program_page


def manual(sources: list[Path], version: str) -> dict[str, str]:
    if sources[0].suffix == ".h":
        headers = [source.read_text(encoding="utf-8") for source in sources]
        return {"libgpuserve.3": library_page(headers, version)}
    program = read_help(sources[0])
    return {
        f"{program.name}.bash": bash_completion(program),
        f"{program.name}.zsh": zsh_completion(program),
        f"{program.name}.1": program_page(program, version),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("version")
    parser.add_argument("sources", type=Path, nargs="+", help="a program, or the headers")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    for name, text in manual(arguments.sources, arguments.version).items():
        (arguments.folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
