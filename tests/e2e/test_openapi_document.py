"""The written parts of /openapi.json have kept up with the tables, which give the rest.

tests/ship/test_openapi.py holds the daemon's replies against the document.
"""

import json
import re

import pytest

from harness import Client


@pytest.fixture(scope="module")
def document(launcher):
    return Client(launcher.shared().url).request("GET", "/openapi.json").expect(200).json()


def members(document, union):
    """The schemas of a union, by the value that tells them apart."""
    schemas = document["components"]["schemas"]
    mapping = schemas[union]["discriminator"]["mapping"]
    return {tag: schemas[link.rpartition("/")[2]] for tag, link in mapping.items()}


def test_the_tables_are_in_it(document, device):
    assert document["info"]["version"] == device["version"]
    put = document["paths"]["/v1/buffers"]["put"]
    assert put["operationId"] == "put_model"
    assert {"$ref": "#/components/parameters/put_model.dtype"} in put["parameters"]
    assert {"$ref": "#/components/parameters/ttl"} in put["parameters"]
    assert document["paths"]["/healthz"]["get"]["security"] == []

    components = document["components"]
    assert components["responses"]["507"]["description"] == "out_of_memory, quota_exceeded"
    assert components["schemas"]["FloatDtype"]["enum"] == ["f32", "f16", "bf16", "f64"]
    top_k = members(document, "Op")["top_k"]
    assert top_k["required"] == ["op", "x", "k"]
    assert set(top_k["properties"]) == {"op", "x", "k", "largest", "indices", "out"}
    assert top_k["properties"]["largest"]["default"] is True
    assert members(document, "Op")["copy"]["required"] == ["op", "x", "out"]
    assert "label" in members(document, "SingleOp")["top_k"]["properties"]
    options = set(members(document, "Benchmark")["barrier"]["properties"])
    assert options & {"steps", "quick", "size"} == {"steps", "quick"}


def test_every_route_is_described_and_no_other(document):
    for path, item in document["paths"].items():
        for method in item.keys() - {"parameters"}:
            where = f"{method} {path}"
            assert "operationId" in item[method], f"{where} is not in proto/tables/routes.def"
            assert "summary" in item[method], (
                f"{where} is not in daemon/api/routes/openapi/api.json"
            )


def test_every_component_exists_and_is_used(document):
    used = set(re.findall(r'"\$ref": "#/components/([^"]+)"', json.dumps(document)))
    components = document["components"]
    kinds = components.keys() - {"securitySchemes"}
    defined = {f"{kind}/{name}" for kind in kinds for name in components[kind]}
    # 405 answers a method that no operation has.
    assert defined == used | {"responses/405"}


@pytest.mark.parametrize("union", ["SingleOp", "Benchmark"])
def test_every_field_has_a_type_and_is_known_to_the_daemon(document, client, union):
    for tag, schema in members(document, union).items():
        assert "description" in schema, f"{tag} has no description"
        fields = schema["properties"]
        for name, field in fields.items():
            assert field.keys() & {"type", "$ref", "oneOf"}, f"{name} of {tag} has no type"
        # The first unknown field is the one that is refused.
        job = {**dict.fromkeys(fields), "op": fields["op"]["enum"][0], "unheard_of": 1}
        assert client.refused(job, "bad_request")["pointer"] == "/unheard_of"


def test_the_fields_of_programs_and_calls_are_known_to_the_daemon(document, client):
    schemas = document["components"]["schemas"]

    def every_field(schema):
        assert all(schema["properties"].values()), "a field has no schema"
        return dict.fromkeys(schema["properties"]) | {"unheard_of": 1}

    def fault(program):
        return client.request("PUT", "/v1/programs/p", program).problem("bad_request")["pointer"]

    call = every_field(schemas["Call"]) | {"program": "p"}
    assert call.keys() >= {"args", "label", "timeout_ms"}
    assert client.refused(call, "bad_request")["pointer"] == "/unheard_of"
    listed = every_field(schemas["OpListProgram"])
    single = every_field(members(document, "SingleOpProgram")["sort"]) | {"op": "sort"}
    for program in listed, single:
        assert program.keys() >= {"params", "batch", "return"}
        assert fault(program) == "/unheard_of"
    params = {"x": every_field(schemas["Parameter"])}
    assert fault({"params": params, "op": "map", "expr": "x"}) == "/params/x/unheard_of"


@pytest.mark.parametrize(
    ("job", "field"),
    [
        ({"op": "reduce", "x": [1]}, "fn"),
        ({"op": "matmul", "a": [1], "b": [1]}, "precision"),
        ({"op": "random", "shape": [1]}, "dist"),
    ],
)
def test_a_fields_words_are_those_that_the_daemon_offers(document, client, job, field):
    detail = client.refused({**job, field: "?" * 20}, "invalid_argument")["detail"]
    offered = detail.rpartition(": ")[2].split(", ")
    assert set(members(document, "Op")[job["op"]]["properties"][field]["enum"]) == set(offered)
