"""gpuctl program."""

import gzip
import io
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness import Client, npy_bytes, tensor_to_array
from harness.gpuctl import Gpuctl, read_until, terminal
from harness.programs import SEARCH, call, put_program

AFFINE = {
    "params": {"x": {"shape": ["n", "m"]}, "gain": {"default": 2}},
    "op": "map",
    "expr": "x * gain + 1",
}
X = np.float32([[1, 2, 3], [4, 5, 6]])


@pytest.fixture
def gpuctl(client, tmp_path):
    put_program(client, "affine", AFFINE)
    return Gpuctl(client.url, tmp_path, client.namespace)


def echo(**params):
    """A program that returns its arguments."""
    return {"params": params, "op": "fill", "shape": [], "out": "_unused", "return": [*params]}


def outputs(gpuctl, *arguments, **options):
    job = gpuctl.json("program", "run", *arguments, **options)
    return {name: tensor_to_array(tensor) for name, tensor in job["outputs"].items()}


def write(gpuctl, name, contents):
    (gpuctl.folder / name).write_bytes(contents)
    return name


def test_put_ls_get_and_rm(gpuctl):
    text = json.dumps(SEARCH | {"label": "é\u202e"}, indent=2, ensure_ascii=False)
    write(gpuctl, "search.json", text.encode("utf-8-sig"))
    heading, row = gpuctl.text("program", "put", "search", "search.json").splitlines()
    assert heading.split() == ["NAME", "OPS", "SIZE", "BATCH", "PARAMETERS"]
    assert row.split() == ["search", "2", str(len(text.encode())), "B", "n", "q:", "f32[n,8]"]
    plain = '{"op": "fill", "shape": []}'
    assert gpuctl.json("program", "put", "zero", plain)["params"] == {}
    assert gpuctl.json("program", "put", "zero", "-", stdin=plain.encode())["op_count"] == 1

    rows = gpuctl.text("program", "ls").splitlines()[1:]
    assert [row.split()[0] for row in rows] == ["affine", "search", "zero"]
    assert rows[0].endswith("  x: f32[n,m], gain?: f32")
    assert gpuctl.text("program", "get", "search") == text
    with terminal() as (written, shown):
        gpuctl.bytes("program", "get", "search", stdout=written)
        line = read_until(shown, b"\n").decode()
    assert ("\u202e" in line, json.loads(line)) == (False, json.loads(text))

    assert '"absent"' in gpuctl.fails("program", "rm", "affine", "absent", "zero")
    assert [entry["name"] for entry in gpuctl.json("program", "ls")["programs"]] == ["search"]
    assert "not_found" in gpuctl.fails("program", "get", "affine")
    assert "(at /expr)" in gpuctl.fails("program", "put", "p", '{"op": "map", "expr": "1 +"}')


def test_run_prints_the_job(gpuctl):
    page = gpuctl.text("program", "run", "affine", "x=[[1,2]]", "gain=-0.5", "--label", "mine")
    head, output = page.splitlines()
    assert " done in " in head
    assert head.endswith(" on the device: mine")
    assert output == "  result: f32 [1,2] [[0.5,0]]"


def test_arguments_of_every_form(gpuctl, client):
    client.put("stored", X)
    text = json.dumps(X.tolist())
    forms = [
        f"x={text}",
        "x=stored",
        "x=" + write(gpuctl, "x.npy", npy_bytes(X)),
        "x=" + write(gpuctl, "x.json", text.encode("utf-16")),
        "x=" + write(gpuctl, "x.csv", b"1,2,3\n4,5,6\n"),
        "x:f32=" + write(gpuctl, "wide.npy", npy_bytes(X.astype("f8"))),
        "x:f32=" + write(gpuctl, "wide.npy.gz", gzip.compress(npy_bytes(X.astype("f8")))),
        "x:f32=" + write(gpuctl, "u8.json", f'{{"dtype": "u8", "data": {text}}}'.encode()),
    ]
    for form in forms:
        assert_array_equal(outputs(gpuctl, "affine", form)["result"], 2 * X + 1, form)
    for stdin, *options in [npy_bytes(X)], [text.encode()], [b"1;2;3\n4;5;6", "--decimal=comma"]:
        assert_array_equal(
            outputs(gpuctl, "affine", "x=-", *options, stdin=stdin)["result"], 2 * X + 1
        )
    assert client.names() == ["stored"]


