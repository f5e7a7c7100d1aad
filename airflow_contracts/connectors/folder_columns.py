"""Gives records the declared columns that their file's folders hold."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from airflow_contracts.connectors.records import Records, UnreadableError
from airflow_contracts.contract.types.column import NUMERIC, PLAIN, Column, folded
from airflow_contracts.contract.types.json import JsonCells, Parsed, from_python, json_cells, written
from airflow_contracts.contract.types.series import all_but
from airflow_contracts.contract.types.text import from_text


def with_folder_columns(records: Records, folders: Mapping[str, str | None], columns: Iterable[Column]) -> Records:
    """A record's own value comes before its folder's."""
    for column in columns:
        if key := next((key for key in column.source_keys if key in folders), None):
            records = _with_column(records, column, key, folders[key])
    return records


def _parsed(text: str | None, column: Column) -> Parsed:
    """As JSON would hold it, so that a quarantined row can be read again."""
    if text is None:
        return None
    try:
        value = from_text(pl.Series([text]), column, PLAIN).item() if column.type in (*NUMERIC, "boolean") else None
        text.encode()
    except UnicodeError:
        raise UnreadableError(f'the name of its folder for "{column.name}" is not UTF-8. Rename it') from None
    return text if value is None else from_python(value)


def _is_unedited(stored: pl.Series, text: str) -> pl.Series:
    """A quarantined row has the value under the type of the time, such as 7 for 007."""
    forms = {written(_parsed(text, Column("", kind))).strip('"') for kind in ("integer", "number", "boolean")}
    return stored.is_in([text, *forms]).fill_null(False)


def _with_column(records: Records, column: Column, key: str, text: str | None) -> Records:
    value = _parsed(text, column)
    one = json_cells([value])
    repeated = JsonCells(one.text.new_from_index(0, records.size), one.kinds.new_from_index(0, records.size))
    repeated = repeated.where(all_but(records.malformed, records.size))
    name = next((name for name in records.cells if folded(name) in column.source_keys), None)
    if name is not None:
        own = records.cells[name]
        if isinstance(own, JsonCells) and text is not None and records.numbers is not None:
            own = own.where(~_is_unedited(own.text, text))
        return (
            replace(records, cells={**records.cells, name: own.or_else(repeated)})
            if isinstance(own, JsonCells)
            else records
        )
    name = column.name if key == folded(column.name) else key
    member = f"{json.dumps(name, ensure_ascii=False)}:{written(value)}}}"

    def received(positions: pl.Series) -> pl.Series:
        texts = records.received(positions)
        opened = texts.str.strip_suffix("}").str.strip_chars_end()
        joined = (opened + ("," + member)).zip_with(opened != "{", opened + member)
        return joined.zip_with(texts.str.starts_with("{"), texts)

    return replace(records, cells={**records.cells, name: repeated}, received=received)
