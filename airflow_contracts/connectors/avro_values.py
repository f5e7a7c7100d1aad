"""Avro values of one schema as records, whether a file or a message holds them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import polars as pl
import pyarrow as pa

from airflow_contracts.connectors.avro_binary import Input
from airflow_contracts.connectors.avro_schema import AvroType, avro_type
from airflow_contracts.connectors.records import Header, Records, UnreadableError, typed_records
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.arrow_types import depth_of, stored_type
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.json import MAX_DEPTH, JsonCells, json_cells, parse_json

_TOO_DEEP = f"it is nested deeper than the limit of {MAX_DEPTH} levels"


class AvroValues:
    def __init__(self, schema: Any) -> None:
        """``schema`` is the writer's, as parsed JSON."""
        try:
            whole = avro_type(schema)
        except RecursionError:
            raise UnreadableError(_TOO_DEEP) from None
        except (LookupError, TypeError, ValueError, AttributeError):
            raise UnreadableError("its Avro schema is not valid. Write it again") from None
        if not whole.fields:
            raise UnreadableError("its Avro values are not records with fields, so it has no columns")
        self._fields = whole.fields
        self._read = whole.read
        types = {name: one.arrow for name, one in self._fields if one.arrow is not None}
        if max(map(depth_of, types.values()), default=0) >= MAX_DEPTH:
            raise UnreadableError(_TOO_DEEP)
        self.names = tuple(name.strip() for name, _ in self._fields)
        self.header = Header(self.names, types={name.strip(): stored_type(kind) for name, kind in types.items()})

    def read(self, data: Input) -> tuple[Any, ...]:
        """The next value, for ``records``. Raises one of ``DAMAGE``, or UnreadableError beyond a limit."""
        try:
            value: tuple[Any, ...] = self._read(data)
        except RecursionError:
            raise UnreadableError(_TOO_DEEP) from None
        return value

    def records(self, values: Sequence[tuple[Any, ...]], only: Collection[str] = ()) -> Records:
        cells = {
            name.strip(): _cells(one, [value[at] for value in values])
            for at, (name, one) in enumerate(self._fields)
            if not only or folded(name) in only
        }
        return typed_records(len(values), cells)

    def as_json(self, values: Sequence[tuple[Any, ...]]) -> pl.Series:
        """A map is an object and a decimal a number, where Arrow would give a list of pairs and a text."""
        cells = {
            name.strip(): _cells(_for_json(one), [row[at] for row in values])
            for at, (name, one) in enumerate(self._fields)
        }
        return typed_records(len(values), cells).received(pl.int_range(len(values), eager=True))


def _for_json(kind: AvroType) -> AvroType:
    return replace(kind, arrow=None) if kind.arrow is not None and _has_map_or_decimal(kind.arrow) else kind


def _has_map_or_decimal(kind: pa.DataType) -> bool:
    parts = (kind.field(at).type for at in range(kind.num_fields))
    return pa.types.is_map(kind) or pa.types.is_decimal(kind) or any(map(_has_map_or_decimal, parts))


def _cells(kind: AvroType, values: list[Any]) -> ArrowCells | JsonCells:
    if kind.arrow is not None:
        return ArrowCells(kind.array(values))
    try:
        cells = json_cells(list(map(kind.as_json, values)))
        # A recursive record may be deeper than a replay could read.
        containers = cells.text.filter(cells.kinds != "text")
        for text in containers.filter(containers.str.count_matches(r"[\[{]") >= MAX_DEPTH):
            parse_json(f"[{text}]")
    except (RecursionError, ValueError):
        raise UnreadableError(_TOO_DEEP) from None
    return cells
