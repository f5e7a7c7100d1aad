"""The contract's JSON Schema, for editors. ``make schema`` writes it to ``contract.schema.json``."""

import json

from airflow_contracts.contract.columns import COLUMN, COLUMN_KEYS
from airflow_contracts.contract.keys import CONTRACT_KEYS, ENVIRONMENT_KEYS
from airflow_contracts.contract.yaml import Schema, object_of

_PART_OF_COLUMN = {"$ref": "#/definitions/part_of_column"}
_STANDS_ALONE = {"anyOf": [{"required": ["name"]}, {"required": ["nama"]}], "not": {"required": ["extends"]}}


def json_schema() -> Schema:
    column = object_of(COLUMN_KEYS)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Data contract",
        **_partial(object_of(CONTRACT_KEYS)),
        "if": _STANDS_ALONE,
        "then": object_of(CONTRACT_KEYS),
        "definitions": {
            "column": {"if": {"required": ["use"]}, "then": _PART_OF_COLUMN, "else": column},
            "part_of_column": _partial(column),
            "environment": _partial(object_of(ENVIRONMENT_KEYS)),
        },
    }


def _partial(schema: Schema) -> Schema:
    """For what is laid over something else: no key is needed, and null removes one."""
    partial = {key: value for key, value in schema.items() if key not in ("required", "allOf")}
    if schema.get("$ref") == COLUMN["$ref"]:
        partial |= _PART_OF_COLUMN
    if "anyOf" in schema:
        partial["anyOf"] = list(map(_partial, schema["anyOf"]))
    if "properties" in schema:
        partial["properties"] = {name: _or_null(value) for name, value in schema["properties"].items()}
    if schema.get("additionalProperties"):
        partial["additionalProperties"] = _or_null(schema["additionalProperties"])
    return partial


def _or_null(schema: Schema) -> Schema:
    value = _partial(schema)
    described = {"description": value.pop("description")} if "description" in value else {}
    return described | {"anyOf": [value, {"type": "null"}]}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))  # noqa: T201
