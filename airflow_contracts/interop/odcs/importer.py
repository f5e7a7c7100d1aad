"""From each schema object of an ODCS file to a draft."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from airflow_contracts.base.wording import listed
from airflow_contracts.interop.draft import Draft
from airflow_contracts.interop.marks import spread
from airflow_contracts.interop.odcs.properties import DESCRIPTIVE, read_columns
from airflow_contracts.interop.odcs.quality import read_quality
from airflow_contracts.interop.odcs.restoring import restore
from airflow_contracts.interop.odcs.service_levels import read_service_levels
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft, marks_of
from airflow_contracts.interop.odcs.thresholds import as_number
from airflow_contracts.interop.place import Place

_KNOWN_OF_FILE = set(
    "$schema apiVersion kind id name version status tenant tags servers dataProduct description domain context schema "
    "support price team roles slaDefaultElement slaProperties authoritativeDefinitions customProperties "
    "contractCreatedTs".split()
)
_KNOWN_OF_OBJECT = DESCRIPTIVE | {"properties", "quality", "relationships"}


def recognises(document: Mapping[str, Any]) -> bool:
    return document.get("kind") == "DataContract" or {"apiVersion", "schema"} <= document.keys()


def objects(document: Mapping[str, Any], file: Path) -> Mapping[str, Callable[[], Draft]]:
    root = Place(document, file, "dotted")
    if not re.fullmatch(r"v?3\.[0-2](\.[0-9]+)?", root.name("apiVersion")):
        root.wrong("apiVersion", "a version of the Open Data Contract Standard from v3.0.0 to v3.2.0")
    found: dict[str, Callable[[], Draft]] = {}
    for table in root.children("schema"):
        if table.name() in found:
            table.refuse(f'it is a second object named "{table.name()}". Rename or remove it.')
        found[table.name()] = partial(read_object, root, table)
    return found


def read_object(root: Place, table: Place) -> TableDraft:
    if not table.children("properties"):
        table.refuse(f'"{table.name()}" has no properties, so there is nothing to check. List its columns there.')
    draft = TableDraft({"name": table.name(), "description": _description(root, table)})
    if tags := tags_of(root, table):
        draft.document["tags"] = tags
    read_columns(draft, table)
    _spread_marks(draft, root, table)
    draft.identify(table.name(), root.text("version"), _owner(root))
    _read_primary_key(draft)
    for prop in draft.properties.values():
        read_quality(draft, prop.element, prop)
    read_quality(draft, table, None)
    draft.skip_relationships(None, table)
    read_service_levels(draft, root, table)
    draft.skip_unknown(None, table, _KNOWN_OF_OBJECT)
    draft.skip_unknown(None, root, _KNOWN_OF_FILE)
    restore(draft, table)
    _note_ignored_fields(draft, root, table)
    return draft


def _owner(root: Place) -> str | None:
    # Before 3.1 a team was only its members.
    is_list = isinstance(root.get("team"), list)
    if not is_list and (name := (root.child("team").text("name") or "").strip()):
        return name
    members = root.children("team") if is_list else root.child("team").children("members")
    owners = (one for one in members if "owner" in (one.text("role") or "").lower() and "dateOut" not in one)
    return next((owner.name("username") for owner in owners), None)


def _description(root: Place, table: Place) -> str | None:
    if "description" in table:
        return table.text("description")
    is_text = isinstance(root.get("description"), str)
    return root.text("description") if is_text else root.child("description").text("purpose")


def tags_of(*elements: Place) -> list[str]:
    """They promise nothing, so one that is no text is passed over."""
    given = (tags for element in elements if isinstance(tags := element.get("tags"), list))
    return list(dict.fromkeys(tag.strip() for tags in given for tag in tags if isinstance(tag, str) and tag.strip()))


def _spread_marks(draft: TableDraft, root: Place, table: Place) -> None:
    marks = {prop.name: marks_of(prop.element) for prop in draft.properties.values()}
    columns = [(marks[name], column) for name, column in draft.document["columns"].items()]
    for whole in (table, root):
        draft.notes += spread(marks_of(whole), columns, marks.values())


def _read_primary_key(draft: TableDraft) -> None:
    parts = sorted((prop for prop in draft.properties.values() if prop.element.flag("primaryKey")), key=_position)
    names = [part.name for part in parts]
    if parts and (reason := draft.contract_refusal({"primary_key": names}, parts)):
        draft.skip(None, "primaryKey", f"the primary key is ({', '.join(names)})", reason)
    elif parts:
        draft.document["primary_key"] = names


def _position(prop: Property) -> tuple[bool, float]:
    """Parts with no position follow the others, in the file's order."""
    position = as_number(prop.element.text("primaryKeyPosition") or "-1")
    if position is None:
        prop.element.wrong("primaryKeyPosition", "a whole number")
    return position < 0, float(position)


def _note_ignored_fields(draft: TableDraft, root: Place, table: Place) -> None:
    def note(text: str, applies: Callable[[Property], object]) -> None:
        if names := [prop.name for prop in draft.properties.values() if applies(prop)]:
            draft.notes.append(f"{text}: {listed(names)}.")

    note(
        "These are not classified as public or internal, so they are marked pii and their values are masked",
        lambda prop: "pii" in prop.column and marks_of(prop.element).confidential,
    )
    note(
        "These are deprecated with no sunset date, which deprecated needs",
        lambda prop: prop.element.flag("deprecated") and "deprecated" not in prop.column,
    )
    if (table.flag("deprecated") or root.text("status") == "deprecated") and "deprecated" not in draft.document:
        draft.notes.append("It is deprecated with no sunset date, which deprecated needs.")
