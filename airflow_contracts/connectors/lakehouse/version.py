"""One version of a table, in the same terms for every table format."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeAlias

import pyarrow as pa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.locations import Location
from airflow_contracts.connectors.lakehouse.fields import TableField
from airflow_contracts.connectors.lakehouse.where import Condition, Range, as_integer, is_counted

_SAME_STORAGE = {"s3n": "s3", "abfss": "abfs", "wasb": "abfs", "wasbs": "abfs"}

Positions: TypeAlias = "pa.Array | pa.ChunkedArray"


@dataclass(frozen=True)
class DataFile:
    location: Location
    size: int
    partition: Mapping[str, pa.Scalar]
    """The columns that have one value in the whole file, which may not store them."""
    statistics: Callable[[TableField], Range | None]
    deleted: Callable[[], Positions] | None = None
    """Reads the positions of the rows that have been deleted since the file was written."""

    def range_of(self, field: TableField) -> Range | None:
        """Only for integers, dates and times. Writers cut long texts short, and round other numbers."""
        if not is_counted(field.type):
            return None
        if field.name not in self.partition:
            return self.statistics(field)
        value = self.partition[field.name]
        return (as_integer(value), as_integer(value)) if value.is_valid else None

    def may_match(self, condition: Condition) -> bool:
        if condition.field.name in self.partition:
            return bool(condition.matches(pa.repeat(self.partition[condition.field.name], 1))[0].as_py())
        limits = self.range_of(condition.field)
        return limits is None or condition.overlaps(limits)


class TableVersion(Protocol):
    number: str | None
    """Delta's version or Iceberg's snapshot id. An Iceberg table that was never written to has none."""
    fields: Sequence[TableField]
    notices: tuple[str, ...]
    """What the report must say of how the version was found."""

    def files(self, conditions: Sequence[Condition]) -> list[DataFile]:
        """Oldest first, and always in the same order. It may leave out files in which no row meets the conditions."""

    def changed_at(self) -> datetime | None:
        """When rows were last written or deleted, if the history still tells. Compaction does not count."""


def beside(table: Location, uri: str) -> Location:
    """A file that a table names by its whole address. Only the table's own connection may open it."""
    scheme = "file"
    path = re.sub(r"^file:/+", "/", uri)
    if "://" in path:
        scheme, _, rest = path.partition("://")
        scheme = _SAME_STORAGE.get(scheme, scheme)
        path = f"{scheme}://{rest}"
    protocols = table.fs.protocol
    if scheme not in ([protocols] if isinstance(protocols, str) else protocols):
        raise UsageError(
            f"The table {table} has a file on other storage than its own, at {scheme}://. "
            "Check the table where it was written."
        )
    return Location(table.fs, table.fs._strip_protocol(path))
