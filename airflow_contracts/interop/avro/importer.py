"""An Avro record as a contract, with the types that ``connectors/avro_schema.py`` gives its values."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.avro.named_types import RECORDS, NamedTypes, Type
from airflow_contracts.interop.draft import Draft
from airflow_contracts.interop.extensions import NO_EQUIVALENT, may_promise
from airflow_contracts.interop.jsonschema.clauses import MAX_SCHEMAS
from airflow_contracts.interop.jsonschema.columns import MAX_LEVELS, RECORD, Position
from airflow_contracts.interop.jsonschema.values import Keys
from airflow_contracts.interop.marks import marks_in
from airflow_contracts.interop.place import Place

SUFFIX = ".avsc"
_LIMITS = (
    "Unlike Avro, a contract matches names in any letter case, and takes no NaN, infinity or year outside 1 to 9999."
)
_PLAIN: dict[str, Keys] = {
    "boolean": {"type": "boolean"},
    "int": {"type": "integer", "min": Number(-(2**31)), "max": Number(2**31 - 1)},
    "long": {"type": "integer"},
    "float": {"type": "number"},
    "double": {"type": "number"},
    "string": {"type": "string"},
}
_TIMESTAMPS: dict[str, Keys] = {"millis": {}, "micros": {}, "nanos": {"unit": "ns"}}
_LOGICAL: dict[tuple[str, str], Keys] = {
    ("int", "date"): {"type": "date"},
    ("string", "uuid"): {"type": "string", "format": "uuid"},
    **{
        ("long", f"{zone}timestamp-{unit}"): {"type": "timestamp"} | keys
        for zone in ("", "local-")
        for unit, keys in _TIMESTAMPS.items()
    },
}
_TIMES_OF_DAY = (("int", "time-millis"), ("long", "time-micros"))
_MAX_DIGITS = 38
_KNOWN = (
    "type name namespace doc aliases fields symbols items values size order default logicalType precision scale".split()
)
_FOR_TOOLS = ("avro.", "connect.")


def recognises(document: Mapping[str, Any]) -> bool:
    return document.get("type") in RECORDS and "fields" in document


def objects(document: Any, file: Path) -> Mapping[str, Callable[[], Draft]]:
    """A file may hold a list of types. Each record among them is offered."""
    if isinstance(document, dict) and "type" not in document:
        return {}  # schemas by name, for another document to refer to
    root = Place(document, file, "pointer")
    types = NamedTypes(root)
    records = [one for one in types.branches(root, "") if one.kind in RECORDS]
    short_names = [one.short_name for one in records]
    names = [
        name if short_names.count(name) == 1 else f"{one.namespace}.{name}".lstrip(".")
        for one, name in zip(records, short_names, strict=True)
    ]
    return {name: partial(_named_draft, name, one, types) for name, one in zip(names, records, strict=True)}


def record_draft(schema: Place, follow: Callable[[Place], Place], pii: str | None) -> Draft:
    """All of a contract but its name, version and owner, from a schema within another document."""
    types = NamedTypes(schema, follow)
    filled = [one for one in types.branches(schema, "") if one.kind != "null"]
    if len(filled) != 1 or filled[0].kind not in RECORDS:
        schema.refuse("it is not one Avro record. A contract needs one, with a field for each column.")
    return _draft(filled[0], types, pii)


def _named_draft(name: str, record: Type, types: NamedTypes) -> Draft:
    draft = _draft(record, types, None)
    draft.identify(name, record.place.annotation("x-version"), record.place.annotation("x-owner"))
    return draft


def _draft(record: Type, types: NamedTypes, pii: str | None) -> Draft:
    if problem := _why_no_members(record):
        record.place.refuse(f"{problem}. Give each field a name of its own.")
    reader = _Columns(types)
    columns = reader.members(record, Position(), frozenset())
    if mark := pii or _pii([record.place]):
        for column in columns.values():
            column.setdefault("pii", mark)
    reader.list_attributes(record.place, RECORD)
    reader.draft.document |= {"description": record.place.annotation("doc"), "columns": columns}
    reader.draft.notes.append(_LIMITS)
    return reader.draft


@dataclass
class _Columns:
    types: NamedTypes
    draft: Draft = field(default_factory=Draft)
    count: int = 0

    def members(self, record: Type, position: Position, around: frozenset[Type]) -> Keys:
        columns = {}
        taken = {folded(member.name()) for member in record.fields}
        for member in record.fields:
            inner = position.member(member.name())
            column = self._column(member["type"], record.namespace, inner, around | {record})
            if "default" in member:
                # An older writer may lack the field, and Avro's readers accept that.
                column.pop("required", None)
                self._list(inner.path, "default", member.clause("default"), "an absent value is published as null")
            own = {
                "pii": _pii([member]),
                "description": member.annotation("doc"),
                "aliases": self._aliases(member, inner.path, taken),
            }
            columns[member.name()] = column | {key: value for key, value in own.items() if value}
            self.list_attributes(member, inner.path)
        return columns

    def list_attributes(self, place: Place, path: str) -> None:
        for key in place.keys_except(_KNOWN) if isinstance(place.value, dict) else []:
            if may_promise(_unprefixed(key)) and not key.startswith(_FOR_TOOLS):
                self._list(path, key, place.clause(key), NO_EQUIVALENT)

    def _aliases(self, member: Place, path: str, taken: set[str]) -> list[str]:
        aliases = []
        for alias in map(str, member.values("aliases")):
            if folded(alias) in ("", folded(member.name())):
                continue
            if folded(alias) in taken:
                self._list(path, "alias", f"the alias {alias}", "another column has that name")
            else:
                aliases.append(alias)
                taken.add(folded(alias))
        return aliases

    def _column(self, place: Place, namespace: str, position: Position, around: frozenset[Type]) -> Keys:
        self.count += 1
        if self.count > MAX_SCHEMAS:
            place.refuse(f"with its names expanded, the schema is over the limit of {MAX_SCHEMAS:,} types. Use fewer.")
        branches = self.types.branches(place, namespace)
        filled = [one for one in branches if one.kind != "null"]
        if len(filled) == 1:
            column = self._typed(filled[0], position, around)
        else:
            kinds = ", ".join(one.kind for one in branches)
            column = self._untyped(position, f"[{kinds}]", "the value has no single type")
        marked = self.types.within(place, namespace) if column["type"] == "any" else filled
        fields = [member for one in marked for member in one.fields] if column["type"] == "any" else []
        head = {
            "type": column["type"],
            "required": bool(filled) and len(filled) == len(branches),
            "pii": _pii([*(one.place for one in marked), *fields]),
            "description": filled[0].place.annotation("doc") if len(filled) == 1 and filled[0].place.get("doc") else "",
        }
        return {key: value for key, value in head.items() if value} | column

    def _typed(self, one: Type, position: Position, around: frozenset[Type]) -> Keys:
        if one in around:
            return self._untyped(position, one.short_name, "it refers to itself")
        self.list_attributes(one.place, position.path)
        if one.kind == "map":
            return self._untyped(position, "map", "an object with no named members is kept as text")
        if one.kind == "enum":
            return self._enum(one.place, position.path)
        if one.kind not in ("array", *RECORDS):
            return self._scalar(one, position)
        return self._nested(one, position, around)

    def _nested(self, one: Type, position: Position, around: frozenset[Type]) -> Keys:
        if position.level >= MAX_LEVELS:
            return self._untyped(position, one.kind, f"it is nested deeper than the limit of {MAX_LEVELS} levels")
        if one.kind == "array":
            return {"type": "array", "items": self._column(one.contents[0], one.namespace, position.item(), around)}
        if problem := _why_no_members(one):
            return self._untyped(position, one.short_name, problem)
        return {"type": "object", "columns": self.members(one, position, around)}

    def _enum(self, place: Place, path: str) -> Keys:
        symbols = place.values("symbols")
        if not symbols or not all(isinstance(symbol, str) for symbol in symbols):
            place.wrong("symbols", 'a list of names, such as ["NEW", "PAID"]')
        if "default" in place:
            self._list(path, "symbol", f"the symbol {place.clause('default')}", "an unknown symbol is refused instead")
        return {"type": "string", "allowed": symbols}

    def _scalar(self, one: Type, position: Position) -> Keys:
        logical = str(one.place.get("logicalType") or "")
        if (one.kind, logical) in _LOGICAL:
            return _LOGICAL[one.kind, logical]
        if (one.kind, logical) in _TIMES_OF_DAY:
            return self._untyped(position, logical, "a time of day is kept as text")
        if one.kind in _PLAIN:
            if logical:
                self._list(position.path, "logicalType", f"logicalType: {logical}", f"it is read as {one.kind}")
            return _PLAIN[one.kind]
        if logical == "uuid" and one.kind == "fixed" and one.place.get("size") == "16":
            return _LOGICAL["string", "uuid"]
        if logical == "decimal":
            return _decimal(one.place) or self._untyped(position, logical, f"it needs 1 to {_MAX_DIGITS} digits")
        return self._untyped(position, logical or one.kind, "bytes are kept as text, in base64 unless they are UTF-8")

    def _untyped(self, position: Position, kind: str, reason: str) -> Keys:
        self._list(position.path, "type", f"the type {kind}", reason)
        return {"type": "any"}

    def _list(self, path: str, name: str, clause: str, reason: str) -> None:
        self.draft.not_enforced(f"{path}_{name}", f"{path} has {clause}", reason)


def _why_no_members(record: Type) -> str | None:
    names = [folded(member.name()) for member in record.fields]
    if len(set(names)) < len(names):
        return "two fields of the record have one name, in any letter case"
    return None if names else "the record has no fields"


def _decimal(place: Place) -> Keys | None:
    precision = str(place.get("precision"))
    scale = str(place.get("scale") or 0)
    counts = {str(number): number for number in range(_MAX_DIGITS + 1)}
    if precision in counts and scale in counts and max(counts[scale], 1) <= counts[precision]:
        return {"type": "decimal", "precision": Number(precision), "scale": Number(scale)}
    return None


def _pii(places: Iterable[Place]) -> str | None:
    mappings = (place.mapping for place in places if isinstance(place.value, dict))
    return marks_in((_unprefixed(key), value) for mapping in mappings for key, value in mapping.items()).level


def _unprefixed(key: str) -> str:
    """Confluent's registry marks a field with ``confluent:tags``."""
    return key.removeprefix("confluent:")
