"""The man pages render and leave nothing out, and the completions work in real shells."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest
from stranger import BUILD, ENVIRONMENT, run

from harness import PATIENCE, program
from harness.daemon import ROOT

TABLE = (ROOT / "client/cli/core/commands.def").read_text()
COMMANDS = re.findall(r"^COMMAND\(\w+, (\w+),", TABLE, re.MULTILINE)


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("manual")
    run("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix / "share"


def render(page):
    assert run("groff", "-man", "-Tutf8", "-ww", "-z", page) == ""
    return run("groff", "-man", "-Tutf8", "-rLL=200n", "-P-cbou", page)


def words(text):
    return set(re.findall(r"[-$\w]+", text))


@pytest.mark.parametrize(("name", "commands"), [("gpuserve", []), ("gpuctl", COMMANDS)])
def test_a_programs_page_has_all_of_its_help(share, name, commands):
    page = render(share / f"man/man1/{name}.1")
    for command in [[], *([each] for each in commands)]:
        text = run(program(name), *command, "--help").replace("Options of every command:", "")
        assert words(text) - words(page) == {"Usage"}
        for example in re.findall(r"^  (gpuctl .*)", text, re.MULTILINE):
            assert example in page


def test_the_librarys_page_has_every_name_in_the_headers(share):
    page = render(share / "man/man3/libgpuserve.3")
    headers = "".join(path.read_text() for path in ROOT.glob("client/include/*.h"))
    missing = set(re.findall(r"\bgpuserve_\w+|\bGPUSERVE_\w+", headers)) - words(page)
    assert missing == {"GPUSERVE_H", "GPUSERVE_OPS_H", "GPUSERVE_API", "GPUSERVE_MUST_USE"}


class Shell:
    """An interactive shell on a terminal, where ^E shows what the line has become."""

    def __init__(self, command, setup, folder):
        self._terminal, inner = pty.openpty()
        self._process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            cwd=folder,
            env=ENVIRONMENT | {"HOME": str(folder), "TERM": "vt100"},
            **dict.fromkeys(["stdin", "stdout", "stderr"], inner),
        )
        os.close(inner)
        self._answer(f"{setup}; printf '<%s>' '<ready>'\n")

    def complete(self, line):
        return self._answer(f"{line}\t\x05").rstrip()

    def close(self):
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)

    def _answer(self, keys):
        os.write(self._terminal, keys.encode())
        seen = b""
        while not (answer := re.search(rb"<<(.*?)>>", seen)):
            assert select.select([self._terminal], [], [], PATIENCE)[0], seen
            seen += os.read(self._terminal, 4096)
        return answer[1].decode()


@pytest.fixture(scope="module", params=["bash", "zsh"])
def shell(request, share, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    (folder / "weights.npy").touch()
    where = shlex.quote(str(share))
    if request.param == "bash":
        command = ["bash", "--norc"]
        setup = f"""for each in {where}/bash-completion/completions/*; do . "$each"; done
            show() {{ printf '<%s>' "<$READLINE_LINE>"; READLINE_LINE=; }}
            bind -x '"\\C-e": show'"""
    else:
        command = ["zsh", "--no-rcs"]
        setup = f"""fpath=({where}/zsh/site-functions $fpath); autoload compinit; compinit -uD
            show() {{ printf '<%s>' "<$BUFFER>"; BUFFER=; }}
            zle -N show; bindkey '^E' show"""
    shell = Shell(command, setup, folder)
    yield shell
    shell.close()


@pytest.mark.parametrize(
    "line",
    [
        "gpuctl mat|mul",
        "gpuctl --namespace ls mat|mul",
        "gpuctl --namespace=ls mat|mul",
        "gpuctl --json put w wei|ghts.npy",
        "gpuctl put w --dur|able",
        "gpuctl put --format safe|tensors",
        "gpuctl put --delimiter=semi|colon",
        "gpuctl put --ttl wei|",
        "gpuctl get y -o wei|ghts.npy",
        "gpuctl get y --dur|",
        "gpuctl get --js|on",
        "gpuctl bench band|width",
        "gpuctl bench --iters 3 band|width",
        "gpuctl bench matmul band|",
        "gpuctl kernel ru|n",
        "gpuctl program g|et",
        "gpuctl program run p --no-|wait",
        "gpuctl kernel run wei|ghts.npy",
        "gpuserve --guard|-memory",
        "gpuserve --log-level warn|ing",
        "gpuserve --config wei|ghts.npy",
    ],
)
def test_tab_adds_what_follows_the_bar(shell, line):
    assert shell.complete(line.partition("|")[0]) == line.replace("|", "")


def test_every_command_completes_its_options(shell):
    for command in COMMANDS:
        assert shell.complete(f"gpuctl {command} --he") == f"gpuctl {command} --help"
