"""Writes a program's completions for bash and zsh, from its help."""

import re
import shlex

from help_text import Help, Row

BASH = """\
# Completes {name} in bash. Written from its --help.

_{name}() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}}
    local command='' operands=0 flags words i
    # Bash makes three words of --flag=value.
    [[ $word != = ]] || word=''
    [[ $before != = ]] || before=${{COMP_WORDS[COMP_CWORD - 2]}}
    for ((i = 1; i < COMP_CWORD; i++)); do
        case $command,${{COMP_WORDS[i]}} in
{scan}
        *,-* | ,*) ;;
        *) ((++operands)) ;;
        esac
    done

    COMPREPLY=()
    case $command,$before in
{values}
    *)
        case $command in
{pages}
        esac
        if [[ $word == -* ]]; then
            words=$flags
        elif [[ -z $words ]] || ((operands)); then
            return
        fi
        ;;
    esac
    compopt +o default 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}

complete -o default -F _{name} {name}
"""

ZSH = """\
#compdef {name}
# Completes {name} in zsh. Written from its --help.

{body}
"""

ZSH_COMMANDS = """\
local curcontext=$curcontext state state_descr line
local -A opt_args
local -a commands=(
    {commands}
)

{arguments}

case $state in
command) _describe command commands ;;
operands)
    case $words[1] in
{cases}
    esac
    ;;
esac"""


def takes_path(option: Row) -> bool:
    return option.value in ("FILE", "DIR", "OLD")


def bash_pattern(command: str, options: list[Row]) -> str:
    return " | ".join(f"{command},{flag}" for option in options for flag in option.flags)


def bash_values(command: str, page: Help) -> list[str]:
    """The arms of a `case` for the options that take a value. Bash itself completes paths."""
    arms = []
    for option in page.options:
        action = "return" if takes_path(option) else f"words='{' '.join(option.choices)}'"
        if option.value:
            arms.append(f"    {bash_pattern(command, [option])}) {action} ;;")
    return arms


def bash_completion(program: Help) -> str:
    pages = {"": program} | {command.name: command for command in program.commands}
    # So that the value in `--namespace ls` is not taken for the command.
    scan = [
        f"        {bash_pattern(name, [option for option in page.options if option.value])})\n"
        "            [[ ${COMP_WORDS[++i]} != = ]] || ((++i)) ;;"
        for name, page in pages.items()
    ]
    scan += [f"        ,{name}) command={name} ;;" for name in pages if name]
    arms = [
        f"        '{name}') words='{' '.join(page.words)}'"
        f" flags='{' '.join(option.flags[-1] for option in page.options)}' ;;"
        for name, page in pages.items()
    ]
    values = [arm for name, page in pages.items() for arm in bash_values(name, page)]
    return BASH.format(
        name=program.name, scan="\n".join(scan), values="\n".join(values), pages="\n".join(arms)
    )


def zsh_arguments(page: Help, indent: int, *operands: str) -> str:
    specs = []
    for option in page.options:
        text = re.sub(r"([][\\])", r"\\\1", " ".join(option.text.split()))
        action = f"({' '.join(option.choices)})" if option.choices else " "
        value = f":{option.value}:{'_files' if takes_path(option) else action}"
        for flag in option.flags:
            joint = "=" if flag.startswith("--") else "+"
            specs.append(f"*{flag}{joint}[{text}]{value}" if option.value else f"{flag}[{text}]")
    words = ["_arguments -C -S", *map(shlex.quote, [*specs, *operands])]
    return " " * indent + f" \\\n{' ' * (indent + 4)}".join(words)


def zsh_case(command: Help) -> str:
    first = [f"1:word:({' '.join(command.words)})"] if command.words else []
    return f"    {command.name})\n{zsh_arguments(command, 8, *first, '*:file:_files')}\n        ;;"


def zsh_completion(program: Help) -> str:
    if not program.commands:
        return ZSH.format(name=program.name, body=zsh_arguments(program, 0))
    commands = (shlex.quote(f"{each.name}:{each.summary}") for each in program.commands)
    body = ZSH_COMMANDS.format(
        commands="\n    ".join(commands),
        arguments=zsh_arguments(program, 0, "(-)1: :->command", "(-)*:: :->operands"),
        cases="\n".join(map(zsh_case, program.commands)),
    )
    return ZSH.format(name=program.name, body=body)
