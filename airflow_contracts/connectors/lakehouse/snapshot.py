"""One version of a table as a snapshot. Its files never change, so later commits do not disturb a check."""

import math
from dataclasses import replace
from datetime import datetime

import pyarrow as pa

from airflow_contracts.base.specs import File, Table
from airflow_contracts.connectors.lakehouse.fields import TableField
from airflow_contracts.connectors.lakehouse.rows import TableRows
from airflow_contracts.connectors.lakehouse.version import DataFile, TableVersion
from airflow_contracts.connectors.lakehouse.where import conditions_of
from airflow_contracts.connectors.snapshot import CopyFolder, Request, Snapshot
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.rules.newest import Newest
from airflow_contracts.contract.types.column import Column, folded

_DAY_SECONDS = 86_400
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class TableSnapshot(Snapshot):
    """It does not use ``Request.pin``: reading consumes nothing, and a task is cleared to read the mended table."""

    def __init__(self, version: TableVersion, address: str, spec: File | Table, request: Request) -> None:
        timezone = request.contract.timezone if request.contract else "UTC"
        conditions = conditions_of(spec.where, spec.parameters, version.fields, timezone)
        files = [file for file in version.files(conditions) if all(map(file.may_match, conditions))]
        self._rows = TableRows(address, version, files, conditions)
        self.position = version.number
        self.notices = version.notices
        super().__init__([self._rows])

    def keep(self, folder: CopyFolder) -> None:
        with folder.create(self._rows.name) as copy:
            self._rows.write_to(copy)

    def newest(self, contract: Contract, promise: Freshness, as_of: datetime) -> Newest | None:
        """Statistics only say which files to read, since they count deleted rows and may be cut short."""
        if promise.column is None:
            return super().newest(contract, promise, as_of) if self._rows.files else Newest(promise, as_of)
        field = self._field_with_statistics(promise.column) if promise.column.name in contract.columns else None
        if field is None or promise.per:  # any file may have a segment's newest time
            return super().newest(contract, promise, as_of)
        newest = Newest(promise, as_of)
        for file in sorted(self._rows.files, key=lambda file: _latest_possible(file, field), reverse=True):
            if newest.time and newest.time.timestamp() > _latest_possible(file, field):
                break
            if found := Snapshot([replace(self._rows, files=[file])]).newest(contract, promise, as_of):
                newest.merge(found)
        return newest

    def _field_with_statistics(self, column: Column) -> TableField | None:
        is_of_its_type = pa.types.is_date32 if column.type == "date" else pa.types.is_timestamp
        named = (field for field in self._rows.version.fields if folded(field.name) in column.source_keys)
        return next((field for field in named if is_of_its_type(field.type)), None)


def _latest_possible(file: DataFile, field: TableField) -> float:
    """In seconds since 1970. A date counts by the end of its day, and the contract's zone moves it by under a day."""
    limits = file.range_of(field)
    if limits is None:
        return math.inf
    if pa.types.is_date32(field.type):
        return (limits[1] + 2) * _DAY_SECONDS
    return limits[1] / _PER_SECOND[field.type.unit] + (0 if field.type.tz else _DAY_SECONDS)
