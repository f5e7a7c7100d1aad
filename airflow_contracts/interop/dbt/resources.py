"""Finds the tables in a dbt file, each with all that it inherits from its model or its source."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from airflow_contracts.base.wording import suggestion
from airflow_contracts.interop.dbt.entry import Entry, merged
from airflow_contracts.interop.draft import Draft

_SECTIONS = ("models", "seeds", "snapshots", "sources")
_FROM_THE_SOURCE = ("meta", "freshness", "loaded_at_field", "loaded_at_query")


def recognises(document: Mapping[str, Any]) -> bool:
    # dbt_project.yml has these keys too, but as mappings.
    given = [document[section] for section in _SECTIONS if section in document]
    return any(isinstance(section, list) or document.get("version") == "2" for section in given)


def objects(document: Mapping[str, Any], file: Path) -> Mapping[str, Callable[[], Draft]]:
    found: dict[str, Callable[[], Draft]] = {}
    for name, table in _tables(Entry(document, str(file))):
        if name in found:
            table.refuse(f'"{name}" is described twice. Keep one.')
        found[name] = partial(_draft, name, table)
    return found


def _draft(name: str, table: Entry) -> Draft:
    from airflow_contracts.interop.dbt.table import draft_of  # noqa: PLC0415 - the SQL parser is slow to import

    return draft_of(name, table)


def _tables(root: Entry) -> Iterator[tuple[str, Entry]]:
    for section in _SECTIONS:
        for entry in root.each(section, section.removesuffix("s")):
            yield from (_of_source if section == "sources" else _of_model)(entry.configured())


def _of_source(source: Entry) -> Iterator[tuple[str, Entry]]:
    for table in map(Entry.configured, source.each("tables", "table")):
        inherited = {key: source.data[key] for key in _FROM_THE_SOURCE if key in source.data}
        if "loaded_at_field" in table.data:
            inherited.pop("loaded_at_query", None)
        yield f"{source.needed('name')}.{table.needed('name')}", replace(table, data=merged(inherited, table.data))


def _of_model(model: Entry) -> Iterator[tuple[str, Entry]]:
    """As with dbt's ref, the bare name means the latest version."""
    name = model.needed("name")
    versions = {version.needed("v"): _version(model, version) for version in model.each("versions", "versions item")}
    if not versions:
        yield name, model
        return
    latest = model.text("latest_version") or max(versions, key=_age)
    if latest not in versions:
        model.refuse(f'latest_version is "{latest}", which is not among its versions. {suggestion(latest, versions)}')
    yield name, versions[latest]
    yield from ((f"{name}.v{number}", version) for number, version in versions.items())


def _age(version: str) -> tuple[float, str]:
    try:
        return float(version), version
    except ValueError:
        return 0, version


def _version(model: Entry, version: Entry) -> Entry:
    inherited = dict(model.data)
    if version.data.keys() & {"tests", "data_tests"}:
        inherited |= {"tests": None, "data_tests": None}
    data = merged(inherited, version.configured().data) | {"columns": _columns(model, version)}
    return Entry(data, f"{model.place}, version {version.needed('v')}")


def _columns(model: Entry, version: Entry) -> list[Mapping[str, Any]]:
    items = version.each("columns", "column")
    choices = [item for item in items if item.data.keys() & {"include", "exclude"}]
    own = [item for item in items if item not in choices]
    columns = {column.needed("name"): column.data for column in model.each("columns", "column")}
    for choice in choices:
        included = list(columns) if choice.data.get("include", "*") in ("*", "all") else choice.items("include")
        columns = {name: c for name, c in columns.items() if name in included and name not in choice.items("exclude")}
    return list((columns | {column.needed("name"): column.data for column in own}).values())
