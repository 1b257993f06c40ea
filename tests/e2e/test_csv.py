"""CSV and TSV: files as people save them are read right or refused, and never misread."""

import io
import math
import os
import pty

import numpy as np
import pytest

from harness import DTYPES, Reply, SlowJob
from test_gpuctl import Gpuctl

X = "/v1/buffers/x"
TABLE = [[1.5, -2.25, 1234.5], [4, 0.125, 6e6]]
CLEAN = "1.5,-2.25,1234.5\n4,0.125,6000000\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
TABS = CLEAN.replace(",", "\t")
SQUARE = [[1, 2], [3, 4]]
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def put(client, text, **query):
    return client.request("PUT", X, text, format="csv", **query)


def read(client, text, **query):
    put(client, text, **query).expect(200, 201)
    return client.get("x")


def get(client, **query):
    return client.request("GET", X, **{"format": "csv", **query})


def savetxt(array, **options):
    file = io.StringIO()
    np.savetxt(file, array, **options)
    return file.getvalue()


SAME = {
    "clean": CLEAN,
    "no last newline": CLEAN.strip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": "\ufeff" + CLEAN,
    "UTF-16 LE": ("\ufeffhöhe\t幅\t\U0001d465\r\n" + TABS).encode("utf-16-le"),
    "UTF-16 BE": ("\ufeff" + TABS).encode("utf-16-be"),
    "Latin-1 header": ("höhe;länge;°C\n" + EUROPEAN).encode("latin-1"),
    "tabs": TABS,
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas in quotes": '"1,5","-2,25","1234,5"\n4,"0,125",6000000\n',
    "aligned": "   1.5  -2.25   1234.5 \n     4 \t0.125  6000000\n",
    "padded": " 1.5 , -2.25,\u00a01234.5\u00a0\n4,\t0.125,6000000 \n",
    "commas and tabs": CLEAN.replace(",", ",\t"),
    "quoted": '"1.5", "-2.25"," 1234.5 "\n"4","0.125","6000000"\n',
    "spellings": "+1.5,\u22122.25,1.2345E+03\n4.,.125,6e6\n",
    "sep": "sep=;\n" + EUROPEAN,
    "quoted sep": '\ufeff"sep=|"\r\n' + CLEAN.replace(",", "|"),
    "header": "x1,x2,x3\n" + CLEAN,
    "awkward header": '"a, ""b""","height\n(cm)",5" disk\n' + CLEAN,
    "title": "2024 sales,,\n,,\nResults for 2024\n\nname,of,each\n(m),(m),(kg)\n" + CLEAN,
    "comments": "# 1,2,3\n#######\n#! x\n" + CLEAN.replace("\n", " # note\n  #7,8,9\n"),
    "empty lines": "\n \n" + CLEAN.replace("\n", "\n\n") + ',,\n"","",""\n',
    "trailing separators": "a,b,c,\n" + CLEAN.replace("\n", ",\n"),
    "savetxt": savetxt(TABLE),
    "savetxt in full": savetxt(TABLE, fmt="%12.4f", delimiter=",", header="a\nb", footer="end"),
}

