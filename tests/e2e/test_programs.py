"""Stored programs: their routes, their parameters, and who may call them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness import Client, SlowJob, assert_idle, states
from harness.kernels import SCALE
from harness.programs import SEARCH, call, finish_all, outputs_of, put_program, try_put

AFFINE = {
    "params": {"x": {"shape": ["n"]}, "gain": {"default": 2}},
    "op": "map",
    "expr": "x * gain + 1",
}
RUN_SCALE = {
    "op": "run",
    "source": SCALE,
    "bindings": ["x", {"out": "_y", "shape": ["n"]}],
    "threads": ["n"],
    "push": {"n": 2, "factor": 3},
}


def one_op(params, **op):
    return {"params": params, "ops": [op]}


def test_put_get_list_and_delete(client):
    assert try_put(client, "affine", AFFINE).status == 201
    entry = try_put(client, "affine", AFFINE).expect(200).json()
    assert entry == {
        "name": "affine",
        "bytes": len(json.dumps(AFFINE)),
        "params": {
            "x": {"dtype": "f32", "shape": ["n"], "required": True},
            "gain": {"dtype": "f32", "shape": [], "required": False},
        },
        "op_count": 1,
    }
    put_program(client, "search", SEARCH)
    whole = client.request("GET", "/v1/programs/search").expect(200).json()
    assert whole == {"name": "search", "bytes": len(json.dumps(SEARCH)), **SEARCH}
    source = client.request("GET", "/v1/programs/search", format="source").expect(200)
    assert source.body.decode() == json.dumps(SEARCH)

    page = client.request("GET", "/v1/programs", limit=1).json()
    assert page == {"programs": [entry], "next": "affine"}
    page = client.request("GET", "/v1/programs", after="affine").json()
    assert (page["programs"][0]["batch"], page["next"]) == ("n", None)

    client.request("DELETE", "/v1/programs/affine").expect(204)
    client.request("DELETE", "/v1/programs/affine").problem("not_found", '"affine"')
    assert client.refused(call("affine"), "not_found", "PUT /v1/programs")["pointer"] == "/program"
    Client(client.url, "elsewhere").refused(call("search"), "not_found")


def test_a_bare_nan_comes_back_as_json(client):
    put_program(client, "p", '{"op": "fill", "shape": [1], "value": -Infinity}')
    assert client.request("GET", "/v1/programs/p").json()["value"] == "-Infinity"


def test_arguments_of_every_form(client):
    put_program(client, "affine", AFFINE)
    client.put("stored", np.float32([1, 2, 3]))
    client.put("gain", np.float32(100))  # The parameter hides it.
    tensor = {"dtype": "f32", "data": [1, 2, 3]}
    for x in [1, 2, 3], tensor, "stored":
        assert client.run(call("affine", x=x))["result"].tolist() == [3, 5, 7]
    assert client.run(call("affine", x=[4], gain=0.5))["result"].tolist() == [3]
    assert client.run(call("affine", x=[4], gain="gain"))["result"].tolist() == [401]
    assert client.run(call("affine", x=[]))["result"].shape == (0,)


def test_bare_numbers_take_the_parameters_dtype(client):
    put_program(client, "p", one_op({"x": {"dtype": "i64"}}, op="map", expr="x + 1"))
    assert_array_equal(client.run(call("p", x=2**53))["result"], np.int64(2**53 + 1), strict=True)


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        ({"b": [1]}, "bad_request", ['"a"', "missing"]),
        ({"a": [[1, 2]], "b": [1], "c": 1}, "bad_request", ['"c"', "unknown"]),
        ({"a": [1, 2], "b": [1]}, "shape_mismatch", ['"a"', "[2]", "[n, 2]"]),
        ({"a": [[1, 2, 3]], "b": [1]}, "shape_mismatch", ['"a"', "[n, 2]"]),
        ({"a": [[1, 2]], "b": [1, 2]}, "shape_mismatch", ['"b"', "n 2", '"a"']),
        ({"a": [[1, 2]], "b": [300]}, "invalid_argument", ['"b"', "300"]),
        ({"a": [[1, 2]], "b": {"dtype": "f32", "data": [1]}}, "dtype_mismatch", ['"b"', "u8"]),
        ({"a": [[1, 2]], "b": "nowhere"}, "not_found", ['"b"', '"nowhere"']),
        ({"a": [[1, 2]], "b": "_t"}, "invalid_argument", ['"b"', "temporary"]),
    ],
)
def test_a_bad_argument_is_named(client, args, code, words):
    params = {"a": {"shape": ["n", 2]}, "b": {"dtype": "u8", "shape": ["n"]}}
    put_program(client, "p", one_op(params, op="matmul", a="b", b="a"))
    problem = client.refused(call("p", **args), code, *words)
    assert problem["pointer"] == "/args/" + words[0].strip('"')


def test_a_call_cannot_change_its_programs_work(client):
    put_program(client, "affine", AFFINE)
    for field in {"ops": []}, {"return": ["x"]}, {"fuse": False}, {"durable": True}:
        client.refused(call("affine", x=[1]) | field, "bad_request", *field, "its program's")


def test_a_programs_own_fields_are_its_calls_defaults(client):
    put_program(client, "p", AFFINE | {"label": "usual", "encoding": "base64", "priority": 3})
    job = client.finish(call("p", x=[1]))
    assert (job["label"], job["priority"]) == ("usual", 3)
    assert "base64" in job["outputs"]["result"]
    job = client.finish(call("p", x=[1]) | {"label": "own", "encoding": "json", "priority": 0})
    assert (job["label"], job["outputs"]["result"]["data"]) == ("own", [3])
    assert "priority" not in job


def test_symbols_stand_in_shapes(client):
    program = {
        "params": {"x": {"shape": ["n", "m"]}},
        "ops": [
            {"op": "reshape", "x": "x", "shape": ["m", "n"], "out": "_turned"},
            {"op": "fill", "shape": ["n"], "value": 7, "out": "_sevens"},
            {"op": "slice", "x": [1, 2, 3, 4], "slices": [{"start": 1, "size": "m"}]},
        ],
        "return": ["_turned", "_sevens"],
    }
    put_program(client, "p", program)
    for shape in (2, 3), (4, 1):
        x = np.arange(np.prod(shape)).reshape(shape)
        outputs = client.run(call("p", x=x))
        assert_array_equal(outputs["_turned"], x.reshape(shape[::-1]))
        assert outputs["_sevens"].tolist() == [7] * shape[0]
        assert outputs["result"].tolist() == [2, 3, 4][: shape[1]]
    client.refused({"op": "fill", "shape": ["n"]}, "bad_request", '"n"', "symbol")


def test_a_symbol_is_a_number_in_an_expression_and_hides_a_buffer(client):
    client.put("n", np.int32(100))
    params = {"x": {"shape": ["n"]}}
    put_program(client, "p", one_op(params, op="map", expr="x / n"))
    for size in 2, 4:
        result = client.run(call("p", x=[8] * size))["result"]
        assert_array_equal(result, np.float32([8 / size] * size), strict=True)
    try_put(client, "p", one_op(params, op="sort", x="n")).problem("invalid_argument", "symbol")

    rows = one_op({"x": {"shape": ["n", "m"]}}, op="map", expr="x * m") | {"batch": "n"}
    put_program(client, "p", rows)
    jobs = finish_all(client, [call("p", x=[[1] * m]) for m in (2, 3, 2)])
    assert [outputs_of(job)["result"][0, 0] for job in jobs] == [2, 3, 2]


def test_what_a_get_gives_can_be_put_back(client):
    for program in AFFINE, SEARCH | {"params": SEARCH["params"] | {"name": {"default": 1}}}:
        put_program(client, "p", program)
        got = client.request("GET", "/v1/programs/p").json()
        put_program(client, "copy", got)
        reply = client.request("GET", "/v1/programs/copy")
        assert reply.json() == got | {"name": "copy", "bytes": len(json.dumps(got))}
        assert reply.body.count(b'"bytes"') == 1


def test_a_mistake_in_a_call_gets_advice(client):
    put_program(client, "affine", AFFINE)
    client.refused(call("afine"), "not_found", 'did you mean "affine"')
    client.request("GET", "/v1/programs/afine").problem("not_found", 'did you mean "affine"')
    client.refused({"program": "affine", "x": [1]}, "bad_request", '"x"', 'go in "args"')
    client.request("POST", "/v1/programs/affine", {}).problem("method_not_allowed", "/v1/jobs")
    put_program(client, "typo", AFFINE | {"expr": "x * gainn"})
    client.refused(call("typo", x=[1]), "not_found", 'did you mean "gain"', 'program "typo"')


def test_an_error_says_when_its_pointer_is_into_the_program(client):
    put_program(client, "p", one_op({"i": {"dtype": "i32"}}, op="gather", x="w", index="i"))
    assert client.refused(call("p", i=0), "not_found", 'program "p"')["pointer"] == "/ops/0/x"
    client.put("w", np.float32([1]))
    error = client.wait(client.submit(call("p", i=5)))["error"]
    assert (error["pointer"], 'program "p"' in error["detail"]) == ("/ops/0", True)
    assert 'program "p"' not in client.refused(call("p"), "bad_request")["detail"]


@pytest.mark.parametrize(
    ("op", "words"),
    [
        ({"op": "fill", "shape": ["2*n"]}, ['"2*n"', "no arithmetic"]),
        ({"op": "fill", "shape": ["n*2"]}, ['"n*2"', "no arithmetic"]),
        ({"op": "arange", "stop": "n"}, ['"n"', "window"]),
        ({"op": "slice", "x": "x", "slices": [[0, "k"]]}, ['"k"', "window"]),
        ({"op": "slice", "x": "x", "slices": [{"start": 0, "stop": "n"}]}, ["stop", '"size"']),
        ({"op": "copy", "x": "x", "out": "w", "offset": ["head%4", 0]}, ['"head%4"', "map op"]),
    ],
)
def test_a_word_where_none_can_stand_gets_a_way_out(client, op, words):
    try_put(client, "p", one_op({"x": {"shape": ["n"]}}, **op)).problem("bad_request", *words)


def test_writing_a_parameter_changes_only_a_buffer_that_it_names(client):
    ops = [{"op": "map", "expr": "a + b", "out": "a"}]
    put_program(client, "add", {"params": {"a": {}, "b": {}}, "ops": ops, "return": ["a", "b"]})
    client.put("a", np.float32(1))
    client.put("b", np.float32(10))
    assert client.run(call("add", a=5, b=1))["a"] == 6
    assert client.run(call("add", a="b", b="a"))["a"] == 11
    assert (client.get("a"), client.get("b")) == (1, 11)
    assert client.run(call("add", a="a", b="a")) == {"a": 2, "b": 2}


def test_an_output_names_a_buffer_that_need_not_exist(client):
    params = {"x": {"shape": ["n"]}, "y": {"output": True}}
    put_program(client, "p", one_op(params, op="map", expr="x + 1", out="y"))
    for x in [1, 2], [3, 4, 5]:
        client.run(call("p", x=x, y="kept"))
        assert client.get("kept").tolist() == [value + 1 for value in x]
    client.run(call("p", x="kept", y="kept"))
    assert client.get("kept").tolist() == [5, 6, 7]
    client.refused(call("p", x=[1], y=2), "invalid_argument", '"y"', "output")
    assert "numbers" not in client.refused(call("p", x=[1], y="_t"), "invalid_argument")["detail"]
    [entry] = client.request("GET", "/v1/programs").json()["programs"]
    assert entry["params"]["y"] == {"output": True, "required": True}
    unwritten = try_put(client, "p", one_op(params, op="map", expr="x"))
    assert unwritten.problem("invalid_argument", "no op writes")["pointer"] == "/params/y"
    typed = one_op({"y": {"output": True, "dtype": "f32"}}, op="fill", shape=[1], out="y")
    assert try_put(client, "p", typed).problem("bad_request")["pointer"] == "/params/y"


def test_buffers_are_bound_at_each_call(client):
    put_program(client, "p", one_op({"k": {}}, op="map", expr="w * k"))
    client.refused(call("p", k=1), "not_found", '"w"')
    jobs = [{"op": "fill", "shape": [size], "value": size, "out": "w"} for size in (1, 2, 1)]
    jobs = finish_all(client, [job for fill in jobs for job in (fill, call("p", k=3))])
    assert [job["outputs"]["result"]["data"] for job in jobs[1::2]] == [[3], [6, 6], [3]]


def test_a_queued_call_keeps_its_program(client):
    put_program(client, "p", one_op({}, op="map", expr=f"{SlowJob.out} + 1"))
    client.put(SlowJob.out, np.float32(0))
    with SlowJob(client):
        queued = client.submit(call("p"))
        client.request("DELETE", "/v1/programs/p").expect(204)
        assert client.poll(queued)["state"] == "queued"
    assert states([client.wait(queued)]) == ["dependency_failed"]


def test_a_retry_finds_its_job_after_the_program_has_gone(client):
    put_program(client, "p", AFFINE)
    post = {"body": call("p", x=[1]), "headers": {"Idempotency-Key": "k"}}
    first = client.request("POST", "/v1/jobs", **post).expect(200).json()
    client.request("DELETE", "/v1/programs/p").expect(204)
    assert client.request("POST", "/v1/jobs", **post).expect(200).json() == first


X = {"x": {"shape": ["n", 4]}}


@pytest.mark.parametrize(
    ("program", "code", "pointer"),
    [
        (one_op(X, op="map", expr="x +"), "invalid_argument", "/ops/0/expr"),
        ({"params": X, "op": "map", "expr": "_never"}, "not_found", "/expr"),
        (one_op(X, op="matmul", a="x", b="w"), "shape_mismatch", "/ops/0/b"),
        (one_op(X, op="map", expr="x + w"), "shape_mismatch", "/ops/0/expr"),
        (one_op(X, op="gather", x="w", index="x"), "dtype_mismatch", "/ops/0/index"),
        (one_op(X, op="fill", shape=["m"]), "bad_request", "/ops/0/shape"),
        (one_op(X, op="map", expr="x") | {"return": ["_y"]}, "not_found", "/return/0"),
        (
            {"ops": [{"op": "map", "expr": "absent"}, {"op": "map", "expr": "_"},
                     {"op": "sort", "x": 1}]},
            "invalid_argument",
            "/ops/2/axis",
        ),
        (one_op({"x": {"shape": [-1]}}, op="map", expr="x"), "invalid_argument", "/params/x/shape"),
        (one_op({"x": {"default": [1]}}, op="map", expr="x"), "shape_mismatch",
         "/params/x/default"),
        (one_op({"x": {"type": "f32"}}, op="map", expr="x"), "bad_request", "/params/x/type"),
        (one_op(X, op="map", expr="x") | {"batch": "m"}, "invalid_argument", "/batch"),
        (one_op({"pi": {}}, op="map", expr="pi"), "invalid_argument", "/params/pi"),
        (one_op({"x": {"shape": ["inf"]}}, op="map", expr="x"), "invalid_argument",
         "/params/x/shape"),
        ({"params": X}, "bad_request", "/ops"),
    ],
)  # fmt: skip
def test_a_put_checks_what_it_can(client, program, code, pointer):
    client.put("w", np.zeros((5, 3), np.float32))
    assert try_put(client, "p", program).problem(code)["pointer"] == pointer
    client.request("GET", "/v1/programs/p").problem("not_found")


@pytest.mark.parametrize(
    ("op", "x"),
    [
        ({"op": "matmul", "a": "x", "b": "w"}, np.ones(5)),
        ({"op": "top_k", "x": "x", "k": 10}, np.ones(10)),
        ({"op": "reshape", "x": "x", "shape": [-1, 7]}, np.ones(14)),
    ],
)
def test_a_put_takes_a_program_that_suits_only_some_sizes(client, op, x):
    client.put("w", np.zeros((5, 3), np.float32))
    put_program(client, "p", one_op({"x": {"shape": ["k"]}}, **op))
    client.finish(call("p", x=x))
    assert client.request("POST", "/v1/jobs", call("p", x=[1])).status == 422


def test_a_put_starts_compiling(start_daemon, tmp_path):
    client = Client(start_daemon(state_dir=tmp_path / "cold").url)
    before = client.stats()["cache"]
    put_program(client, "affine", AFFINE)
    client.finish(call("affine", x=[1]))
    after = client.stats()["cache"]
    assert (after["misses"] - before["misses"], after["hits"] - before["hits"]) == (1, 1)


def test_programs_survive_a_kill_and_a_damaged_one_is_set_aside(start_daemon, state_dir):
    daemon = start_daemon(state_dir=state_dir)
    client = Client(daemon.url)
    put_program(client, "lost", AFFINE)
    (damaged,) = (state_dir / "programs").iterdir()
    long = {"params": {"x": {}}, "ops": [{"op": "map", "expr": "x + 1", "out": "x"}] * 1000}
    put_program(client, "long", long | {"return": ["x"]})
    put_program(client, "gone", AFFINE)
    client.request("DELETE", "/v1/programs/gone").expect(204)
    daemon.kill()
    damaged.write_bytes(damaged.read_bytes()[:-40])

    daemon = start_daemon(state_dir=state_dir)
    daemon.forgive("program's file is damaged")
    client = Client(daemon.url)
    assert [
        entry["name"] for entry in client.request("GET", "/v1/programs").json()["programs"]
    ] == ["long"]
    assert [client.run(call("long", x=x))["x"] for x in (1, 2)] == [1001, 1002]
    assert_idle(client)


def test_programs_share_the_limits_of_named_kernels(start_daemon):
    daemon = start_daemon("--max-named-kernel-bytes", "8KiB", "--max-kernel-bytes", "1KiB")
    client = Client(daemon.url)
    try_put(client, "p", AFFINE | {"label": "x" * 1024}).problem("too_large", "--max-kernel-bytes")
    put_program(client, "p", AFFINE)
    client.request("PUT", "/v1/kernels/scale", SCALE).expect(201)
    try_put(client, "q", AFFINE).problem("out_of_memory", "--max-named-kernel-bytes")
    put_program(client, "p", SEARCH)
    client.request("DELETE", "/v1/kernels/scale").expect(204)
    put_program(client, "q", AFFINE)


def test_calls_share_a_default_and_are_charged_for_it_once(start_daemon):
    client = Client(start_daemon("--max-queue-bytes", "8MiB").url)
    w = {"dtype": "i64", "shape": [100_000], "default": [7] * 100_000}
    put_program(client, "p", one_op({"w": w, "x": {}}, op="reduce", fn="max", expr="w + i64(x)"))
    with SlowJob(client):
        before = client.stats()["jobs"]["host_bytes"]
        ids = client.submit_batch([call("p", x=i) for i in range(40)])
        client.request("DELETE", "/v1/programs/p").expect(204)
        assert 800_000 < client.stats()["jobs"]["host_bytes"] - before < 3 * 800_000
    assert [outputs_of(client.wait(job))["result"] for job in ids] == list(range(7, 47))
    assert_idle(client)


def test_defaults_count_towards_a_batchs_arguments(client):
    put_program(
        client, "p", one_op({f"a{i}": {"default": i} for i in range(1024)}, op="map", expr="a9")
    )
    problem = client.refused([call("p")] * 300, "too_large", "arguments", "262144")
    assert problem["pointer"] == "/256"
    assert client.run(call("p"))["result"] == 9


def test_each_call_in_a_batch_runs_its_own_programs_source(client):
    sources = {"twice": SCALE, "padded": SCALE + "\n// Long enough to need a worker." * 1000}
    for factor, (name, source) in enumerate(sources.items(), 2):
        op = RUN_SCALE | {"source": source, "push": {"n": 1, "factor": factor}}
        put_program(client, name, one_op({"x": {"shape": ["n"]}}, **op) | {"return": ["_y"]})
    jobs = finish_all(client, [call(name, x=[x]) for x in (1, 10) for name in sources])
    assert [outputs_of(job)["_y"] for job in jobs] == [2, 3, 20, 30]


class TestRunTokens:
    @pytest.fixture
    def clients(self, start_daemon, tmp_path):
        lines = {
            "author": "kernels",
            "writer": "",
            "caller": "run=count,affine",
            "other": "run=affine",
            "reader": "run=count readonly",
        }
        file = tmp_path / "tokens"
        file.write_text("".join(f"{name:-<20} app {words}\n" for name, words in lines.items()))
        file.chmod(0o600)
        url = start_daemon("--token-file", file).url
        clients = {name: Client(url, token=f"{name:-<20}") for name in lines}
        clients["writer"].put("total", np.float32(0))
        put_program(clients["writer"], "affine", AFFINE)
        put_program(clients["writer"], "affin", AFFINE)
        put_program(clients["writer"], "count", one_op({}, op="map", expr="total + 1", out="total"))
        return clients

    def test_it_may_only_call_its_programs(self, clients):
        caller = clients["caller"]
        assert caller.run(call("affine", x=[1]))["result"] == [3]
        caller.finish(call("count"))
        assert clients["writer"].get("total") == 1
        clients["reader"].refused(call("count"), "forbidden", "readonly")
        for job in call("affin", x=[1]), call("unknown"), {"op": "map", "expr": "total"}:
            caller.refused([call("count"), job], "forbidden", "count,affine")
        caller.refused({"op": "bench", "suite": "probe"}, "forbidden")
        caller.refused(call("affine", x=[1], gain="total"), "forbidden", '"gain"')
        caller.request("POST", "/v1/jobs", call("count"), explain=True).problem("forbidden")
        assert clients["writer"].get("total") == 1

    def test_it_cannot_make_a_buffer_expire(self, clients):
        problem = clients["caller"].refused(call("count") | {"ttl": 1}, "forbidden", '"ttl"')
        assert problem["pointer"] == "/ttl"
        clients["writer"].finish(call("count") | {"ttl": 1})

    def test_it_gets_no_hint_at_other_buffers(self, clients):
        put_program(clients["writer"], "count", one_op({}, op="map", expr="totals + 1"))
        clients["writer"].refused(call("count"), "not_found", '"total"')
        problem = clients["caller"].refused(call("count"), "not_found", '"totals"')
        assert '"total"' not in problem["detail"]
        clients["writer"].request("DELETE", "/v1/programs/affine").expect(204)
        assert '"affin"' not in clients["caller"].refused(call("affine"), "not_found")["detail"]

    def test_it_sees_only_its_own_jobs(self, clients):
        post = {"body": call("affine", x=[1]), "headers": {"Idempotency-Key": "k"}}
        ids = {
            name: clients[name].request("POST", "/v1/jobs", **post).expect(200).json()["id"]
            for name in ("writer", "caller", "other")
        }
        caller = clients["caller"]
        assert len(set(ids.values())) == 3
        assert caller.request("POST", "/v1/jobs", **post).json()["id"] == ids["caller"]
        assert [job["id"] for job in caller.request("GET", "/v1/jobs").json()["jobs"]] == [
            ids["caller"]
        ]
        assert caller.cancel(ids["caller"]).json()["state"] == "done"
        for theirs in ids["writer"], ids["other"]:
            caller.request("GET", f"/v1/jobs/{theirs}").problem("forbidden")
            caller.request("DELETE", f"/v1/jobs/{theirs}").problem("forbidden")
            caller.request("GET", "/v1/jobs", ids=[ids["caller"], theirs]).problem("forbidden")

    def test_source_needs_its_right_at_the_put_and_not_at_the_call(self, clients):
        program = one_op({"x": {"shape": ["n"]}}, **RUN_SCALE)
        try_put(clients["writer"], "affine", program).problem("forbidden")
        put_program(clients["author"], "affine", program | {"return": ["_y"]})
        assert clients["caller"].run(call("affine", x=[1, 2]))["_y"].tolist() == [3, 6]

    def test_source_needs_its_right_where_the_review_does_not_reach(self, clients):
        params = {"x": {"shape": ["n"]}}
        unknown = {"op": "repeat", "max": 1, "ops": [{"op": "map", "expr": "later", "out": "_t"}]}
        odd = {"op": "reshape", "x": "x", "shape": [3]}
        nested = {"op": "repeat", "max": 1, "ops": [odd, RUN_SCALE]}
        for ops, pointer in [
            ([unknown, RUN_SCALE], "/ops/1/source"),
            ([odd, RUN_SCALE], "/ops/1/source"),
            ([nested], "/ops/0/ops/1/source"),
        ]:
            reply = try_put(clients["writer"], "p", {"params": params, "ops": ops})
            assert reply.problem("forbidden", '"kernels"')["pointer"] == pointer
