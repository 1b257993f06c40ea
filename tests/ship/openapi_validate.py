"""Validates an OpenAPI document, and then values against schemas that refer to its components.

Reads {"document": ..., "samples": [{"where": ..., "schema": ..., "value": ...}]} from standard
input, and prints the faults. It needs the packages of openapi_requirements.txt.
"""

import json
import sys

import schemathesis
from jsonschema_rs import Draft202012Validator

given = json.load(sys.stdin)
components = given["document"]["components"]
schemathesis.openapi.from_dict(given["document"]).validate()
for sample in given["samples"]:
    validator = Draft202012Validator({**sample["schema"], "components": components})
    for fault in validator.iter_errors(sample["value"]):
        print(f"{sample['where']}: {fault.instance_path}: {fault.message}")
