"""Writes man pages: a program's from its help, and the library's from its headers."""

import re
import textwrap
from collections.abc import Iterator

from help_text import Block, Help, Row

PAGES = {"gpuserve": 1, "gpuctl": 1, "libgpuserve": 3}
ESCAPES = str.maketrans(
    {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}
)
# Boilerplate that a header needs and the reader of its man page does not.
SCAFFOLDING = re.compile(
    r"^#if.*\n(?:.*\n)*?#endif\n|^#(include|endif).*\n|^/\* clang-format.*\n"
    r"|GPUSERVE_(API|MUST_USE) ",
    re.MULTILINE,
)


def escape(text: str) -> str:
    return re.sub(r"^\.", r"\\&.", text.translate(ESCAPES), flags=re.MULTILINE)


def verbatim(text: str) -> list[str]:
    return [".PP", ".RS 2", ".EX", escape(text), ".EE", ".RE"]


def page(name: str, version: str, summary: str, body: list[str]) -> str:
    others = ",\n".join(f".BR {other} ({PAGES[other]})" for other in PAGES if other != name)
    lines = [
        f'.TH {name.upper()} {PAGES[name]} "" "gpuserve {version}"',
        ".nr HY 0",
        ".ad l",
        ".SH NAME",
        rf"{name} \- {escape(summary[0].lower() + summary[1:])}",
        *body,
        ".SH SEE ALSO",
        others,
    ]
    return "\n".join(lines) + "\n"


def describe(blocks: list[Block], left_out: list[Row]) -> Iterator[str]:
    for block in blocks:
        rows = [row for row in block.rows if row not in left_out]
        if block.prose and (rows or not block.rows):
            yield from [".PP", escape(block.prose)]
        for row in rows:
            yield from [".TP", rf"\fB{escape(row.term)}\fR"]
            yield escape(row.text).replace("\n", "\n.br\n") or r"\&"
        if block.examples:
            yield from verbatim("\n".join(block.examples))


def program_page(program: Help, version: str) -> str:
    body = [".SH SYNOPSIS", escape(program.usage), ".SH DESCRIPTION", f"{escape(program.summary)}."]
    body += describe(program.blocks, [])
    if program.commands:
        body.append(".SH COMMANDS")
    for command in program.commands:
        body += [f".SS {escape(command.usage)}", f"{escape(command.summary)}."]
        body += describe(command.blocks, left_out=program.options)
    return page(program.name, version, program.summary, body)


def describe_comment(comment: str) -> Iterator[str]:
    if heading := re.fullmatch(r"---- (.*?)(?:[:.] (.*))? ----", comment):
        yield f".SH {escape(heading[1].upper())}"
        if heading[2]:
            yield escape(heading[2][0].upper() + heading[2][1:].rstrip(".") + ".")
        return
    for paragraph in re.sub(r"^ \* ?", "", comment, flags=re.MULTILINE).split("\n\n"):
        if paragraph.startswith(" "):
            yield from verbatim(textwrap.dedent(paragraph))
        else:
            yield from [".PP", escape(paragraph.strip())]


def describe_header(header: str) -> Iterator[str]:
    """Comments at the margin become prose, and what is between them stays as it is."""
    header = re.sub(r"^#ifndef (\w+)\n#define \1\n", "", header, flags=re.MULTILINE)
    header = SCAFFOLDING.sub("", header)
    # A prototype's later lines were aligned with macros that have been removed.
    header = re.sub(r"^gpuserve_status\n", "gpuserve_status ", header, flags=re.MULTILINE)
    header = re.sub(r"^(?!typedef)\w[^;{/]*\);", rewrap, header, flags=re.MULTILINE)
    parts = re.split(r"^/\* (.*?)\s+\*/\n", header, flags=re.MULTILINE | re.DOTALL)
    for comment, code in zip(parts[1::2], parts[2::2], strict=True):
        yield from describe_comment(comment)
        if code.strip():
            yield from verbatim(code.strip())


def rewrap(prototype: re.Match[str]) -> str:
    line = " ".join(prototype[0].split()).replace("( ", "(")
    parameters = line.replace(" ", "\0").replace(",\0", ", ")
    lines = textwrap.fill(parameters, 70, subsequent_indent="    ", break_long_words=False)
    return lines.replace("\0", " ")


def library_page(headers: list[str], version: str) -> str:
    usage = "#include <gpuserve.h>\n\ncc program.c $(pkg-config --cflags --libs gpuserve)"
    body = [".SH SYNOPSIS", *verbatim(usage)]
    for index, header in enumerate(headers):
        body += [".SH WRITING JOBS" if index else ".SH DESCRIPTION", *describe_header(header)]
    return page("libgpuserve", version, "a client for the gpuserve daemon", body)
