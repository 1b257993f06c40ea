"""CSV as pandas, R and spreadsheets save their tables: an index, gaps and columns of text."""

import gzip
from math import nan

import numpy as np
import pytest

from harness import Client
from test_csv import SQUARE, put, read
from test_gpuctl import Gpuctl

PEOPLE = 'name,born,x,note,y\nAnn Lee,2001-02-03,1,"a, ""b"" # c\n9,9",2\nBob,,3,5" disk,4\n'


def assert_reads(client, text, expected, **query):
    """Returns the reply."""
    reply = put(client, text, **query).expect(200, 201).json()
    np.testing.assert_array_equal(client.get("x"), np.array(expected, np.float32), strict=True)
    return reply


@pytest.mark.parametrize(
    ("text", "expected", "count"),
    [
        (",a,b\n0,1,2\n1,3,4\n", SQUARE, 1),
        (",0,1\n0,1,2\n1,3,4\n", SQUARE, 1),
        (",0\n0,1.5\n1,2.5\n", [1.5, 2.5], 1),
        ("\ta\tb\n7\t1\t2\n9\t3\t4\n", SQUARE, 1),
        (";a;b\n0;1,0;2\n1;3;4\n", SQUARE, 1),
        ('"","a","b"\n"1",1,2\n"2",3,4\n', SQUARE, 1),
        (",a,b\n2024-01-01 12:00,1,2\n2024-01-02 12:00,3,4\n", SQUARE, 1),
        (",0,1\nAnn,1,2\nBob,3,4\n", SQUARE, 1),
        (",,a,b\nx,0,1,2\nx,1,3,4\n", SQUARE, 2),
        (",a,b\nAnn,,\nBob,3,4\n", [[nan, nan], [3, 4]], 1),
        (",a,a\n,mean,sum\ng,,\nx,1,2\ny,3,4\n", SQUARE, 1),
        (",a,b\n,mean,\ng,,\n7,1,2\n9,3,4\n", SQUARE, 1),
        (",a\n,mean\ng,\nx,1.5\ny,2\n", [1.5, 2], 1),
        (",a,a\nc,x,y\ng,,\n7,1,2\n9,3,4\n", SQUARE, 1),
        ("top,a,a\nc,x,y\ng,,\np,1,2\nq,3,4\n", SQUARE, 1),
        (",,a,a\nc,,x,y\ng,h,,\np,u,,\nq,v,3,4\n", [[nan, nan], [3, 4]], 2),
        ("n,a\n,kg\n1,2\n3,4\n", SQUARE, None),
        (",Title,\n1,2,3\n4,5,6\n", None, None),
    ],
)
def test_an_index_is_left_out(client, text, expected, count):
    if expected is None:
        put(client, text).problem("bad_request", "?skip=1")
    else:
        assert assert_reads(client, text, expected)["skipped"].get("index_columns") == count


def test_a_header_of_several_levels(client):
    named = ",a,a\n,mean,sum\ng,,\nx,1,2\ny,3,4\n"
    assert assert_reads(client, named, SQUARE, skip=3)["skipped"]["header_lines"] == 3
    assert_reads(client, named, [2, 4], columns="sum")
    years = ",a,a\nyear,2023,2024\ng,,\nx,1,2\ny,3,4\n"
    put(client, years).problem("bad_request", "line 2", "levels", "?skip=3", "?skip=1")
    assert_reads(client, years, SQUARE, skip=3)
    assert_reads(client, years, [[2023, 2024], [nan, nan], *SQUARE], skip=1)


@pytest.mark.parametrize("cell", ["-", "?", "pending"])
def test_a_first_row_with_text_is_not_a_header(client, cell):
    rows = f"al,{cell}\nbo,2\ncy,3\n"
    for text, query in ("name,v\n" + rows, {"columns": "v"}), (",v\n" + rows, {}):
        put(client, text, **query).problem("bad_request", "line 2", f"al,{cell}", "nan", "?skip=2")
    assert_reads(client, "name,v\n" + rows, [2, 3], columns="v", skip=2)


def test_a_row_that_starts_like_a_comment(client):
    for text in "k,v\n{},7\nsales,3\n", "{},7\nsales,3\n", "k,v\nsales,7\n{},3\n":
        put(client, text.format("# of orders"), columns=2).problem("bad_request", '"## "', "quote")
        assert_reads(client, text.format('"# of orders"'), [7, 3], columns=2)
    assert_reads(client, "k,v\na,1\n# so far, so good\nb,2\n## Total,3\n", [1, 2], columns=2)
    assert_reads(client, ",v\n0,1\n# 1,9\n2,2\n", [1, 2])


