"""The dashboard's files as the daemon serves them. A browser tries them in tests/ship/."""

import re

import pytest


def test_the_page_and_its_files_come_with_a_strict_policy(client):
    page = client.request("GET", "/").expect(200)
    assert page.headers["Content-Type"] == "text/html; charset=utf-8"
    types = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
    links = re.findall(r'"(dashboard/\w+\.(\w+))"', page.body.decode())
    assert links
    for path, extension in links:
        reply = client.request("GET", f"/{path}").expect(200)
        assert reply.headers.get_content_type() == types[extension]
        assert reply.headers["X-Content-Type-Options"] == "nosniff"

    policy = dict(
        rule.split(" ", 1) for rule in page.headers["Content-Security-Policy"].split("; ")
    )
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert policy.pop("require-trusted-types-for") == "'script'"
    assert set(policy.values()) == {"'none'", "'self'"}


@pytest.mark.parametrize("name", ["absent.js", "..%2Fdashboard.c", "icon", "%FF"])
def test_there_are_no_other_files(client, name):
    client.request("GET", f"/dashboard/{name}").problem("not_found", "has no file")


def test_only_its_own_origin_gets_in(client):
    job = {"op": "transpose", "x": [[1]]}
    client.request("POST", "/v1/jobs", job, headers={"Origin": client.url}).expect(200)
    for foreign in [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Host": "evil.test"}]:
        client.request("GET", "/", headers=foreign).problem("forbidden")
        client.request("POST", "/v1/jobs", job, headers=foreign).problem("forbidden")
