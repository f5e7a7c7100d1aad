"""YAML read as written: every scalar is text with a line, and every problem is collected."""

from airflow_contracts.contract.yaml.keys import COUNT, FLAG, TEXT, VALUE, Key, Schema, list_of, map_of, object_of
from airflow_contracts.contract.yaml.nodes import Fields, Node
from airflow_contracts.contract.yaml.parse import parse_document, read_text

__all__ = [
    "COUNT",
    "FLAG",
    "TEXT",
    "VALUE",
    "Fields",
    "Key",
    "Node",
    "Schema",
    "list_of",
    "map_of",
    "object_of",
    "parse_document",
    "read_text",
]