# Each is refused with the words; with the query, it gives the value.
AMBIGUOUS = [
    ("1,234\n5,678\n", ["line 1", '"1,234"'], {"delimiter": "comma"}, [[1, 234], [5, 678]]),
    ("1,250\n5,500\n", ["line 1"], {"decimal": "comma"}, [1.25, 5.5]),
    ("n\n1,234,567\n", ["line 2"], {"delimiter": "tab", "decimal": "point"}, 1234567),
    ('"1,234"\n12\n', ["line 1", '"1,234"'], {"decimal": "point"}, [1234, 12]),
    ("1,250;2\n3;4\n", ['"1,250"'], {"decimal": "comma"}, [[1.25, 2], [3, 4]]),
    ("1.250;2\n3;4\n", ['"1.250"'], {"decimal": "comma"}, [[1250, 2], [3, 4]]),
    ("1,5;2\n1.250;4\n", ['"1,5"', '"1.250"'], {"decimal": "comma"}, [[1.5, 2], [1250, 4]]),
    ('1,"1,234.5"\n', ["column 2", "thousands"], {"decimal": "point"}, [1, 1234.5]),
    ("1;1.234,5\n", ["thousands"], {"decimal": "comma"}, [1, 1234.5]),
    ("1;1\u00a0234,5\n", ["thousands"], {"decimal": "comma"}, [1, 1234.5]),
    ("price\n1,5\n2,25\n", ["line 2", '"1,5"'], {"decimal": "comma"}, [1.5, 2.25]),
    ("Title\n1,2\n3,4\n", ["line 2"], {"delimiter": "comma"}, SQUARE),
    ("1,5\n2,0625\n", ["line 1"], {"decimal": "comma"}, [1.5, 2.0625]),
    ("1,5\n2\n", ["line 2"], {"decimal": "comma"}, [1.5, 2]),
    ("2\n1,5\n", ["line 2", '"1,5"'], {"decimal": "comma"}, [2, 1.5]),
    ("1,2;\n3,4;\n", ['"1,2"'], {"decimal": "comma"}, [1.2, 3.4]),
    ("1 2\t3\n", ["column 1", '"1 2"'], {"delimiter": "space"}, [1, 2, 3]),
    ("0,1\n0.5,1.0\n", ["line 1", "header"], {"skip": 1}, [0.5, 1]),
    ("0,1\n0.5,1.0\n", ["line 1", "data"], {"skip": 0}, [[0, 1], [0.5, 1]]),
    ("2023,2024\n0.5,1.5\n", ['"2023,2024"'], {"skip": 1}, [0.5, 1.5]),
    ("id,2024\n1,2\n3,4\n", ["line 1", '"id"'], {"skip": 1}, SQUARE),
    ("Rows,2\nDate,2024-01-31\n\na,b\n1,2\n3,4\n", ["line 1"], {"skip": 4}, SQUARE),
    ("2024\na,b\n1,2\n3,4\n", ["line 2"], {"skip": 2}, SQUARE),
    ("a,b,c\n1,2\n3,4\n", ["names 3", "in 2"], {"skip": 1}, SQUARE),
    ("0\n1.5\n2\n", ["line 1", "header"], {"skip": 1}, [1.5, 2]),
    ("0\n1\n2\n", ["line 1", "data"], {"skip": 0}, [0, 1, 2]),
    ("0,1\n1,2\n3,4\n", ["line 1"], {"skip": 1}, SQUARE),
    ("0\t1\n1\t2\n3\t4\n", ["line 1"], {"skip": 1}, SQUARE),
    ("2023,2024\n1,2\n3,4\n", ["line 1"], {"skip": 1}, SQUARE),
    (",0,1\n7,1,2\n9,3,4\n", ["line 1"], {"skip": 1}, SQUARE),
    (",10,20\n0,1,2\n1,3,4\n", ["line 1"], {"skip": 1}, SQUARE),
    ('"a" "b"\n"1" 1 2\n"2" 3 4\n', ["line 2"], {"columns": "2-"}, SQUARE),
    ("1,2\n,\n3,4\n", ["line 2", "empty row"], {"empty_rows": "skip"}, SQUARE),
    ("1\t2\n\t\n3\t4\n", ["line 2"], {"empty_rows": "skip"}, SQUARE),
    ("a,b\n,\n1,2\n3,4\n", ["line 2"], {"empty_rows": "skip"}, SQUARE),
    ("x\n1\n\n2\n", ["line 3"], {"empty_rows": "skip"}, [1, 2]),
]

BROKEN = [
    ("1,2,3\n4,5\n", "line 2", "3 numbers"),
    ("1,2\r\n3,4\r\n\r\n5,6,7\r\n", "line 4", '"5,6,7"', "2 numbers"),
    ("1,2\n3,4\nsub,total\n5,6\n", "line 3", '"sub,total"', "is text", "#"),
    ("1,2\n3,4\nTotal,6\n", "line 3, column 1", '"Total"'),
    ("a,b\n1,checked\n", "line 2, column 2", "column of text"),
    ("1,2\n2024-01-31,4\n", "line 2, column 1", "?columns="),
    (b"1;2\n3;4\xa0000\n", "line 2, column 2", "?charset="),
    ("1;2\n#DIV/0!;4\n", '"#DIV/0!"'),
    ("1,2\n###,4\n", '"###"'),
    ("1, 2\n3, #REF!\n", '"#REF!"'),
    *[(f"{cell}\n2\n", "line 1", cell) for cell in ["-", "?", "(2.5)", "$3", "2-", "\uff12"]],
    *[(f"1,2\n3,{cell}\n", "column 2", cell[:9]) for cell in ["0x10", "1e", "--1", ".", "9" * 501]],
    ("about 12\n2\n", "line 1", '"about"'),
    ("1;2\n3;12,34,5\n", '"12,34,5"'),
    ("", "no row of numbers"),
    ("a,b\n# c\n", "no row of numbers", "header: 1"),
    ("sep=x\n1x2\n", "sep=x"),
    (b"PK\3\4\0\0", "workbook", "unzip"),
    (CLEAN.encode("utf-16-le"), "NUL"),
    (CLEAN.encode("utf-16")[:-1], "UTF-16", "cut"),
]


