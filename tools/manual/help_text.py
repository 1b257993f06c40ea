"""Reads what a program prints for --help."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

OPTION = re.compile(r" {2,6}(?:(-\w), )?(--[\w-]+)(?: ([A-Z]\S*))?(?: +(.*))?")
ROW = re.compile(r"  (\S.*?)(?: {2,}(.*))?")
CHOICES = re.compile(r"(?:^|: )((?:[a-z0-9_]+, )*[a-z0-9_]+ or [a-z0-9_]+)(?: \(default.*\))?$")


@dataclass
class Row:
    """A line of a table. An option has flags; anything else has only a term."""

    term: str
    text: str
    flags: list[str] = field(default_factory=list)
    value: str = ""

    @property
    def choices(self) -> list[str]:
        """The values of an option whose help is a list of them."""
        listed = CHOICES.search(self.text)
        return re.split(", | or ", listed[1]) if listed and self.value else []


@dataclass
class Block:
    """A paragraph: some prose, and then either a table or examples."""

    prose: str
    rows: list[Row] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)


@dataclass
class Help:
    name: str
    usage: str
    summary: str
    blocks: list[Block]
    commands: list["Help"] = field(default_factory=list)

    @property
    def options(self) -> list[Row]:
        return [row for block in self.blocks for row in block.rows if row.flags]

    @property
    def words(self) -> list[str]:
        """What the first operand may be: a command, an action or a suite."""
        if not re.search(r"\b(COMMAND|ACTION|SUITE)\b", self.usage):
            return []
        rows = [row for block in self.blocks for row in block.rows if not row.flags]
        return list(dict.fromkeys(row.term.split()[0] for row in rows if row.term[0].islower()))


def read_rows(lines: list[str]) -> list[Row]:
    rows: list[Row] = []
    for line in lines:
        if option := OPTION.fullmatch(line):
            flags, value = [flag for flag in option.group(1, 2) if flag], option[3] or ""
            rows.append(Row(f"{', '.join(flags)} {value}".strip(), option[4] or "", flags, value))
        elif row := ROW.fullmatch(line):
            rows.append(Row(row[1], row[2] or ""))
        else:
            rows[-1].text = f"{rows[-1].text}\n{line.strip()}".strip()
    return rows


def read_blocks(text: str) -> list[Block]:
    blocks = []
    for paragraph in re.finditer(r"((?:\S.*\n)*)((?: .*\n)*)", text):
        prose, lines = paragraph[1].strip(), paragraph[2].splitlines()
        if re.search(r"Examples?:$", prose):
            blocks.append(Block(prose, examples=[line[2:] for line in lines]))
        elif prose or lines:
            blocks.append(Block(prose, read_rows(lines)))
    return blocks


def read_help(program: Path, *command: str) -> Help:
    """The help of a program, with that of each of its commands."""
    text = subprocess.check_output([program, *command, "--help"], encoding="utf-8")
    usage, summary, rest = text.split("\n\n", 2)
    name = command[0] if command else program.name
    page = Help(name, usage.removeprefix("Usage: "), summary.rstrip("."), read_blocks(rest))
    if not command:
        page.commands = [read_help(program, word) for word in page.words]
    return page
