"""The client library keeps its recorded ABI, and the check knows a break from an addition."""

import subprocess
import sys

import pytest
from stranger import BUILD

from harness.daemon import ROOT

SAMPLE = """
#define GPUSERVE_MOST 8
typedef enum gpuserve_mood { GPUSERVE_CALM = 0, GPUSERVE_CROSS = 1 } gpuserve_mood;
typedef void gpuserve_told(int done);
typedef struct gpuserve_pair { long first; int second; } gpuserve_pair;
typedef struct gpuserve_params {
    unsigned long struct_size;
    char flag;
    gpuserve_mood mood;
    const gpuserve_pair *pair;
    gpuserve_told *told;
    /* end */
} gpuserve_params;
typedef struct gpuserve_handle gpuserve_handle;
int gpuserve_open(const gpuserve_params *params, gpuserve_handle *handle) { return 1; }
int gpuserve_count(int limit) { return 2; }
"""


def check(*arguments):
    command = [sys.executable, ROOT / "tools/abi.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_library_keeps_its_record():
    result = check(ROOT / "client/abi.txt", BUILD / "lib/libgpuserve.so")
    assert result.returncode == 0, result.stderr
    assert result.stdout.endswith("and 0 are new\n"), "record the additions with ./dev abi"


def build_sample(folder, header, private="int secret;", flags=("-g",)):
    """Gives the check's arguments."""
    (folder / "include").mkdir(exist_ok=True)
    (folder / "include/sample.h").write_text(header)
    source = f'#include "include/sample.h"\nstruct gpuserve_handle {{ {private} }};\n'
    command = ["cc", *flags, "-shared", "-Wl,-soname,sample.so.0", "-o", "sample.so", "-xc", "-"]
    subprocess.run(command, input=source, text=True, cwd=folder, check=True)
    return folder / "abi.txt", folder / "sample.so"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    record, library = build_sample(tmp_path_factory.mktemp("abi"), SAMPLE)
    assert check("--update", record, library).returncode == 0
    return record.read_text()


@pytest.fixture
def folder(tmp_path, recorded):
    (tmp_path / "abi.txt").write_text(recorded)
    return tmp_path


def test_additions_and_private_changes_pass_and_can_be_recorded(folder, recorded):
    header = SAMPLE.replace("/* end */", "long more;").replace("= 1 }", "= 1, GPUSERVE_GLAD = 2 }")
    header = header.replace("int limit", "const int most") + "void gpuserve_new(void) {}\n"
    record, library = build_sample(folder, header, private="double other, secret;")
    assert check(record, library).stdout.endswith("and 3 are new\n")
    assert record.read_text() == recorded
    check("--update", record, library)
    assert check(record, library).stdout.endswith("and 0 are new\n")


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("int gpuserve_count", "static int gpuserve_count", "function gpuserve_count"),
        ("int limit", "long limit", "function gpuserve_count"),
        ("int gpuserve_count", "long gpuserve_count", "function gpuserve_count"),
        ("int done", "int done, int total", "typedef gpuserve_told"),
        ("CROSS = 1", "CROSS = 2", "enum gpuserve_mood.GPUSERVE_CROSS"),
        ("char flag;", "char flag, in_the_padding;", "struct gpuserve_params.mood"),
        ("gpuserve_told *told;", "long *told, more;", "struct gpuserve_params.told"),
        ("int second;", "int second, third;", "struct gpuserve_pair"),
        ("MOST 8", "MOST 9", "macro GPUSERVE_MOST"),
    ],
)
def test_a_break_fails_and_is_not_recorded(folder, recorded, old, new, named):
    record, library = build_sample(folder, SAMPLE.replace(old, new))
    result = check("--update", record, library)
    assert result.returncode == 1
    assert f"\n{named} was " in result.stderr
    assert record.read_text() == recorded


def test_a_library_without_debug_information_fails(folder):
    result = check(*build_sample(folder, SAMPLE, flags=()))
    assert result.returncode == 1
    assert "build it with -g" in result.stderr
