"""Validates an OpenAPI document, and then values against schemas that refer to its components.

Reads {"document": ..., "samples": [{"where": ..., "schema": ..., "value": ...}]} from standard
input, and prints the faults. It runs among the packages of openapi_requirements.txt.
"""

import json
import sys

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from openapi_spec_validator import OpenAPIV31SpecValidator

given = json.load(sys.stdin)
for fault in OpenAPIV31SpecValidator(given["document"]).iter_errors():
    print(f"the document: {fault.json_path}: {fault.message}")
for sample in given["samples"]:
    schema = {**sample["schema"], "components": given["document"]["components"]}
    if fault := best_match(Draft202012Validator(schema).iter_errors(sample["value"])):
        print(f"{sample['where']}: {fault.json_path}: {fault.message}")