def test_files_and_numbers_arrive_exactly(gpuctl, client, rng):
    cube = rng.integers(0, 60000, (2, 3, 4)).astype(">u2", order="F")
    params = {
        "cube": {"dtype": "u16", "shape": [2, 3, 4]},
        "empty": {"shape": ["n", 3]},
        "half": {"dtype": "bf16", "shape": [1]},
        "big": {"dtype": "u64"},
        "ids": {"dtype": "u64", "shape": [1]},
        "flag": {"dtype": "bool"},
    }
    put_program(client, "echo", echo(**params))
    np.save(gpuctl.folder / "cube.npy", cube)
    np.save(gpuctl.folder / "empty.npy", np.zeros((0, 3), np.float32))
    np.save(gpuctl.folder / "half.npy", np.uint16([0x3FC0]).view("V2"))
    write(gpuctl, "ids.json", f"[{2**64 - 2}]".encode())
    words = ["cube=cube.npy", "empty=empty.npy", f"big={2**64 - 1}", "ids=ids.json", "flag=true"]
    assert "PARAM:bf16=FILE" in gpuctl.fails("program", "run", "echo", *words, "half=half.npy")
    assert not gpuctl.text(
        "program", "run", "echo", *words, "half:bf16=half.npy", "-o", "out-{}.npy"
    )
    got = {name: np.load(gpuctl.folder / f"out-{name}.npy") for name in params}
    assert_array_equal(got["cube"], cube)
    assert_array_equal(got["half"], np.float32([1.5]), strict=True)
    assert got["empty"].shape == (0, 3)
    assert [got[name].item() for name in ("big", "ids", "flag")] == [2**64 - 1, 2**64 - 2, True]


def test_a_file_too_large_for_a_call_is_uploaded(gpuctl, client):
    head = {"params": {"x": {"dtype": "u8", "shape": ["n"]}}, "op": "slice", "x": "x"}
    put_program(client, "tail", head | {"slices": [[-2, None]]})
    np.save(gpuctl.folder / "x.npy", np.resize(np.uint8([5, 6]), 13 << 20))
    assert outputs(gpuctl, "tail", "x=x.npy")["result"].tolist() == [5, 6]
    assert client.names() == []


def test_an_output_goes_to_a_file_in_each_format(gpuctl):
    run = ["program", "run", "affine", f"x={X.tolist()}"]
    assert gpuctl.text(*run, "-o", "y.raw") == ""
    assert gpuctl.json(*run, "-o", "y.json")["state"] == "done"
    files = gpuctl.files()
    assert files.keys() == {"y.raw", "y.json"}
    assert files["y.raw"] == (2 * X + 1).tobytes()
    tensor = {"dtype": "f32", "shape": [2, 3], "data": (2 * X + 1).tolist()}
    assert json.loads(files["y.json"]) == gpuctl.json(*run, "-o", "-") == tensor
    piped = gpuctl.bytes(*run, "-o", "-", "--format", "npy")
    assert_array_equal(np.load(io.BytesIO(piped)), 2 * X + 1, strict=True)


def test_outputs_that_do_not_suit_the_file(gpuctl, client):
    put_program(client, "two", echo(a={"default": 1}, b={"default": 2}))
    put_program(client, "none", {"op": "fill", "shape": [], "out": "made"})
    assert "cannot write no/y.npy" in gpuctl.fails("program", "run", "none", "-o", "no/y.npy")
    assert client.names() == []
    assert "has no outputs" in gpuctl.fails("program", "run", "none", "-o", "y.npy")
    message = gpuctl.fails("program", "run", "two", "-o", "y.npy")
    assert "2 outputs for one file; put {}" in message
    assert "  b: f32 [] 2" in gpuctl.text(*message.split()[-2:])
    assert gpuctl.files() == {}


@pytest.mark.parametrize(
    ("argument", "contents", "words"),
    [
        ("gain=1", b"", 'the argument "x" is missing'),
        ("y=1", b"", "(at /args/y)"),
        ("x=absent.npy", b"", "cannot read absent.npy"),
        ("x=./f", npy_bytes(X.astype("f8")), "write PARAM:DTYPE=FILE (at /args/x)"),
        ("x=./f", npy_bytes(X)[:-1], "./f: the .npy file is 151 bytes long"),
        ("x=./f", npy_bytes(X)[:20], "./f: the .npy file ends after 20 bytes"),
        ("x=./f", b"[[1]]\0", "./f, read as JSON: "),
        ("x=./f", b'"stored"', "./f, read as JSON: "),
        ("x=./f", b"", "./f, read as JSON: "),
        ("x:f32=./f", b'{"dtype": "f64", "data": [[1e300]]}', "1e300 is too large"),
    ],
    ids=range(10),
)
def test_a_bad_argument_is_named(gpuctl, argument, contents, words):
    write(gpuctl, "f", contents)
    assert words in gpuctl.fails("program", "run", "affine", argument)


