"""What stands for a row's key and values in the store. It is stored, so no change to a row's text is free."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from airflow_contracts.contract.rules.state import ChunkRows
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.contract.types.nested import Field
from airflow_contracts.contract.types.series import VALUE, all_but, computed, null_unless

KEY = ("high", "low")
"""The 128 bits for a key. Without a primary key, the whole row is the key."""
ROW = (*KEY, "values")
DIGESTS = pl.Schema(dict.fromkeys(ROW, pl.UInt64))

_HASHED_AT_ONCE = 100_000


@dataclass(frozen=True)
class Digester:
    key: tuple[Column, ...]
    columns: tuple[Column, ...]
    drops_undeclared: bool
    secret: str

    @property
    def key_form(self) -> str:
        """Keys compare only if they were made in the same form."""
        return self._form([sorted(folded(column.name) for column in self.key)])

    @property
    def row_form(self) -> str:
        """Under another, the same record might be published with other values."""
        paths = sorted((folded(path.name), path.type) for column in self.columns for path in column.walk())
        return self._form([paths, self.drops_undeclared])

    def digests(self, rows: ChunkRows) -> pl.DataFrame:
        """With two flags: ``has_key``, and ``is_whole``, for a row that also has a typed value in every cell."""
        texts = {folded(column.name): _text(rows.fields[column.name], rows) for column in self.columns}
        texts |= {folded(name): _scalar_text(values) for name, values in rows.undeclared().items()}
        of_rows = self._hashed(_joined(texts, rows.size))
        key_texts = {folded(column.name): _text(rows.fields[column.name], rows) for column in self.key}
        of_keys = self._hashed(_joined(key_texts, rows.size)) if self.key else of_rows
        is_whole = all_but(_unread_rows(rows), rows.size)
        has_key = pl.all_horizontal(*(text.is_not_null() for text in key_texts.values())) if self.key else is_whole
        found = pl.DataFrame({"high": of_keys[:, 0], "low": of_keys[:, 1], "values": of_rows[:, 2]}, DIGESTS)
        return found.with_columns(has_key=has_key, is_whole=has_key & is_whole)

    def _hashed(self, texts: pl.Series) -> np.ndarray:
        """Polars' own hash is faster, but changes between its versions, and takes no secret."""
        digests = bytearray()
        for start in range(0, len(texts), _HASHED_AT_ONCE):
            secret_texts = (self.secret + texts.slice(start, _HASHED_AT_ONCE)).cast(pl.Binary).to_list()
            digests += b"".join([hashlib.blake2s(text).digest() for text in secret_texts])
        return np.frombuffer(digests, "<u8").reshape(-1, 4)

    def _form(self, terms: list[object]) -> str:
        return hashlib.blake2s(json.dumps([self.secret, *terms]).encode()).hexdigest()[:8]


def _unread_rows(rows: ChunkRows) -> pl.Series:
    unread = (
        field.unread if field.level.rows is None else field.level.rows.gather(field.unread)
        for field in rows.fields.values()
    )
    return pl.concat([rows.malformed.positions, *unread])


def _text(field: Field, rows: ChunkRows) -> pl.Series:
    """Equal for equal typed values, however they were written."""
    values = field.typed.values
    if field.column.type == "array":
        return _items_text(values, _text(field.parts[0], rows))
    if field.column.type == "object":
        members = {folded(part.column.key): _text(part, rows) for part in field.parts}
        if rows.undeclared_members:
            everywhere = pl.int_range(len(values), eager=True)
            members |= {folded(name): cells.shown(everywhere) for name, cells in field.others.items()}
        return null_unless(_joined(members, len(values)), values.is_not_null())
    return _scalar_text(values)


def _scalar_text(values: pl.Series) -> pl.Series:
    """The same for a number of any type or scale, and for a time in any unit, since a contract may change those."""
    kind = values.dtype
    if isinstance(kind, pl.Datetime):
        ticks = values.to_physical().cast(pl.String)
        return "t" + (ticks if kind.time_unit == "ns" else (ticks + "000").replace("0000", "0"))
    if kind == pl.Date:
        return "d" + values.to_physical().cast(pl.String)
    text = values.cast(pl.String)
    if kind.is_float() or (isinstance(kind, pl.Decimal) and kind.scale):
        text = text.str.strip_chars_end("0").str.strip_suffix(".").replace("-0", "0")
    if kind.is_float():
        # Whether the others are printed with an exponent may change, so they go by their bits.
        is_plain = (values == 0) | values.abs().is_between(1e-4, 1e15)
        if not is_plain.all():
            bits = pl.Series("", values.cast(pl.Float64).to_numpy().view(np.int64))
            text = text.zip_with(is_plain.fill_null(True), "f" + bits.cast(pl.String))
    return text


def _items_text(lengths: pl.Series, items: pl.Series) -> pl.Series:
    offsets = pl.concat([pl.Series([0]), lengths.fill_null(0).cum_sum()]).to_arrow()
    each = _with_length(items).fill_null("-").to_arrow()
    # Not by Polars, whose version 1.39 crashes here.
    joined = pc.binary_join(pa.LargeListArray.from_arrays(offsets, each), pa.scalar("", each.type))
    return null_unless(pl.Series("", joined), lengths.is_not_null())


def _joined(texts: Mapping[str, pl.Series], size: int) -> pl.Series:
    """Nulls are left out, so that a column which is absent, or added later, changes nothing."""
    parts: Sequence[pl.Expr] = [pl.lit(f"{len(name)}:{name}" + _with_length(texts[name])) for name in sorted(texts)]
    empty = pl.repeat("", size, eager=True)
    return computed(empty, pl.concat_str(VALUE, *parts, ignore_nulls=True))


def _with_length(text: pl.Series) -> pl.Series:
    """So that no value can pass for the end of one and the start of another."""
    return computed(text, pl.concat_str(pl.lit("="), VALUE.str.len_bytes(), pl.lit(":"), VALUE))
