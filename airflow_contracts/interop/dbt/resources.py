"""Finds the tables in a dbt file, each with all that it inherits from its model or its source."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from airflow_contracts.base.wording import suggestion
from airflow_contracts.interop.dbt.relations import Relations, Warehouse
from airflow_contracts.interop.dbt.syntax import merged, named_items, with_config
from airflow_contracts.interop.draft import Draft
from airflow_contracts.interop.place import Place

_SECTIONS = ("models", "seeds", "snapshots", "sources")
_NOT_INHERITED = ("name", "description", "tables")


def recognises(document: Mapping[str, Any]) -> bool:
    # dbt_project.yml has these keys too, but as mappings.
    given = [document[section] for section in _SECTIONS if section in document]
    return any(isinstance(section, list) or document.get("version") == "2" for section in given)


def objects(
    document: Mapping[str, Any], file: Path, warehouse: Warehouse | None = None
) -> Mapping[str, Callable[[], Draft]]:
    found: dict[str, Place] = {}
    for name, table in _tables(Place(document, file, "names")):
        if name in found:
            table.refuse(f'"{name}" is described twice. Keep one.')
        found[name] = table
    return {name: partial(_draft, name, table, Relations(warehouse, found, name)) for name, table in found.items()}


def _draft(name: str, table: Place, relations: Relations) -> Draft:
    from airflow_contracts.interop.dbt.table import draft_of  # noqa: PLC0415 - the SQL parser is slow to import

    return draft_of(name, table, relations)


def _tables(root: Place) -> Iterator[tuple[str, Place]]:
    for section in _SECTIONS:
        for entry in named_items(root, section, section.removesuffix("s")):
            yield from (_source_tables if section == "sources" else _model_versions)(with_config(entry))


def _source_tables(source: Place) -> Iterator[tuple[str, Place]]:
    for table in map(with_config, named_items(source, "tables", "table")):
        inherited = {key: value for key, value in source.mapping.items() if key not in _NOT_INHERITED}
        if "loaded_at_field" in table.mapping:
            inherited.pop("loaded_at_query", None)
        yield f"{source.name()}.{table.name()}", table.with_value(merged(inherited, table.mapping))


def _model_versions(model: Place) -> Iterator[tuple[str, Place]]:
    """As with dbt's ref, the bare name means the latest version."""
    name = model.name()
    versions = {
        version.name("v"): _version(model, version) for version in named_items(model, "versions", "versions item")
    }
    if not versions:
        yield name, model
        return
    latest = model.text("latest_version") or max(versions, key=_version_order)
    if latest not in versions:
        model.refuse(f'latest_version is "{latest}", which is not among its versions. {suggestion(latest, versions)}')
    yield name, versions[latest]
    yield from ((f"{name}.v{number}", version) for number, version in versions.items())


def _version_order(version: str) -> tuple[float, str]:
    try:
        return float(version), version
    except ValueError:
        return 0, version


def _version(model: Place, version: Place) -> Place:
    inherited = dict(model.mapping)
    if version.mapping.keys() & {"tests", "data_tests"}:
        inherited |= {"tests": None, "data_tests": None}
    data = merged(inherited, with_config(version).mapping) | {"columns": _columns(model, version)}
    return model.labelled(f"version {version.name('v')}", data)


def _columns(model: Place, version: Place) -> list[Mapping[str, Any]]:
    items = named_items(version, "columns", "column")
    choices = [item for item in items if item.mapping.keys() & {"include", "exclude"}]
    own = [item for item in items if item not in choices]
    columns = {column.name(): column.mapping for column in named_items(model, "columns", "column")}
    for choice in choices:
        included = list(columns) if choice.mapping.get("include", "*") in ("*", "all") else choice.values("include")
        columns = {name: c for name, c in columns.items() if name in included and name not in choice.values("exclude")}
    return list((columns | {column.name(): column.mapping for column in own}).values())