class TestReading:
    @pytest.mark.parametrize("case", SAME)
    def test_gives_the_clean_table(self, client, case):
        array = read(client, SAME[case])
        assert (array.dtype, array.tolist()) == (np.float32, TABLE)

    @pytest.mark.parametrize(("text", "words", "query", "expected"), AMBIGUOUS)
    def test_ambiguous_with_its_way_out(self, client, text, words, query, expected):
        way_out = "?" + "&".join(f"{name}={value}" for name, value in query.items())
        words = [*words, "?delimiter=" if way_out == "?delimiter=space" else way_out]
        put(client, text).problem("bad_request", *words)
        assert client.names() == []
        assert read(client, text, dtype="f64", **query).tolist() == expected

    @pytest.mark.parametrize("case", BROKEN, ids=lambda case: repr(case[0][:20]))
    def test_broken(self, client, case):
        put(client, case[0]).problem("bad_request", *case[1:])

    @pytest.mark.parametrize("delimiter", ",;\t")
    def test_a_column_of_names_is_not_a_header(self, client, delimiter):
        text = "name,x,y\nAnn Lee,1.5,2\nBob,3,4\nCy,5,6\n".replace(",", delimiter)
        for query in {}, {"skip": 2}:
            problem = put(client, text, **query).problem("bad_request", "column 1", "?columns=")
            assert "skip" not in problem["detail"]

    def test_what_only_seems_ambiguous(self, client):
        assert read(client, "1,2\n3,4\n").tolist() == SQUARE
        assert read(client, "a,b\n1,234\n").tolist() == [1, 234]
        assert read(client, "1,234\n5,6\n").tolist() == [[1, 234], [5, 6]]
        assert read(client, "1,250;0,5\n").tolist() == [1.25, 0.5]
        assert read(client, "1.250\t0.5\n").tolist() == [1.25, 0.5]
        assert read(client, "1.250 2\n").tolist() == [1.25, 2]
        assert read(client, "0,2\n0.5,1\n").tolist() == [[0, 2], [0.5, 1]]
        assert read(client, "x\n0\n1\n").tolist() == [0, 1]
        assert read(client, "0.0\n1.0\n").tolist() == [0, 1]
        assert read(client, "0,1,2\n").tolist() == [0, 1, 2]
        assert read(client, "Title\n\n1\n2\n\n").tolist() == [1, 2]

    def test_the_reply_says_how_it_was_read(self, client):
        reply = put(client, "Title\n\n# note\na;b;c\n" + EUROPEAN + ";;\n").expect(201).json()
        skipped = {"header_lines": 2, "comment_lines": 1, "empty_lines": 2, "header": "a;b;c"}
        skipped["empty_rows"] = 1
        how = {
            "rows": client.info("x")["shape"][0],
            "delimiter": "semicolon",
            "decimal": "comma",
            "skipped": skipped,
        }
        assert reply == {**client.info("x"), **how}
        assert put(client, CLEAN).json()["skipped"]["header"] is None
        assert put(client, SAME["UTF-16 LE"]).json()["skipped"]["header"] == "höhe\t幅\t\U0001d465"

    @pytest.mark.parametrize("text", ["7\n", "1 2 3\n", "1\n2\n3\n", "1 2\n3 4\n5 6\n"])
    def test_shapes_are_loadtxts(self, client, text):
        assert read(client, text).tolist() == np.loadtxt(io.StringIO(text)).tolist()

    def test_shape(self, client):
        assert read(client, "1,2\n3,4\n", shape="4,1").tolist() == [[1], [2], [3], [4]]
        assert read(client, "1\n3\n2\n4\n", shape="2,2", order="F").tolist() == SQUARE
        assert read(client, "7\n", shape="1,1").tolist() == [[7]]
        assert read(client, "a,b\n", shape="0,2").shape == (0, 2)
        put(client, CLEAN, shape="2,2").problem("shape_mismatch", "[2,3]", "[2,2]")
        put(client, CLEAN, shape="2,3", order="F").problem("invalid_argument", "order")

    def test_special_values(self, client):
        array = read(client, "nan,NaN,inf,-Infinity,-0,1e-999,TRUE,False\n")
        expected = [math.nan, math.nan, math.inf, -math.inf, -0.0, 0, 1, 0]
        assert array.tobytes() == np.array(expected, np.float32).tobytes()

    def test_integers_are_exact(self, client):
        values = [-(2**63), 2**63 - 1, 2**53 + 1]
        assert read(client, " ".join(map(str, values)), dtype="i64").tolist() == values
        text = f"{2**64 - 1} 9.007199254740993000e+15 1200e-2 -0.0 0e999999999999"
        assert read(client, text, dtype="u64").tolist() == [2**64 - 1, 2**53 + 1, 12, 0, 0]

    @pytest.mark.parametrize(
        ("dtype", "value"),
        [
            *[("i64", text) for text in ["1.5", "1e-1", "nan", str(2**63), str(-(2**63) - 1)]],
            *[("u64", text) for text in ["-1", str(2**64), "1e20", "inf"]],
            *[("i8", "128"), ("bool", "2"), ("f16", "65520"), ("f32", "-1e39"), ("f64", "1e999")],
        ],
    )
    def test_values_that_do_not_fit(self, client, dtype, value):
        reply = put(client, f"1 1\n1 {value}\n", dtype=dtype)
        reply.problem("invalid_argument", "line 2, column 2", f'"{value}"', dtype)


