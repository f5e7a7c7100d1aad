"""A property's type: the logical one, made more exact by the physical one."""

import re
from typing import Any

from airflow_contracts.contract.types.column import TYPES
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.place import Place
from airflow_contracts.interop.warehouse_types import contract_type, decimal_keys

_BOUNDED_TEXT = re.compile(r"(?:n?(?:var)?char2?|character(?: varying)?) ?[(\[]([0-9]{1,18})[)\]]")


def type_of(element: Place) -> str:
    logical = (element.text("logicalType") or "").lower()
    physical = contract_type(_physical(element)) or "any"
    # Before 3.1 a timestamp was a date, and many files call an integer a number.
    if logical == "date" and re.search("[Hh]", element.child("logicalTypeOptions").text("format") or ""):
        return "timestamp"
    if (logical, physical) in (("date", "timestamp"), ("number", "integer")):
        return physical
    kind = logical or ("object" if "properties" in element else "array" if "items" in element else physical)
    if (kind == "object" and not element.values("properties")) or (kind, _physical(element)) == ("date", "time"):
        return "any"
    return kind if kind in TYPES and kind != "decimal" else "any"


def physical_keys(element: Place, kind: str) -> dict[str, Any]:
    if kind == "number":
        return decimal_keys(_physical(element))
    if kind == "string" and (bounded := _BOUNDED_TEXT.fullmatch(_physical(element))):
        return {"max_length": Number(bounded[1])}
    return {}


def is_decimal_of_unknown_scale(element: Place) -> bool:
    return _physical(element) in ("decimal", "numeric", "bignumeric")


def _physical(element: Place) -> str:
    return " ".join((element.text("physicalType") or "").lower().split())
