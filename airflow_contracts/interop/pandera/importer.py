"""A Pandera schema as a draft."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import polars as pl

from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.draft import Draft
from airflow_contracts.interop.marks import spread
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft
from airflow_contracts.interop.pandera.checks import ARGUMENTS, Check, listed_checks
from airflow_contracts.interop.pandera.columns import dtype_of, make_unique, marks_of, read_column, skip_unknown
from airflow_contracts.interop.pandera.dtypes import zone_of
from airflow_contracts.interop.pandera.rules import ColumnRules
from airflow_contracts.interop.place import Place

_LIBRARIES = {"polars_dataframe": "polars", "pyspark_sql_dataframe": "spark", "ibis_table": "ibis"}
_KNOWN = set(
    "schema_type version api dataframe_library name title description metadata columns index multiindex checks dtype "
    "coerce strict ordered unique report_duplicates unique_column_names add_missing_columns drop_invalid_rows".split()
)


def recognises(document: Mapping[str, Any]) -> bool:
    """By its dtypes too, since Pandera reads a file that has no ``schema_type``."""
    if "schema_type" in document:
        return bool(re.search("(?i)dataframe|ibis_table", str(document["schema_type"])))
    columns = document.get("columns")
    if not isinstance(columns, dict) or document.keys() & {"owner", "pemilik", "extends"}:
        return False
    keys = {key for column in columns.values() if isinstance(column, dict) for key in column}
    return bool(keys & {"dtype", "pandas_dtype"}) and "type" not in keys


def objects(document: Mapping[str, Any], file: Path) -> Mapping[str, Callable[[], Draft]]:
    frame = Place(document, file, "dotted")
    name = frame.annotation("name") or re.sub(r"\.(pandera|schema)$", "", file.stem)
    return {name: partial(_draft, name, frame)}


def _draft(name: str, frame: Place) -> Draft:
    description = frame.annotation("description") or frame.annotation("title")
    # Pandera passes an empty frame, and takes the spaces around a text as part of it.
    draft = TableDraft({"description": description, "columns": {}, "row_count": {"min": 0}, "csv": {"trim": False}})
    # The file's own "version" is that of Pandera.
    metadata = frame.child("metadata")
    draft.identify(name, metadata.annotation("version"), metadata.annotation("owner"))
    columns = _declare(draft, _columns(frame), "column")
    index = _declare(draft, ((level.get("name"), level) for level in frame.children("index")), "index")
    if not draft.properties:
        frame.refuse("it names no column, and a contract needs one. List the columns by their names.")
    _read_zone(draft, frame)
    library = _LIBRARIES.get(frame.text("schema_type") or "", "pandas")
    checks = _frame_checks(draft, frame)
    for prop in columns:
        read_column(ColumnRules(draft, prop, library), frame, checks)
    for prop in index:
        read_column(ColumnRules(draft, prop, library), frame.with_value({"coerce": frame.get("coerce")}), [])
    _read_shape(draft, frame)
    for holder in (frame, frame.child("multiindex")):
        _read_unique(draft, holder)
    if frame.flag("drop_invalid_rows"):
        draft.document["tolerance"] = "100%"
    skip_unknown(draft, None, frame, _KNOWN)
    _mark_by_regex(frame, columns)
    draft.notes += spread(marks_of(frame), [(marks_of(prop.element), prop.column) for prop in columns + index])
    draft.document["warn"] = sorted(draft.warn)
    _note_differences(draft, frame, index)
    return draft


def _columns(frame: Place) -> Iterator[tuple[Any, Place]]:
    """They are a list where a name is not text."""
    if isinstance(frame.get("columns"), list):
        return ((column.get("name"), column) for column in frame.children("columns"))
    return iter(frame.child("columns").entries().items())


def _declare(draft: TableDraft, named: Iterator[tuple[Any, Place]], kind: str) -> list[Property]:
    declared = []
    taken = set(map(folded, draft.properties))
    for name, place in named:
        if place.flag("regex"):
            reason = "a contract knows columns by their names; list each one"
        elif not isinstance(name, str) or not name.strip() or "\0" in name:
            reason = "it has no name that a column can have"
        elif folded(name) in taken:
            reason = "a contract matches names in any letter case, and another column has this one"
        else:
            prop = Property(place, name.strip(), name.strip())
            taken.add(folded(name))
            declared.append(prop)
            draft.properties[prop.name] = prop
            draft.document["columns"][prop.name] = prop.column
            continue
        subject = f"the {kind} {on_one_line(name)}" if name else f"the {kind}"
        draft.not_enforced(f"{kind}_{name or ''}", f"{subject} has {place.clause(*place.keys_except(()))}", reason)
        if place.get("regex") is not True and isinstance(name, str) and (level := marks_of(place).level):
            for twin in (prop for prop in draft.properties.values() if folded(prop.name) == folded(name)):
                twin.column["pii"] = level
    return declared


def _mark_by_regex(frame: Place, columns: list[Property]) -> None:
    """A pattern that cannot be read may match any of them."""
    names = pl.Series([prop.name for prop in columns], dtype=pl.String)
    for pattern, place in _columns(frame):
        if place.flag("regex") and (level := marks_of(place).level):
            matches = [True] * len(names)
            with suppress(pl.exceptions.PolarsError):
                matches = names.str.contains(f"^(?:{pattern})").to_list()
            for prop in compress(columns, matches):
                prop.column.setdefault("pii", level)


def _read_zone(draft: TableDraft, frame: Place) -> None:
    """A contract has one zone, for all the times that carry no offset."""
    dtypes = {prop.name: dtype_of(prop.element, frame) for prop in draft.properties.values()}
    zones = {name: zone_of(dtype) for name, dtype in dtypes.items() if re.match("(?i)datetime|timestamp", dtype)}
    shared = set(zones.values())
    if len(shared) == 1 and (zone := shared.pop()) and not draft.contract_refusal({"timezone": zone}, []):
        draft.document["timezone"] = zone
    for name, zone in zones.items():
        if zone and zone != draft.document.get("timezone", "UTC"):
            reason = "a contract has one zone, so times with no offset are read in UTC"
            draft.skip(draft.properties[name], "zone", f"the time zone {zone}", reason)


def _frame_checks(draft: TableDraft, frame: Place) -> list[Check]:
    """A built-in check on the frame judges every cell."""
    of_cells = []
    for check in listed_checks(frame):
        if check.name not in ARGUMENTS or check.name.startswith(("str_", "unique_")):
            reason = "it is not built into Pandera for a frame; write its condition under checks"
            draft.not_enforced(check.name, f"the frame has {check}", reason)
            continue
        of_cells.append(check)
        if not frame.get("strict"):
            draft.not_enforced(check.name, f"undeclared columns have {check}", "only declared columns are judged")
    return of_cells


def _read_shape(draft: TableDraft, frame: Place) -> None:
    strict = frame.get("strict")
    if strict not in (None, True, False, "filter"):
        frame.wrong("strict", "true, false or filter")
    if strict and any(column.flag("regex") for _, column in _columns(frame)):
        draft.not_enforced("strict", frame.clause("strict"), "the columns that a regex names would count as extra")
    elif strict:
        draft.document["extra_columns"] = "drop" if strict == "filter" else "block"
    if frame.flag("ordered"):
        draft.not_enforced("ordered", frame.clause("ordered"), "only the names are checked, not their order")


def _read_unique(draft: TableDraft, holder: Place) -> None:
    given = [holder.get("unique")] if isinstance(holder.get("unique"), str) else holder.values("unique")
    for names in filter(None, given if any(isinstance(item, list) for item in given) else [given]):
        if reason := _add_unique(draft, names if isinstance(names, list) else [names]):
            draft.not_enforced("unique", f"unique: {on_one_line(names)}", reason)


def _add_unique(draft: TableDraft, names: list[Any]) -> str | None:
    """Gives the reason if it cannot be enforced."""
    parts = [draft.properties[name] for name in names if isinstance(name, str) and name in draft.properties]
    if len(parts) < len(names):
        return "it names a column that the schema does not declare"
    if len(parts) == 1:
        make_unique(draft, parts[0])
        return None
    is_key = "primary_key" not in draft.document and all(part.column.get("required") for part in parts)
    if is_key and not draft.contract_refusal({"primary_key": names}, parts):
        draft.document["primary_key"] = names
        return None
    entry = {"type": "expect_compound_columns_to_be_unique", "column_list": names}
    entry |= {"ignore_row_if": "never", "mostly": Number(1)}
    if reason := draft.contract_refusal({"expectations": {"unique": entry}}, parts):
        return reason
    draft.add("expectations", "_".join([*names, "unique"]), entry)
    draft.notes.append(f"({', '.join(names)}) is not the key, so a repeat is a fault of the batch and not of a row.")
    return None


def _note_differences(draft: TableDraft, frame: Place, index: list[Property]) -> None:
    props = draft.properties.values()
    if index:
        draft.notes.append(f"The index is read as columns: {', '.join(prop.name for prop in index)}.")
    if frame.flag("coerce") or any(prop.element.flag("coerce") for prop in props):
        draft.notes.append('Despite coerce, 1.5 is no integer, and in JSON or Parquet the text "12" is no number.')
    has_unique = "primary_key" in draft.document or any("unique" in prop.column for prop in props)
    if has_unique and frame.text("report_duplicates") != "exclude_first":
        draft.notes.append("Of rows that repeat a value, the first is kept, as with report_duplicates: exclude_first.")
