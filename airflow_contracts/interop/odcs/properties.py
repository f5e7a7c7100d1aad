"""Reads properties as columns, to any depth."""

from collections.abc import Iterator
from typing import Any

from airflow_contracts.contract.types.column import folded
from airflow_contracts.interop.odcs.column_types import is_decimal_of_unknown_scale, physical_keys, type_of
from airflow_contracts.interop.odcs.options import read_options
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft, marks_of
from airflow_contracts.interop.place import Place
from airflow_contracts.interop.reading import ALIAS_TAKEN, add_aliases

DESCRIPTIVE = set(
    "id name physicalName physicalType logicalType description businessName deprecated synonyms tags context "
    "authoritativeDefinitions customProperties dataGranularityDescription".split()
)
_KNOWN = DESCRIPTIVE | set(
    "logicalTypeOptions primaryKey primaryKeyPosition required unique enum classification quality relationships "
    "semanticType partitioned partitionKeyPosition encryptedName transformSourceObjects transformLogic "
    "transformDescription examples criticalDataElement".split()
)
_PARTS = {"object": "properties", "array": "items"}
_SAME_ZONE = {"Etc/UTC": "UTC"}


def read_columns(draft: TableDraft, table: Place) -> None:
    stated = (_zone(element) for element in _descendants(table) if type_of(element) == "timestamp")
    draft.document["columns"] = {}
    zones = dict.fromkeys(filter(None, stated))
    if zone := next((zone for zone in zones if not draft.contract_refusal({"timezone": zone}, [])), None):
        draft.document["timezone"] = zone
    draft.document["columns"] = _members(draft, table, None)


def _descendants(element: Place) -> Iterator[Place]:
    items = [element.child("items")] if "items" in element else []
    for child in element.children("properties") + items:
        yield child
        yield from _descendants(child)


def _zone(element: Place) -> str | None:
    return element.child("logicalTypeOptions").text("defaultTimezone")


def _members(draft: TableDraft, holder: Place, parent: Property | None) -> dict[str, Any]:
    members = {}
    taken = set[str]()
    for element in holder.children("properties"):
        key = element.name()
        name = f"{parent.name.replace('[]', '')}.{key}" if parent else key
        if folded(key) in taken or name in draft.properties:
            element.refuse(f'it is a second property named "{name}". Rename or remove it.')
        taken.add(folded(key))
        members[key] = Property(
            element, name, parent.root if parent else name, bool(parent and parent.in_array), parent
        )
        _column(draft, members[key])
    columns = {key: prop.column for key, prop in members.items()}
    for key in add_aliases(columns, {key: prop.element.text("physicalName") for key, prop in members.items()}):
        draft.skip(members[key], "physicalName", members[key].element.clause("physicalName"), ALIAS_TAKEN)
    return columns


def _column(draft: TableDraft, prop: Property) -> dict[str, Any]:
    element = prop.element
    column = prop.column
    draft.properties[prop.name] = prop
    _read_type(draft, prop)
    if element.flag("required"):
        column["required"] = True
    if element.flag("unique"):
        draft.add_keys(prop, "unique", "unique: true", {"unique": True})
    read_options(draft, prop)
    if "enum" in element:
        values = [item.get("value") if isinstance(item, dict) else item for item in element.values("enum")]
        allowed = [value for value in values if value is not None]
        draft.add_keys(prop, "enum", element.clause("enum"), {"allowed": allowed})
    described = {"pii": marks_of(element).level, "description": element.text("description")}
    column.update({key: value for key, value in described.items() if value is not None})
    draft.skip_relationships(prop, element)
    empty = {"properties"} if element.get("properties") == [] else set()
    draft.skip_unknown(prop, element, _KNOWN | {_PARTS.get(column["type"], "")} | empty)
    return column


def _read_type(draft: TableDraft, prop: Property) -> None:
    element = prop.element
    column = prop.column
    kind = column["type"] = type_of(element)
    if kind == "object":
        column["columns"] = _members(draft, element, prop)
    elif kind == "array":
        column["items"] = _column(draft, Property(element.child("items"), f"{prop.name}[]", prop.root, True, prop))
    elif kind == "timestamp":
        zones = (_zone(element) or "UTC", draft.document.get("timezone", "UTC"))
        if len({_SAME_ZONE.get(zone, zone) for zone in zones}) > 1:
            reason = f"a contract has one zone, so times with no offset are read in {zones[1]}"
            draft.skip(prop, "defaultTimezone", f"defaultTimezone: {zones[0]}", reason)
    elif kind == "any" and "logicalType" in element:
        reason = "we have no such type" if element.text("logicalType") != "object" else "it lists no properties"
        draft.skip(prop, "type", element.clause("logicalType", "physicalType"), f"{reason}, so any value passes")
    elif kind == "number" and is_decimal_of_unknown_scale(element):
        draft.notes.append(f"{prop.name} has no scale, as in decimal(12,2), so it is read as a floating-point number.")
    if keys := physical_keys(element, kind):
        draft.add_keys(prop, "physicalType", element.clause("physicalType"), keys)
