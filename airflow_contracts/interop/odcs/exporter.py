"""A contract as an ODCS file: the standard's own fields, plus custom properties for what those cannot hold."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from airflow_contracts.base.wording import listed
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import ColumnRule
from airflow_contracts.contract.rules.check import Check
from airflow_contracts.contract.rules.custom import CustomExpectation
from airflow_contracts.contract.rules.expectation import NamedExpectation
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.yaml.write import as_yaml
from airflow_contracts.interop.draft import Exported
from airflow_contracts.interop.odcs.as_written import as_written
from airflow_contracts.interop.odcs.custom_properties import SECTIONS, custom_properties, difference
from airflow_contracts.interop.odcs.export_properties import standard_property
from airflow_contracts.interop.odcs.export_quality import quality_rules, standard_rule
from airflow_contracts.interop.odcs.importer import read_object
from airflow_contracts.interop.odcs.service_levels import latency
from airflow_contracts.interop.place import Place

_NOT_RULES = ("meta", "consumers", "runbook", "deprecated", "description", "required", "unique", "pii", "precision")
"""Keys that no tool enforces, or that are carried only for their spelling."""


def export(contract: Contract) -> Exported:
    properties = _properties(contract)
    document = _document(contract, properties)
    root = Place(document, Path(contract.file), "dotted")
    ours = as_written(contract)
    read = read_object(root, root.children("schema")[0])
    carried = []
    for name, column in _paths(contract, ours):
        theirs = read.properties[name].column
        changed = difference(column, theirs)
        properties[name] |= custom_properties(changed, theirs)
        carried += [f"{name}.{key}" for key in _only_in_custom_properties(changed, theirs)]
    warn = sorted(contract.warn - set(read.document.pop("warn", ())) - {"extra_columns"})
    changed = difference(ours, read.document) | ({"warn": warn} if warn else {})
    document["schema"][0] |= custom_properties(changed, read.document)
    carried += [key for key in _only_in_custom_properties(changed, read.document) if key != "freshness"]
    carried += [f"freshness.{key}" for key in changed.get("freshness", ())]
    if "tolerance" in read.document:
        carried += [f"tolerance.{key}" for key, limit in changed.get("tolerance", {}).items() if limit is not None]
    return Exported(as_yaml(document), list(_lost(contract, carried, warn)))


def _properties(contract: Contract) -> dict[str, dict[str, Any]]:
    """By path. Each also holds its members or its items."""
    rules = defaultdict(list)
    for rule in contract.rules_of(ColumnRule):
        rules[rule.column.name].append(rule)
    properties = {
        column.name: ({"name": column.key} if column.key else {})
        | standard_property(contract, column, rules[column.name])
        for column in contract.paths
    }
    for column in contract.paths:
        if parts := [properties[part.name] for part in column.parts]:
            properties[column.name] |= {"items": parts[0]} if column.type == "array" else {"properties": parts}
    return properties


def _document(contract: Contract, properties: dict[str, dict[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {"name": contract.name, "logicalType": "object"}
    if contract.description is not None:
        table["description"] = contract.description
    if contract.deprecated:
        table["deprecated"] = True
    table["properties"] = [properties[name] for name in contract.columns]
    for name, rule in quality_rules(contract):
        (table if name is None else properties[name]).setdefault("quality", []).append(rule)
    document = {
        "apiVersion": "v3.2.0",
        "kind": "DataContract",
        "id": contract.name,
        "name": contract.name,
        "version": contract.version,
        "status": "active",
        "team": {"name": contract.owner},
        "schema": [table],
    }
    if contract.tags:
        document["tags"] = list(contract.tags)
    if freshness := contract.freshness:
        value, unit = latency(freshness.max_age)
        element = {"element": f"{contract.name}.{freshness.column.name}"} if freshness.column else {}
        document["slaProperties"] = [{"property": "latency", "value": value, "unit": unit, **element}]
    return document


def _paths(contract: Contract, ours: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    def walk(column: Column, keys: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
        # The standard's classification is not inherited, so each part is given its own.
        normalised = {"pii": column.pii, "aliases": list(column.aliases)}
        written = {key: value for key, value in keys.items() if key not in normalised}
        yield column.name, written | {key: value for key, value in normalised.items() if value}
        for part in column.parts:
            yield from walk(part, keys["columns"][part.key] if part.key else keys["items"])

    for name, column in contract.columns.items():
        yield from walk(column, ours["columns"][name])


def _only_in_custom_properties(changed: Mapping[str, Any], read: Mapping[str, Any]) -> list[str]:
    return [key for key in changed if key not in read and key not in (*_NOT_RULES, *SECTIONS, "warn")]


def _lost(contract: Contract, carried: list[str], warn: list[str]) -> Iterator[str]:
    expectations = [rule.id for rule in contract.rules_of(NamedExpectation) if not standard_rule(contract, rule)]
    expectations += [rule.id for rule in contract.rules_of(CustomExpectation)]
    for text, names in (
        ("Other tools will not act on what only customProperties carries", carried + expectations),
        ("Other tools will treat as errors these rules, which only warn", [i for i in warn if i not in expectations]),
        ("Other tools will run these in their own dialect of SQL", [rule.id for rule in contract.rules_of(Check)]),
        ("Other tools will expect text in these, which take any type", [c.name for c in contract.paths if c.untyped]),
        (
            "Other tools will take the first of their aliases for the only name that the source gives these",
            [column.name for column in contract.paths if column.aliases],
        ),
        (
            "Other tools will expect six digits of a second in these",
            [column.name for column in contract.paths if "%f" in (column.time_format or "")],
        ),
    ):
        if names:
            yield f"{text}: {listed(names, len(names))}."