def test_an_index_can_be_kept(client):
    assert_reads(client, ",a\n1,2\n3,4\n", SQUARE, columns="1-")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,,3\n4,5,6\n", [[1, nan, 3], [4, 5, 6]]),
        (",2,3\n4,5,6\n", [[nan, 2, 3], [4, 5, 6]]),
        ("1,2,\n4,,6\n", [[1, 2, nan], [4, nan, 6]]),
        ("1,2,,\n4,5,6,\n", [[1, 2, nan], [4, 5, 6]]),
        ("a,b,c\n1,2,\n4,5,\n", [[1, 2, nan], [4, 5, nan]]),
        ('1;"";3\n4;5;6\n', [[1, nan, 3], [4, 5, 6]]),
        ("\t2\n3\t\n", [[nan, 2], [3, nan]]),
        ("a,b\nNA,NA\n3,4\n", [[nan, nan], [3, 4]]),
        ("#N/A n/a <NA> NULL None \\N 1\n", [nan] * 6 + [1]),
        ('x\n""\n2\n""\n3\n""\n', [nan, 2, nan, 3, nan]),
        ("NA\n2\n", [nan, 2]),
    ],
)
def test_missing_values(client, text, expected):
    assert assert_reads(client, text, expected)["missing"] == np.isnan(expected).sum()
    for dtype in "i32", "bool":
        reply = put(client, text.translate(str.maketrans("23456", "11111")), dtype=dtype)
        reply.problem("invalid_argument", "line", "column", "missing value", dtype)


def test_empty_rows_as_missing_values(client):
    text = "Title,\n,\na,b\n,\n1,2\n\n,\n3,4\n,\n\n"
    gap = [nan, nan]
    reply = assert_reads(client, text, [gap, [1, 2], gap, [3, 4], gap], empty_rows="nan")
    assert (reply["missing"], reply["skipped"]["empty_lines"]) == (6, 3)
    assert assert_reads(client, text, SQUARE, empty_rows="skip")["skipped"]["empty_lines"] == 6
    assert_reads(client, "1\n\n\n2\n\n", [1, nan, nan, 2], empty_rows="nan")
    put(client, "1,2,3\n,\n4,5,6\n", empty_rows="nan").problem("bad_request", "line 2", "width")
    put(client, text, empty_rows="zero").problem("bad_request", "skip", "nan")


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        (PEOPLE, {"columns": "x,y"}, SQUARE),
        (PEOPLE, {"columns": "5, x"}, [[2, 1], [4, 3]]),
        (PEOPLE, {"columns": "Y"}, [2, 4]),
        ("v,addr,w\n1,Apt # 4,2\n3,x,4\n", {"columns": "v,w"}, SQUARE),
        ("1,Apt # 4,2\n3,x,4 # a, b\n", {"columns": "1,3"}, SQUARE),
        ("v,order # id,w\n1,a,2\n3, # 5,4\n", {"columns": "v,w"}, SQUARE),
        ("addr,v\nApt # 4,1\nApt # 5,2\n", {"columns": "v"}, [1, 2]),
        ("t,v\ns,kg\n5,1\n6,2\n", {"columns": "v"}, [1, 2]),
        ("X,x\n2,1\n4,3\n", {"columns": "x,X"}, SQUARE),
        ("Ann,1,2\nBob,3,4\n", {"columns": "2-3"}, SQUARE),
        ("Ann; Lee,1,2\nBob,3,4\n", {"columns": "2-"}, SQUARE),
        ("who;x\nLee, Ann;1,5\nBob;2\n", {"columns": "x"}, [1.5, 2]),
        ("who,x,y\nAnn,,NA\nBob,3,4\n", {"columns": "x,y"}, [[nan, nan], [3, 4]]),
        ("Title\nwho,x,y\n,m,kg\nAnn,1,2\nBob,3,4\n", {"columns": "x,y"}, SQUARE),
        ("id,2023,2024\na,1,2\nb,3,4\n", {"columns": "2023,2024", "skip": 1}, SQUARE),
        ('1,"a,b",0\n2,1,9\n4,3,9\n', {"columns": '"a,b","1"', "skip": 1}, SQUARE),
        ("größe,n\n1,a\n2,b\n".encode("cp1252"), {"columns": "größe", "charset": "cp1252"}, [1, 2]),
    ],
)
def test_columns(client, text, query, expected):
    assert_reads(client, text, expected, **query)


