"""What gpuctl makes of a benchmark's report. No measured time is checked."""

import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from harness import Client, assert_idle
from harness.gpuctl import Gpuctl

SVG = "{http://www.w3.org/2000/svg}"
CHARTS = ["matmul", "roofline", "stages", "reduce", "fused"]
JOB_CATEGORIES = ["probe", "matmul", "bandwidth", "profile", "reduce", "fused", "barrier", "cache"]
CASE_KEYS = {"name", "detail", "variant", "kernel", "input_shapes", "iterations", "gflops", "notes"}
CASE_KEYS |= {f"{stage}_ms" for stage in ["compute", "upload", "download", "total", "cpu"]}
HOSTILE = "</title><script src='x'>&\"\x1b\uffff" + "é" * 300


def timing(median, least=None):
    return {"p50_ms": median, "min_ms": least or median}


def case(name, category, **fields):
    common = {"variant": "auto", "dtype": "f32", "verified": True, "compute_ms": timing(1)}
    return {"name": name, "category": category, **common, "gflops": 5, "gb_per_s": 20, **fields}


def product(size, gflops, **fields):
    shapes = [[size, size]] * 2
    return case(f"matmul_{size}", "matmul", input_shapes=shapes, gflops=gflops, **fields)


def made_up(*cases, **fields):
    device = {"name": "Some GPU", "type": "discrete", "memory_bytes": 1 << 30}
    return {"suite": "all", "device": device, "cases": cases, "notes": [], **fields}


def one_of_each(**fields):
    sweep = {"rows": 64, "columns": 8, "workgroup": 128}
    return [
        {**each, **fields}
        for each in [
            product(256, 1000),
            case("add", "bandwidth"),
            case("sum", "profile", upload_ms=timing(2), download_ms=timing(1)),
            case("sums", "reduce", **sweep),
            case("sines", "fused", **sweep),
        ]
    ]


@pytest.fixture
def gpuctl(client, tmp_path):
    return Gpuctl(client.url, tmp_path, client.namespace)


def save(gpuctl, name, report):
    (gpuctl.folder / name).write_text(json.dumps(report))
    return name


def chart(gpuctl, report, name):
    arguments = ["report", "-", "--chart", name, "--svg", "-"]
    return ElementTree.fromstring(gpuctl.bytes(*arguments, stdin=json.dumps(report).encode()))


def tipped(svg, tag):
    """The shapes that stand for data, by their tips."""
    return {each[0].text: each for each in svg.iter(SVG + tag) if len(each)}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(text.decode())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= dict(attrs).keys()

    def handle_data(self, data):
        self.text += data


@pytest.mark.exhaustive
def test_all_gives_one_report_of_every_suite(start_daemon, tmp_path, device):
    client = Client(start_daemon().url)
    gpuctl = Gpuctl(client.url, tmp_path)
    tables = gpuctl.text("bench", "all", "--quick", "-o", "all.json", "--html", "all.html")
    report = json.loads(gpuctl.files()["all.json"])
    assert (report["suite"], report["device"]["name"]) == ("all", device["name"])
    categories = {each["category"] for each in report["cases"]}
    assert categories == {*JOB_CATEGORIES, "transfer", "copy", "async", "load"}
    for each in report["cases"]:
        assert each.keys() >= CASE_KEYS
        assert each["verified"] is True
        assert each["max_error"] <= each["tolerance"]
    assert len(re.findall(r"  ok\b", tables)) == len(report["cases"])
    assert Page(gpuctl.files()["all.html"]).tags.count("svg") == len(CHARTS)
    assert_idle(client)

    rows = gpuctl.json("report", "all.json", "--compare", "all.json")["comparison"]
    assert {row["ratio"] for row in rows} == {1}  # So no two cases are taken for each other.
    assert len(rows) == sum(each["category"] != "probe" for each in report["cases"])


def test_all_leaves_out_what_max_secs_has_no_time_for(gpuctl):
    notes = gpuctl.json("bench", "all", "--max-secs", 0.001)["notes"]
    assert "load was left out: max_secs had passed" in notes


def test_a_users_job_is_not_checked_and_not_wrong(gpuctl):
    job = json.dumps({"op": "map", "expr": "x + 1", "inputs": {"x": [1.0]}})
    assert "not checked" in gpuctl.text("bench", "kernel", "--job", job, "--quick", "--iters", 1)


def test_a_chart_puts_each_case_where_its_axes_say(gpuctl):
    report = made_up(product(256, 1000), product(1024, 3000), product(512, 2000, variant="strict"))
    svg = chart(gpuctl, report, "matmul")
    ticks = {text.text: text for text in svg.iter(SVG + "text")}
    marks = tipped(svg, "path").values()
    for mark, (size, gflops) in zip(marks, [(256, 1000), (1024, 3000), (512, 2000)], strict=True):
        x, y = ticks[str(size)].get("x"), ticks[str(gflops)].get("y")
        assert mark.get("d").startswith(f"M{x} {y}m")
    assert {"f32 auto", "f32 strict"} <= ticks.keys()


def test_the_other_charts_show_their_figures(gpuctl):
    report = made_up(*one_of_each())
    words = set(chart(gpuctl, report, "roofline").itertext())
    assert {"20.0 GB/s", "1000 GFLOP/s"} <= words
    bars = tipped(chart(gpuctl, report, "stages"), "rect")
    widths = [float(bar.get("width")) for bar in bars.values()]
    assert list(bars) == ["upload: 2.00 ms", "compute: 1.00 ms", "download: 1.00 ms"]
    assert widths == [widths[0], widths[0] / 2, widths[0] / 2]
    assert {"64", "8", "20.0"} <= set(chart(gpuctl, report, "reduce").itertext())


