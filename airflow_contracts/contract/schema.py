"""The contract's JSON Schema, for editors. ``make schema`` writes it to ``contract.schema.json``."""

import json

from airflow_contracts.contract.columns import COLUMN_KEYS
from airflow_contracts.contract.loader import CONTRACT_KEYS
from airflow_contracts.contract.yaml import Schema, object_of


def json_schema() -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Data contract",
        **object_of(CONTRACT_KEYS),
        "definitions": {"column": object_of(COLUMN_KEYS)},
    }


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))  # noqa: T201
