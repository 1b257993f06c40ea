"""The manual's examples run as they are written, and answer as it shows.

docs/internals/development.md has the rule for what is run.
"""

import os
import re
import subprocess
from urllib.parse import urlsplit

import numpy as np
import pytest
from commands import output

from harness import PATIENCE, clean_environment, model_python, program
from harness.daemon import ROOT

ADDRESS = re.compile(r"(?:localhost|127\.0\.0\.1):7460")
IS_RUN = re.compile(rf"(?s)(?:build/bin/)?gpuctl |echo |curl .*{ADDRESS.pattern}")
# A command goes on while a quote is open or a line ends in a backslash. Comment lines may follow.
COMMAND = re.compile(r"""(?m)^((?:'[^']*'|"[^"]*"|\\\n|[^\n#])+).*\n((?:#.*\n)*)""")
FAILURE = re.compile(r'status [45]\d\d|"state":"failed"')


def examples(text):
    """Each command that is to be run, and the output shown below it."""
    return [
        (command.strip(), re.sub(r"(?m)^#", "", shown))
        for block in re.findall(r"(?ms)^```sh\n(.*?)^```", text)
        for command, shown in COMMAND.findall(block)
        if IS_RUN.match(command)
    ]


def fits(shown, printed):
    """White space does not count, and … stands for any text."""
    parts = "".join(shown.split()).split("…")
    return re.fullmatch(".*".join(map(re.escape, parts)), "".join(printed.split()))


@pytest.fixture
def shell(start_daemon, tmp_path, rng):
    """Runs commands on a new daemon, beside the files that the manual takes for granted."""
    address = urlsplit(start_daemon().url).netloc
    for name, shape in ("x", (3, 4)), ("w", (4, 2)):
        np.save(tmp_path / f"{name}.npy", rng.standard_normal(shape, np.float32))
    programs = program("gpuctl").parent
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "bin").symlink_to(programs)
    # curl's exit status does not tell of a refusal.
    (tmp_path / ".curlrc").write_text('no-progress-meter\nwrite-out "%{stderr}status %{http_code}"')
    variables = clean_environment(
        CURL_HOME=tmp_path,
        GPUSERVE_URL=f"http://{address}",
        PATH=f"{programs}:{os.environ['PATH']}",
    )
    return lambda command: subprocess.run(
        ["bash", "-o", "pipefail", "-ec", ADDRESS.sub(address, command)],
        cwd=tmp_path,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


@pytest.mark.parametrize(
    "page",
    ["README.md", "docs/guide/tutorial.md", "docs/guide/programs.md", "docs/reference/api.md"],
)
def test_examples(shell, device, page):
    found = examples((ROOT / page).read_text())
    assert found
    for command, shown in found:
        if "gpuctl bench" in command and device["type"] == "cpu":
            continue
        done = shell(command)
        story = f"{command}\ngave: {done.stdout}{done.stderr}"
        assert done.returncode == 0, story
        if shown:
            assert fits(shown, done.stdout), f"{story}\nbut the page shows: {shown}"
        else:
            assert not FAILURE.search(done.stdout + done.stderr), story


@pytest.mark.parametrize(
    "page", ["README.md", "docs/guide/python.md", "docs/guide/scikit-learn.md"]
)
def test_python_examples(start_daemon, tmp_path, page):
    """A page's blocks make one script, whose line numbers are the page's."""
    script, text = "", (ROOT / page).read_text()
    for block in re.finditer(r"(?ms)^```python\n(.*?)^```", text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    assert script
    variables = clean_environment(
        PYTHONPATH=ROOT / "client/python", GPUSERVE_URL=start_daemon().url
    )
    output(model_python.PYTHON, "-c", script, cwd=tmp_path, env=variables)


def test_the_rule():
    page = """
```sh
./dev build    # it's not run
curl -O https://example.com/gpuserve.deb
gpuctl eval 'x # y' \\
  --json       # not a reply
curl localhost:7460/v1/jobs -d '{
}'
# {"id":"…",
#  "state":"done"}
```
```text
gpuctl top
```
"""
    (first, nothing), (second, shown) = examples(page)
    assert (first, nothing) == ("gpuctl eval 'x # y' \\\n  --json", "")
    assert second == "curl localhost:7460/v1/jobs -d '{\n}'"
    assert fits(shown, '{"id":"5f-1","state":"done"}\n')
    assert not fits(shown, '{"id":"5f-1","state":"failed"}\n')