def test_text_stays_text_and_nothing_is_fetched(gpuctl):
    words = dict.fromkeys(["name", "variant", "dtype", "kernel", "driver", "version"], HOSTILE)
    cases = one_of_each(**words, notes=[HOSTILE])
    report = made_up(*cases, case(HOSTILE, HOSTILE), device=words, suite=HOSTILE, notes=[HOSTILE])
    gpuctl.text("report", save(gpuctl, "r.json", report), "--html", "r.html")
    page = Page(gpuctl.files()["r.html"])
    assert page.tags.count("svg") == len(CHARTS)
    assert "script" not in page.tags
    assert not page.attributes & {"src", "href"}
    for text in [page.text, *("".join(chart(gpuctl, report, name).itertext()) for name in CHARTS)]:
        assert HOSTILE[:26] in text


@pytest.mark.parametrize("odd", [1e300, 0, -1, 1e-9, "x", None, [], {}])
def test_odd_figures_break_no_chart(gpuctl, odd):
    keys = ["gflops", "gb_per_s", "rows", "columns", "workgroup", "input_shapes", "compute_ms"]
    cases = [each for key in keys for each in one_of_each(**{key: odd})]
    name = save(gpuctl, "r.json", made_up(*cases))
    gpuctl.text("report", name, "--html", "r.html", "--compare", name)
    assert not {b"nan", b"inf"} & set(re.findall(rb"[a-z]+", gpuctl.files()["r.html"]))


def test_files_are_written_though_the_tables_are_not_read(gpuctl):
    name = save(gpuctl, "r.json", made_up(*[product(256, 1)] * 2000))
    with gpuctl.start("report", name, "--html", "r.html") as process:
        process.stdout.close()
    assert gpuctl.files().keys() == {name, "r.html"}


def test_warnings(gpuctl):
    calm = made_up(product(256, 1, compute_ms=timing(1.1, 1)))
    assert "Warning" not in gpuctl.text("report", save(gpuctl, "r.json", calm))
    wide = made_up(product(256, 1), product(512, 1, compute_ms=timing(3, 2)))
    page = gpuctl.text("report", save(gpuctl, "r.json", wide))
    assert "Warning: the spread of times is wide in 1 of 2" in page
    assert "In matmul_512 f32 auto, the median is 1.50 times" in page


def test_a_job_stands_for_its_report(gpuctl):
    job = {"id": "1", "state": "done", "report": made_up(product(256, 1))}
    assert gpuctl.text("report", save(gpuctl, "job.json", job)).startswith("all on Some GPU, 1 GiB")


def test_compare_divides_rates_and_times_the_right_way(gpuctl):
    step = case("step", "barrier", us_per_step=2)
    save(gpuctl, "old.json", made_up(product(256, 100), product(512, 1), step))
    new = made_up(product(256, 80), product(256, 1, dtype="f16"), {**step, "us_per_step": 1})
    arguments = ["report", save(gpuctl, "new.json", new), "--compare", "old.json"]
    assert [row["ratio"] for row in gpuctl.json(*arguments)["comparison"]] == [0.8, 2]
    page = gpuctl.text(*arguments, "--fail-below", 0.8)
    assert "matmul_256 f32 auto 100 80.0 GFLOP/s 0.800" in " ".join(page.split())
    assert "1 only in the old report, and 1 only in the new" in page
    assert "matmul_256 f32 auto runs at 0.800" in gpuctl.fails(*arguments, "--fail-below", 0.81)


def test_a_run_that_is_too_slow_fails_and_keeps_its_files(gpuctl):
    arguments = ["bench", "matmul", 33, "--quick", "--iters", 1, "--compare", "old.json"]
    save(gpuctl, "old.json", made_up(product(33, 1e12)))
    files = ["--output", "new.json", "--html", "new.html"]
    assert "runs at 0.000" in gpuctl.fails(*arguments, "--fail-below", 0.5, *files)
    assert gpuctl.files().keys() == {"old.json", "new.json", "new.html"}
    save(gpuctl, "old.json", made_up(product(34, 1)))
    assert "no case in common" in gpuctl.fails(
        "report", "new.json", "--compare", "old.json", "--fail-below", 0.5
    )


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("bench matmul -o new.json --html no/r.html", 1, "cannot write no/r.html"),
        ("bench matmul --compare missing.json", 1, "cannot read missing.json"),
        ("bench matmul --compare other.json", 1, "is not a benchmark's report"),
        ("bench matmul --fail-below 0.9", 2, "give --compare too"),
        ("bench matmul --compare r.json --fail-below 90%", 2, "'90%'"),
        ("bench matmul -o - --html -", 2, "only one file"),
        ("report . --html r.html", 1, "cannot read ."),
        ("report r.json --chart pie --svg r.svg", 2, "no chart 'pie'"),
        ("report r.json --chart reduce --svg r.svg", 1, "no cases for the reduce chart"),
    ],
)
def test_a_mistake_runs_nothing_and_leaves_no_file(gpuctl, arguments, status, words):
    names = {save(gpuctl, "r.json", made_up(product(256, 1))), save(gpuctl, "other.json", [1])}
    assert words in gpuctl.fails(*arguments.split(), status=status)
    assert gpuctl.files().keys() == names
    assert gpuctl.json("jobs") == {"jobs": []}