class TestRequests:
    @pytest.mark.parametrize("kind", ["Text/CSV; charset=utf-8", "text/tab-separated-values"])
    def test_content_type(self, client, kind):
        headers = {"Content-Type": kind}
        pieces = (bytes([byte]) for byte in TABS.encode("utf-16"))
        client.request("PUT", X, pieces, headers=headers).expect(201)
        assert client.get("x").tolist() == TABLE
        client.request("PUT", X, "[1]", headers=headers, format="json").expect(200)

    def test_csv_that_is_not_announced(self, client):
        for text in (CLEAN, "a,b\n1,2\n", '"a","b"\n1,2\n'):
            client.request("PUT", X, text).problem("bad_request", "?format=csv")

    def test_newlines_that_curl_dropped(self, client):
        put(client, "1,23,4", headers=FORM).problem("bad_request", "curl -T")
        assert read(client, "1,2\n3,4", headers=FORM).tolist() == SQUARE

    def test_options(self, client):
        assert read(client, "1,5;2\n", delimiter=";", decimal=",").tolist() == [1.5, 2]
        put(client, CLEAN, delimiter="colon").problem("bad_request", "colon", "semicolon")
        put(client, CLEAN, skip=-1).problem("bad_request", "skip")
        put(client, "1.5;2\n", decimal="comma").problem("bad_request", '"1.5"', "?decimal=")
        client.request("PUT", X, "[1]", skip=1).problem("bad_request", "skip", "format=csv")

    def test_the_limit(self, client):
        most = 128 << 20
        with client.begin("PUT", X + "?format=csv", {"Content-Length": most + 1}) as connection:
            Reply.read_from(connection).problem("too_large", most, ".npy")
        put(client, iter([b"\n" * (1 << 20)] * 129)).problem("too_large", most)


