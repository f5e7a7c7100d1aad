"""A property's type: the logical one, made more exact by the physical one."""

import re
from typing import Any

from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.odcs.element import Element

_PHYSICAL = {
    "string": r"n?(var)?char2?|bpchar|character( varying)?|text|string|uuid",
    "integer": r"(tiny|small|medium|big)?(int|serial)(eger|[248]|16|32|64)?|long|short",
    "number": r"float(4|8|32|64)?|double( precision)?|real|decimal|(big)?numeric|number",
    "boolean": r"bool(ean)?",
    "date": r"date",
    "timestamp": r"timestamp.*|datetime.*",
    "array": r"array|list",
    "object": r"struct|record",
}
_DECIMAL = re.compile(r"(?:decimal|dec|(?:big)?numeric|number) ?\( ?([0-9]+) ?(?:, ?(-?[0-9]+) ?)?\)")
_BOUNDED_TEXT = re.compile(r"(?:n?(?:var)?char2?|character(?: varying)?) ?[(\[]([0-9]{1,18})[)\]]")


def type_of(element: Element) -> str:
    logical, physical = (element.text("logicalType") or "").lower(), _physical_kind(element)
    # Before 3.1 a timestamp was a date, and many files call an integer a number.
    if logical == "date" and re.search("[Hh]", element.child("logicalTypeOptions").text("format") or ""):
        return "timestamp"
    if (logical, physical) in (("date", "timestamp"), ("number", "integer")):
        return physical
    kind = logical or ("object" if "properties" in element else "array" if "items" in element else physical)
    if (kind == "object" and not element.values("properties")) or (kind, _physical(element)) == ("date", "time"):
        return "any"
    return kind if kind in _PHYSICAL else "any"


def physical_keys(element: Element, kind: str) -> dict[str, Any]:
    if kind == "number" and (decimal := _DECIMAL.fullmatch(_physical(element))):
        return {"type": "decimal", "precision": Number(decimal[1]), "scale": Number(decimal[2] or "0")}
    if kind == "string" and (bounded := _BOUNDED_TEXT.fullmatch(_physical(element))):
        return {"max_length": Number(bounded[1])}
    return {}


def is_decimal_of_unknown_scale(element: Element) -> bool:
    return _physical(element) in ("decimal", "numeric", "bignumeric")


def _physical(element: Element) -> str:
    return " ".join((element.text("physicalType") or "").lower().split())


def _physical_kind(element: Element) -> str:
    bare = re.split(r" ?[(\[<]", _physical(element))[0]
    if _physical(element).endswith("[]"):
        return "array"
    return next((kind for kind, names in _PHYSICAL.items() if re.fullmatch(names, bare)), "any")