@pytest.mark.parametrize(
    ("text", "columns", "words"),
    [
        (PEOPLE, "z", ['"z"', "1 to 5", "name,born"]),
        (PEOPLE, "0", ['"0"', "1 to 5"]),
        (PEOPLE, "4-6", ['"4-6"']),
        (PEOPLE, "", ['""']),
        (PEOPLE, "x,3", ["column 3 twice"]),
        (PEOPLE, "x,note", ["line 2, column 4"]),
        (PEOPLE + "Cy,,5,a,b,6\n", "x", ["line 5", "width of 6"]),
        (PEOPLE + "Total,,4,,6\n", "x", ["line 5", "total"]),
        ("v,addr,w\n1,x,2\n3,Apt # 4,5,6\n", "v,w", ["line 3", '" # "']),
        ("1,Apt # 4,2\n", "1,3", ["line 1", '" # "']),
        ("1,2\n", "x", ["header"]),
        ("a,a\n1,2\n", "a", ["both named"]),
        ("a,b\n0,1,2\n", "a", ["names 2", "numbers"]),
        ("größe,n\n1,a\n".encode("cp1252"), "größe", ["?charset="]),
        ("colour,x\nred,1\n#ff0000,2\n", "x", ["line 3", "comment"]),
    ],
)
def test_columns_that_are_refused(client, text, columns, words):
    put(client, text, columns=columns).problem("bad_request", *words)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([16777216, 0.5], np.float32),
        ([1700000001, 1700000060], np.float64),
        ([0.5, 1e300], np.float64),
        ([1, 2**53 + 1], np.int64),
    ],
)
def test_the_default_dtype_keeps_whole_numbers(client, values, dtype):
    array = read(client, "".join(f"{value}\n" for value in values))
    assert (array.dtype, array.tolist()) == (dtype, values)


def test_no_dtype_holds_them_all(client):
    put(client, f"0.5\n{2**53 + 1}\n").problem("invalid_argument", 2**53 + 1, "f64")


@pytest.mark.parametrize("cell", ["", "nan"])
def test_a_missing_value_among_nanoseconds(client, cell):
    text = f"t,n\n1700000000000000001,1\n{cell},2\n"
    words = "line 3, column 1", "missing value", 1700000000000000001, "?dtype=f64"
    put(client, text).problem("invalid_argument", *words)
    np.testing.assert_array_equal(read(client, text, dtype="f64"), [[1.7e18, 1], [nan, 2]])


def test_empty_cells_cannot_outgrow_the_held_bytes(start_daemon):
    client = Client(start_daemon("--max-held-bytes", 16 << 20).url)
    sparse = gzip.compress((b"1" + b"," * 998 + b"1\n") * 3000)
    put(client, sparse, dtype="f64").problem("too_large", 16 << 20, "dtype=f32", "max-held-bytes")
    assert put(client, sparse, dtype="f32").expect(201).json()["shape"] == [3000, 999]
    dense = (b"1," * 998 + b"1\n") * 3000
    assert put(client, dense[:-1], dtype="f64").expect(200).json()["shape"] == [3000, 999]


def test_a_value_is_rounded_once(client):
    assert read(client, "1.00000005960464477539062500001\n", dtype="f32") == 1 + 2**-23


class TestGpuctl:
    NOTES = (
        "skipped 1 header line, up to: ,a,b",
        "skipped 1 index column, which the header leaves unnamed",
        "read 1 missing value as NaN",
    )

    @pytest.fixture
    def gpuctl(self, client, tmp_path):
        (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b",a,b\n0,1,2\n1,3,\n"))
        (tmp_path / "gaps.csv").write_bytes("wer,größe\nAnn,1\n,\nBob,2\n".encode("cp1252"))
        return Gpuctl(client.url, tmp_path, client.namespace)

    def test_put_shows_the_notes(self, gpuctl):
        assert tuple(gpuctl.text("put", "x", "t.csv.gz").splitlines()[1:]) == self.NOTES

    def test_eval_shows_the_notes(self, gpuctl):
        status, out, err = gpuctl.run("eval", "t.csv.gz + 1")
        assert (status, b'[[2,3],[4,"NaN"]]' in out) == (0, True)
        assert err.splitlines() == [f"gpuctl: t.csv.gz: {note}" for note in self.NOTES]

    def test_a_dropped_last_row_names_its_option(self, gpuctl, client):
        (gpuctl.folder / "last.csv").write_text("a,b\n1.0,2.0\n,\n")
        assert "--empty-rows nan" in gpuctl.text("put", "x", "last.csv")
        assert "empty" not in gpuctl.text("put", "x", "last.csv", "--empty-rows", "nan")
        np.testing.assert_array_equal(client.get("x"), [[1, 2], [nan, nan]])

    def test_options_and_advice(self, gpuctl, client):
        options = ["--columns=größe", "--charset=cp1252"]
        for command in ["put", "x", "gaps.csv"], ["eval", "gaps.csv + 0", "--out=x"]:
            assert "--columns 2-4" in gpuctl.fails(*command)
            assert "--empty-rows nan" in gpuctl.fails(*command, *options)
            assert gpuctl.run(*command, *options, "--empty-rows=nan")[0] == 0
            np.testing.assert_array_equal(client.get("x"), [1, nan, 2])
            client.delete("x")

    def test_an_error_shows_its_pointer(self, gpuctl):
        job = '{"ops":[{"op":"map","expr":"1"},{"op":"matmul","a":[[1]],"b":[[1]],"dtype":"x"}]}'
        assert gpuctl.fails("submit", job).endswith("(at /ops/1/dtype)\n")
        assert '"pointer":"/ops/1/dtype"' in gpuctl.run("submit", job, "--json")[2]
        assert "(at /data/1/0)" in gpuctl.fails("put", "x", "-", stdin=b'{"data":[[1],["a"]]}')
