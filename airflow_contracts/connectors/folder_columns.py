"""Gives records the declared columns that their file's folders hold."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from airflow_contracts.connectors.records import Records, UnreadableError
from airflow_contracts.contract.types.column import NUMERIC, PLAIN, Column, folded
from airflow_contracts.contract.types.json import DECODER, JsonCells, Parsed, from_python, json_cells, written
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
    repeated = json_cells([value]).repeated(records.size).where(all_but(records.malformed, records.size))
    new_name = column.name if key == folded(column.name) else key
    member = f"{json.dumps(new_name, ensure_ascii=False)}:{written(value)}}}"
    name = next((name for name in records.cells if folded(name) in column.source_keys), new_name)
    own = records.cells.get(name)
    if own is not None and not isinstance(own, JsonCells):
        return records

    def received(positions: pl.Series) -> pl.Series:
        texts = records.received(positions)
        lacks = texts.str.starts_with("{")
        if own is not None:
            lacks &= own.text.gather(positions).is_null()
            lacks = lacks.scatter([at for at in lacks.arg_true() if _has_member(texts[at], column)], False)
        opened = texts.str.strip_suffix("}").str.strip_chars_end()
        joined = (opened + ("," + member)).zip_with(opened != "{", opened + member)
        return joined.zip_with(lacks, texts)

    if own is None:
        cells = repeated
    elif text is None or records.numbers is None:
        cells = own.or_else(repeated)
    else:
        cells = own.where(~_is_unedited(own.text, text)).or_else(repeated)
    return replace(records, cells={**records.cells, name: cells}, received=received)


def _has_member(record: str, column: Column) -> bool:
    return any(folded(key) in column.source_keys for key, _ in DECODER.decode(record))
