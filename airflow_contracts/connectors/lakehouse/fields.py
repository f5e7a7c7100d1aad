"""A table's columns, and how to find them in a file that was written before they were added, renamed or widened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from airflow_contracts.connectors.records import UnreadableError


class Stored(NamedTuple):
    """How data files know a field."""

    id: int | None
    names: Sequence[str]
    """For a file that has no ids, or a format that uses none."""
    default: Any = None
    """Its value in a file that lacks it."""


@dataclass(frozen=True)
class TableField:
    name: str
    type: pa.DataType
    stored: Stored
    members: Sequence["TableField"]
    """A struct's fields, a list's item, or a map's key and value."""

    @classmethod
    def of(cls, field: pa.Field, stored: Callable[[pa.Field], Stored]) -> "TableField":
        members = [cls.of(member, stored) for member in _members(field.type)]
        kind = field.type
        # Made afresh, so that the format's own metadata is not published.
        if pa.types.is_struct(kind):
            kind = pa.struct([(member.name, member.type) for member in members])
        elif pa.types.is_map(kind):
            kind = pa.map_(members[0].type, members[1].type)
        elif members:
            kind = pa.list_(members[0].type)
        return cls(field.name, kind, stored(field), members)

    def index_in(self, fields: Sequence[pa.Field]) -> int | None:
        """Its place among a file's fields, or None if the file lacks it."""
        ids = [field_id(field) for field in fields]
        if self.stored.id is not None and any(found is not None for found in ids):
            return ids.index(self.stored.id) if self.stored.id in ids else None
        if not self.stored.names:
            raise UnreadableError("its columns have no ids, and the table has no name mapping for them")
        names = [name.lower() for name in self.stored.names]
        return next((index for index, field in enumerate(fields) if field.name.lower() in names), None)

    def defaults(self, rows: int) -> pa.Array:
        if self.stored.default is None:
            return pa.nulls(rows, self.type)
        return pa.repeat(pa.scalar(self.stored.default, self.type), rows)

    def conformed(self, values: pa.Array, written_as: pa.DataType) -> pa.Array:
        """A file's values, with the table's names and types. A cast that would alter a value raises."""
        if not self.members or pa.types.is_null(values.type):
            return values.cast(self.type)
        written = _members(written_as)
        if pa.types.is_struct(self.type):
            arrays = []
            for member in self.members:
                index = member.index_in(written)
                found = None if index is None else member.conformed(values.field(index), written[index].type)
                arrays.append(member.defaults(len(values)) if found is None else found)
            return pa.StructArray.from_arrays(arrays, fields=list(self.type), mask=values.is_null())
        # Arrow takes a mask only with offsets that are no slice.
        values = pa.concat_arrays([values])
        if pa.types.is_map(self.type):
            keys = self.members[0].conformed(values.keys, written[0].type)
            items = self.members[1].conformed(values.items, written[1].type)
            return pa.MapArray.from_arrays(values.offsets, keys, items, self.type, mask=values.is_null())
        values = values.cast(pa.list_(values.type.value_field))
        items = self.members[0].conformed(values.values, written[0].type)
        return pa.ListArray.from_arrays(values.offsets, items, self.type, mask=values.is_null())


def field_id(field: pa.Field) -> int | None:
    found = (field.metadata or {}).get(b"PARQUET:field_id")
    return None if found is None else int(found)


def _members(kind: pa.DataType) -> list[pa.Field]:
    if pa.types.is_map(kind):
        return [kind.key_field, kind.item_field]
    return [kind.field(index) for index in range(kind.num_fields)]
