"""A contract's keys in English, with each value's original text, so that a round trip gives an equal contract."""

import re
from collections.abc import Sequence
from typing import Any

from airflow_contracts.contract import Contract
from airflow_contracts.contract.columns import COLUMN_KEYS
from airflow_contracts.contract.keys import CONTRACT_KEYS
from airflow_contracts.contract.rules.keys import PrimaryKey
from airflow_contracts.contract.rules.row_count import RowCount
from airflow_contracts.contract.writer import Document
from airflow_contracts.contract.yaml import Key, parse_document
from airflow_contracts.contract.yaml.plain import Number, as_plain
from airflow_contracts.interop.odcs.service_levels import latency

PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
"""A number that every YAML parser reads the same way."""


def as_written(contract: Contract) -> Document:
    """Values whose spelling does not matter are normalised as an import would. ``warn`` is left out."""
    root = parse_document(contract.text, contract.file, "the contract")
    document = _in_english(as_plain(root, _unquoted), CONTRACT_KEYS)
    (rows,) = contract.rules_of(RowCount)
    document |= {
        "name": contract.name,
        "version": contract.version,
        "owner": contract.owner,
        "tags": list(contract.tags) or None,
        "columns": _members(document["columns"]),
        "row_count": {"min": Number(rows.fewest)} | ({} if rows.most is None else {"max": Number(rows.most)}),
    }
    for key in contract.rules_of(PrimaryKey):
        document["primary_key"] = [part.name for part in key.parts]
    if freshness := contract.freshness:
        amount, unit = latency(freshness.max_age)
        column = {"column": freshness.column.name} if freshness.column else {}
        document["freshness"] = document.get("freshness", {}) | column | {"max_age": f"{amount}{unit[0]}"}
    return {key: value for key, value in document.items() if key not in ("warn", "sla_freshness_jam")}


def _members(columns: dict[str, Any]) -> dict[str, Any]:
    return {name.strip(): _column(column) for name, column in columns.items()}


def _column(given: dict[str, Any]) -> dict[str, Any]:
    column = _in_english(given, COLUMN_KEYS)
    if "columns" in column:
        column["columns"] = _members(column["columns"])
    if "items" in column:
        column["items"] = _column(column["items"])
    return {
        key: value for key, value in column.items() if value is not False or key not in ("required", "unique", "pii")
    }


def _in_english(mapping: dict[str, Any], keys: Sequence[Key]) -> dict[str, Any]:
    english = {key.indonesian: key.name for key in keys}
    return {english.get(name, name): value for name, value in mapping.items()}


def _unquoted(text: str) -> Any:
    return {"true": True, "false": False}.get(text, Number(text) if PLAIN_NUMBER.fullmatch(text) else text)