class TestWriting:
    def test_text(self, client):
        client.put("x", np.array([[0.1, -0.0, 19], [np.nan, -np.inf, 1.5e-7]], np.float32))
        reply = client.request("GET", X, headers={"Accept": "text/csv"}).expect(200)
        assert reply.body == b"0.1,-0.0,19\nNaN,-Infinity,1.5e-7\n"
        assert reply.headers["Content-Type"] == "text/csv"
        assert reply.headers["Gpuserve-Shape"] == "2,3"
        assert get(client, format="tsv", dtype="bool").body == b"1\t0\t1\n1\t1\t1\n"

    @pytest.mark.parametrize(
        ("shape", "text"),
        [((), b"1\n"), ((2,), b"1\n1\n"), ((1, 2), b"1,1\n"), ((0,), b""), ((10**9, 0), b"")],
    )
    def test_shapes(self, client, shape, text):
        client.put("x", np.ones(shape))
        assert get(client).expect(200).body == text

    @pytest.mark.parametrize("dtype", DTYPES)
    def test_every_dtype_reads_back(self, client, rng, dtype):
        size = np.dtype(DTYPES[dtype]).itemsize
        array = np.frombuffer(rng.bytes(700 * size), DTYPES[dtype]).reshape(100, 7)
        array = (
            array.view(np.uint8) > 127 if dtype == "bool" else np.where(array == array, array, 1)
        )
        client.put("x", array)
        assert read(client, get(client).body, dtype=dtype).tobytes() == array.tobytes()

    def test_more_than_json_may_hold(self, client, rng):
        array = rng.integers(-99, 99, (1001, 1003), np.int32)
        client.put("x", array)
        text = get(client).expect(200).body
        assert text.decode() == savetxt(array, fmt="%d", delimiter=",")
        np.testing.assert_array_equal(read(client, text, dtype="i32"), array)

    def test_waits_for_the_writer(self, client):
        with SlowJob(client):
            client.submit({"op": "matmul", "a": SQUARE, "b": SQUARE, "out": "x"})
            connection = client.begin("GET", X + "?format=csv")
        with connection:
            assert Reply.read_from(connection).body == b"7,10\n15,22\n"

    def test_a_reader_may_leave(self, client):
        client.zeros("x", [8_000_000])
        client.begin("GET", X + "?format=csv").close()
        with client.begin("GET", X + "?format=csv") as connection:
            assert connection.recv(12) == b"HTTP/1.1 200"
        assert client.info("x")["state"] == "ready"

    def test_refusals(self, client):
        client.zeros("x", [2, 2, 2])
        get(client).problem("invalid_argument", "[2,2,2]", "format=npy")
        get(client, order="F").problem("invalid_argument", "row-major")


class TestGpuctl:
    @pytest.fixture
    def gpuctl(self, client, tmp_path):
        return Gpuctl(client.url, tmp_path, client.namespace)

    def test_put_goes_by_extension_and_says_what_was_skipped(self, gpuctl, client):
        (gpuctl.folder / "t.CSV").write_text("a\x1b;b;c\n\n\n" + EUROPEAN)
        assert gpuctl.text("put", "x", "t.CSV").splitlines() == [
            "x: f32 [2,3], 24 B",
            r"skipped 1 header line, up to: a\u001b;b;c",
            "skipped 2 empty lines",
        ]
        assert client.get("x").tolist() == TABLE
        assert gpuctl.json("put", "x", "t.CSV")["skipped"]["empty_lines"] == 2
        assert gpuctl.json("matmul", "./t.CSV", "[1,0,0]")["data"] == [1.5, 4]

    def test_options(self, gpuctl, client):
        text = b"7;8\n1,250;2\n"
        gpuctl.text("put", "x", "-", "--delimiter=;", "--decimal=comma", "--skip=1", stdin=text)
        assert client.get("x").tolist() == [1.25, 2]
        assert '"1,250"' in gpuctl.fails("put", "x", "-", "--skip=0", stdin=text)
        assert "--skip" in gpuctl.fails("put", "x", "-", "--skip=x", status=2)

    def test_advice_names_options(self, gpuctl):
        message = gpuctl.fails("put", "x", "-", stdin=b"a,b\n1,2\n")
        assert "--format csv" in message
        assert "(--dtype f32 --shape 2,3)" in message
        message = gpuctl.fails("put", "x", "-", "--format=csv", stdin=b"a ?skip=9,1\n1,2\n")
        assert '"a ?skip=9"' in message
        assert message.endswith("add --skip 1\n")

    def test_get(self, gpuctl, client):
        client.put("x", np.array(SQUARE))
        gpuctl.text("get", "x", "-o", "x.csv")
        gpuctl.text("get", "x", "-o", "x.tsv")
        assert gpuctl.files() == {"x.csv": b"1,2\n3,4\n", "x.tsv": b"1\t2\n3\t4\n"}
        assert gpuctl.text("get", "x", "--format=csv") == "1,2\n3,4\n"
        assert "-o" in gpuctl.fails("get", "x", "--format=csv", "--json", status=2)

    def test_get_to_a_terminal(self, gpuctl, client):
        client.put("x", np.array(SQUARE))
        ours, theirs = pty.openpty()
        with os.fdopen(ours, "rb") as screen, os.fdopen(theirs, "wb") as terminal:
            assert gpuctl.run("get", "x", "--format=tsv", stdout=terminal)[0] == 0
            assert screen.read(10) == b"1\t2\r\n3\t4\r\n"
