"""Reads fields as columns, to any depth."""

import re
from dataclasses import dataclass, field
from typing import Any

from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.datacontract.definitions import Definitions, Field, by_name
from airflow_contracts.interop.extensions import NO_EQUIVALENT, may_promise
from airflow_contracts.interop.jsonschema.clauses import MAX_SCHEMAS
from airflow_contracts.interop.jsonschema.columns import MAX_LEVELS
from airflow_contracts.interop.marks import Marks, is_mark, marks_in
from airflow_contracts.interop.odcs.column_types import physical_keys
from airflow_contracts.interop.odcs.options import LIMITS, read_options
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft
from airflow_contracts.interop.place import Place
from airflow_contracts.interop.warehouse_types import contract_type

_OPTIONS = (*LIMITS, "pattern", "format", "multipleOf")
_KNOWN = {*_OPTIONS, *"$ref type required primary primaryKey unique enum references quality lineage config".split()}
_PARTS = {"object": "fields", "array": "items"}
_HOLD_FIELDS = ("fields", "items", "keys", "values")
_EXACT_NUMBERS = ("number", "numeric", "decimal")
_FOR_EXPORTS = re.compile(r".*(Type|Table|Namespace|FieldId)|avroDefault|jsonFormat")
"""Keys of ``config`` that only name things in other systems."""


def marks_of(*places: Place) -> Marks:
    holders = [holder for place in places for holder in (place, place["config"]) if isinstance(holder.value, dict)]
    entries = (entry for holder in holders for entry in holder.mapping.items())
    return marks_in((key, value) for key, value in entries if key == "tags" or is_mark(key))


def skip_unknown(draft: TableDraft, prop: Property | None, place: Place, known: set[str]) -> None:
    config = place.child("config")
    for holder, read in ((place, known), (config, set(filter(_FOR_EXPORTS.fullmatch, config.mapping)))):
        for key in filter(may_promise, holder.keys_except(read)):
            draft.skip(prop, key, holder.clause(key), NO_EQUIVALENT)


