"""Reads a column, or a level of the index."""

import re
from contextlib import suppress
from typing import Any

from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.draft import InexactError, refusal
from airflow_contracts.interop.extensions import NO_EQUIVALENT, may_promise
from airflow_contracts.interop.marks import Marks, is_mark, marks_in
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft
from airflow_contracts.interop.pandera.checks import FLAT_KEYS, Check, flat_checks, listed_checks
from airflow_contracts.interop.pandera.dtypes import UNTYPED, column_keys
from airflow_contracts.interop.pandera.rules import ORDERS, ColumnRules
from airflow_contracts.interop.place import Place

_KNOWN = set(
    "name title description metadata dtype pandas_dtype nullable required unique allow_duplicates report_duplicates "
    "coerce regex default drop_invalid_rows checks".split()
)


def marks_of(place: Place) -> Marks:
    own = [(key, value) for key, value in place.mapping.items() if key == "tags" or is_mark(key)]
    return marks_in([*own, *place.child("metadata").mapping.items()])


def dtype_of(place: Place, frame: Place) -> str:
    """The frame's dtype overrides a column's own."""
    return frame.text("dtype") or place.text("dtype") or place.text("pandas_dtype") or ""


def skip_unknown(draft: TableDraft, prop: Property | None, place: Place, known: set[str]) -> None:
    for holder, read in ((place, known), (place.child("metadata"), set[str]())):
        for key in holder.keys_except(read):
            if key in FLAT_KEYS and "checks" in holder:
                draft.skip(prop, key, holder.clause(key), "Pandera ignores it beside checks; move it there")
            elif may_promise(key) and holder.get(key) is not False:
                draft.skip(prop, key, holder.clause(key), NO_EQUIVALENT)


def read_column(rules: ColumnRules, frame: Place, frame_checks: list[Check]) -> None:
    draft = rules.draft
    prop = rules.prop
    place = prop.element
    checks = [*(listed_checks(place) if "checks" in place else flat_checks(place)), *frame_checks]
    keys = _type_keys(rules, frame, checks)
    width: dict[str, Any] = {side: keys.pop(side) for side in ("min", "max") if side in keys}
    prop.column.update(keys)
    _read_presence(rules, frame)
    if place.flag("unique") or place.get("allow_duplicates") is False:
        make_unique(draft, prop)
    for check in checks:
        rules.add(check)
    if width:
        rules.add_width(width)
    described = {
        "pii": marks_of(place).level,
        "description": place.annotation("description") or place.annotation("title"),
    }
    prop.column.update({key: value for key, value in described.items() if value})
    if place.flag("drop_invalid_rows") and not frame.flag("drop_invalid_rows"):
        reason = "its bad rows count against the batch's tolerance; give its rules their own"
        draft.skip(prop, "drop_invalid_rows", place.clause("drop_invalid_rows"), reason)
    skip_unknown(draft, prop, place, _KNOWN if "checks" in place else _KNOWN | FLAT_KEYS)


def make_unique(draft: TableDraft, prop: Property) -> None:
    draft.add_keys(prop, "unique", "unique: true", {"unique": True})
    if "unique" in prop.column and not prop.column.get("required"):
        draft.skip(prop, "unique_null", "at most one null, as it is unique", "only values count as repeats")


def _type_keys(rules: ColumnRules, frame: Place, checks: list[Check]) -> dict[str, Any]:
    place = rules.prop.element
    dtype = dtype_of(place, frame)
    if dtype.lower() in UNTYPED:
        return {"type": _implied_type(checks)}
    with suppress(InexactError):
        keys = column_keys(dtype)
        if keys == {"type": "string"} and (place.flag("coerce") or frame.flag("coerce")):
            return {"type": "any"}  # every value can be made text
        if not refusal({"column": keys}):
            return keys
    rules.draft.skip(rules.prop, "type", f"dtype: {dtype}", "we have no such type, so any value passes")
    return {"type": "any"}


def _implied_type(checks: list[Check]) -> str:
    """A value of another kind cannot pass a comparison with a number, a flag or a text."""
    for check in (check for check in checks if not check.warns):
        if check.name in ("isin", "equal_to"):
            values = check.argument if isinstance(check.argument, list) else [check.argument]
            values = [value for value in values if value is not None]
            if values and all(isinstance(value, bool) for value in values):
                return "boolean"
            if values and all(isinstance(value, Number) for value in values):
                return "integer" if all(re.fullmatch(r"-?[0-9]{1,18}", value) for value in values) else "number"
            if values and all(isinstance(value, str) and not isinstance(value, Number) for value in values):
                return "string"
        elif check.name.startswith("str_") and check.name != "str_length":
            return "string"
        elif check.name in ORDERS and isinstance(check.argument, Number):
            return "number"
    return "any"


def _read_presence(rules: ColumnRules, frame: Place) -> None:
    """In Pandera, ``required`` means that the column is there, and ``nullable`` that it may hold nulls."""
    draft = rules.draft
    prop = rules.prop
    place = prop.element
    is_optional = "required" in place and not place.flag("required")
    has_default = place.get("default") not in (None, ".nan", "NaN")
    takes_nulls = place.flag("nullable") or has_default
    if has_default:
        draft.skip(prop, "default", place.clause("default"), "we never fill in a value, so nulls are published")
    if is_optional or (takes_nulls and frame.flag("add_missing_columns")):
        draft.warn.add(f"{prop.name}.present")
    elif takes_nulls:
        rules.expect("exists", "to_exist")
    else:
        prop.column["required"] = True
    if is_optional and not takes_nulls:
        rules.expect("nullable", "values_to_not_be_null", warns=True)
        reason = "an absent column is null in every row, so a null only warns"
        draft.skip(prop, "nullable", "nullable: false, with required: false", reason)