def test_a_call_that_fails_on_the_device_keeps_the_old_file(gpuctl, client):
    pick = {"params": {"i": {"dtype": "i32"}}, "op": "gather", "x": [1, 2], "index": "i"}
    put_program(client, "pick", pick)
    write(gpuctl, "y.npy", b"old")
    assert "index_out_of_range" in gpuctl.fails("program", "run", "pick", "i=2", "-o", "y.npy")
    assert gpuctl.files() == {"y.npy": b"old"}


def test_a_call_left_running_keeps_its_uploaded_file(gpuctl, client):
    write(gpuctl, "x.csv", b"1,2\n3,4\n")
    job = gpuctl.text("program", "run", "affine", "x=x.csv", "--no-wait").strip()
    assert client.names() == []
    assert "[[3,5],[7,9]]" in gpuctl.text("wait", job)


def test_merged_calls_say_so(gpuctl, client):
    client.put("index", np.eye(8, dtype=np.float32))
    put_program(client, "search", SEARCH)
    page = gpuctl.text("submit", json.dumps([call("search", q=[[1] * 8])] * 3))
    assert page.count(", one of 3 merged calls\n") == 3
    assert "merged" not in gpuctl.text("program", "run", "search", f"q={[[1] * 8]}")
    heading, *rows = gpuctl.text("jobs").splitlines()
    assert heading.split()[-2] == "MERGED"
    assert [row.split()[5] for row in rows] == ["3", "3", "3", "-"]


def test_a_run_token_can_send_files_and_save_outputs(start_daemon, tmp_path):
    (tmp_path / "tokens").write_text("s3cr3t-of-the-owner app\ns3cr3t-of-a-caller app run=affine\n")
    url = start_daemon("--token-file", tmp_path / "tokens").url
    put_program(Client(url, token="s3cr3t-of-the-owner"), "affine", AFFINE)
    gpuctl = Gpuctl(url, tmp_path)
    gpuctl.variables["GPUSERVE_TOKEN"] = "s3cr3t-of-a-caller"
    np.save(tmp_path / "x.npy", X.astype("f8"))
    write(gpuctl, "gain.json", b"3")
    gpuctl.text("program", "run", "affine", "x:f32=x.npy", "gain=gain.json", "-o", "y.npy")
    assert_array_equal(np.load(tmp_path / "y.npy"), 3 * X + 1, strict=True)
    job = gpuctl.text("program", "run", "affine", "x=[[1]]", "--no-wait").strip()
    assert "[[3]]" in gpuctl.text("wait", job)
    assert job in gpuctl.text("jobs")
    assert f"{job} done" in gpuctl.text("cancel", job)
    assert "[[5]]" in gpuctl.text("submit", json.dumps(call("affine", x=[[2]])))

    write(gpuctl, "x.csv", b"1,2\n")
    (message,) = gpuctl.fails("program", "run", "affine", "x=x.csv").splitlines()
    assert "x.csv had to be uploaded" in message
    assert "names a buffer" in gpuctl.fails("program", "run", "affine", "x=stored")
    assert "may only call the programs affine" in gpuctl.fails("program", "ls")


@pytest.mark.parametrize(
    ("text", "expected"), [(b"1,2\n", [[3, 5]]), (b"1\n2\n", [[3], [5]]), (b"1\n", [[3]])]
)
def test_a_table_gets_its_parameters_rank(gpuctl, text, expected):
    write(gpuctl, "x.csv", text)
    assert outputs(gpuctl, "affine", "x=x.csv")["result"].tolist() == expected


def test_an_output_takes_a_buffers_name(gpuctl, client):
    program = {"params": {"y": {"output": True}}, "op": "fill", "shape": [1], "out": "y"}
    put_program(client, "p", program)
    assert gpuctl.text("program", "ls").endswith("y: output\n")
    assert "y is an output" in gpuctl.fails("program", "run", "p", "y=out.npy", status=2)