@dataclass
class FieldReader:
    draft: TableDraft
    definitions: Definitions
    marks: dict[str, Marks] = field(default_factory=dict)
    """By each column's path."""

    def members(self, holder: Place, parent: Property | None = None, within: tuple[Place, ...] = ()) -> dict[str, Any]:
        """``within`` has the places whose parts are being read, by which a field that contains itself is known."""
        members = {}
        taken = set[str]()
        for written, place in by_name(holder, "fields").items():
            key = written.strip()
            name = f"{parent.name.replace('[]', '')}.{key}" if parent else key
            if folded(key) in taken or name in self.draft.properties:
                place.refuse(f'it is a second field named "{name}". Rename or remove it.')
            taken.add(folded(key))
            members[key] = self._column(place, key, name, parent, within)
        return members

    def _column(
        self, place: Place, key: str | None, name: str, parent: Property | None, within: tuple[Place, ...]
    ) -> dict[str, Any]:
        """An array's item has no key."""
        draft = self.draft
        if len(draft.properties) > MAX_SCHEMAS:
            place.refuse(f"with its references expanded, the model is over the limit of {MAX_SCHEMAS:,} fields.")
        given = self.definitions.field(place)
        merged = given.merged
        # In this form, the ODCS importer can read its options and find it by name.
        options = {option: merged.get(option) for option in _OPTIONS if option in merged}
        element = merged.with_value({**merged.mapping, "name": key, "logicalTypeOptions": options})
        in_array = key is None or bool(parent and parent.in_array)
        prop = Property(element, name, parent.root if parent else name, in_array, parent)
        draft.properties[name] = prop
        read = self._read_type(prop, given, within)
        if merged.flag("required"):
            prop.column["required"] = True
        if merged.flag("unique"):
            draft.add_keys(prop, "unique", "unique: true", {"unique": True})
        read_options(draft, prop)
        if (merged.text("type") or "").lower() in ("int", "integer"):
            width = element.with_value({"logicalTypeOptions": {"format": "i32"}})
            read_options(draft, Property(width, name, prop.root, in_array, parent, prop.column))
        if allowed := [value for value in merged.values("enum") if value is not None]:
            draft.add_keys(prop, "enum", merged.clause("enum"), {"allowed": allowed})
        if "references" in merged:
            reason = "it needs another table: import the file, and give references its table and conn_id"
            draft.skip(prop, "references", merged.clause("references"), reason)
        if given.unread:
            draft.skip(prop, "ref", given.layers[-1].clause("$ref"), given.unread)
        self._read_marks(prop, given, read)
        if description := merged.annotation("description"):
            prop.column["description"] = description
        empty = {part for part in _PARTS.values() if not merged.get(part)}
        skip_unknown(draft, prop, merged, _KNOWN | read | empty)
        return prop.column

    def _read_type(self, prop: Property, given: Field, within: tuple[Place, ...]) -> set[str]:
        """Gives the keys that it read."""
        element = prop.element
        written = " ".join((element.text("type") or "").lower().split())
        implied = next((kind for kind, part in _PARTS.items() if element.get(part)), None)
        kind = ("object" if written == "object" else contract_type(written)) if written else implied
        prop.column["type"] = kind or "any"
        if kind in _PARTS:
            return self._read_parts(prop, given.holder(_PARTS[kind]), within)
        if kind is None and written not in ("", "variant"):
            self.draft.skip(prop, "type", element.clause("type"), "we have no such type, so any value passes")
        if keys := physical_keys(element.with_value({"physicalType": written}), kind or "any"):
            self.draft.add_keys(prop, "type", element.clause("type"), keys)
        elif written in _EXACT_NUMBERS and ("precision" in element or "scale" in element):
            keys = {"type": "decimal", "precision": element.get("precision") or Number(38)}
            keys["scale"] = element.get("scale") or Number(0)
            self.draft.add_keys(prop, "precision", element.clause("precision", "scale"), keys)
            return {"precision", "scale"}
        elif written in ("numeric", "decimal"):
            self.draft.notes.append(f"{prop.name} has no precision or scale, so it is read as a floating-point number.")
        return set()

    def _read_parts(self, prop: Property, holder: Place, within: tuple[Place, ...]) -> set[str]:
        column = prop.column
        part = _PARTS[column["type"]]
        if holder in within or len(within) >= MAX_LEVELS:
            reason = f"it contains itself, or is nested deeper than {MAX_LEVELS} levels"
        elif column["type"] == "array":
            column["items"] = self._column(holder["items"], None, f"{prop.name}[]", prop, (*within, holder))
            if re.search(r"[<\[(]", prop.element.text("type") or "") and "items" not in holder:
                self.draft.skip(prop, "type", prop.element.clause("type"), "its items may be of any type")
            return {part}
        elif holder.get("fields"):
            column["columns"] = self.members(holder, prop, (*within, holder))
            return {part}
        else:
            reason = "it lists no fields"
        column["type"] = "any"
        self.draft.skip(prop, "type", prop.element.clause("type"), f"{reason}, so any value passes")
        return set()

    def _read_marks(self, prop: Property, given: Field, read: set[str]) -> None:
        """A mark counts wherever it is: on a definition, or within parts that are not read as columns."""
        parts = ((layer, key) for layer in given.layers for key in _HOLD_FIELDS)
        unread = [layer[key] for layer, key in parts if key not in read or layer != given.holder(key)]
        fields = [given, *self.definitions.fields_within(unread)]
        marks = marks_of(*(layer for one in fields for layer in one.layers))
        self.marks[prop.name] = marks
        if marks.level:
            prop.column["pii"] = marks.level
        elif any(one.unread for one in fields) and prop.element.get("pii") is not False:
            prop.column["pii"] = "sensitive"
            self.draft.notes.append(f"{prop.name} is marked pii, since a definition that was not read may say so.")
