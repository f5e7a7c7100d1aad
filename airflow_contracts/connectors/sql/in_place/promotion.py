"""Accepted rows go to a table of the same database by INSERT ... SELECT, where SQL can show that every value fits."""

from collections.abc import Mapping
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.connectors.sql.capacity import Capacity
from airflow_contracts.connectors.sql.databases import judging_for
from airflow_contracts.connectors.sql.databases.judging import Judging
from airflow_contracts.connectors.sql.expressions import any_of, bound, joined, named, sql
from airflow_contracts.connectors.sql.in_place.zones import in_zone
from airflow_contracts.connectors.sql.local_times import holds_local_time
from airflow_contracts.connectors.sql.target import Target
from airflow_contracts.contract.rules.in_database import NotInSqlError
from airflow_contracts.contract.types.column import Column

_LONGEST_TEXT = 2**30


def promote(
    target: Target,
    into: sa.TableClause,
    accepted: sa.TableClause,
    columns: Mapping[str, Column],
    marks: list[pl.Series],
) -> int:
    """Gives the number of rows. Raises NotInSqlError, with nothing written, if the worker must look at the values."""
    connection = target.writing.connection
    fit = _Fit(judging_for(connection))
    values = [
        fit.value(column, target.capacity(name), target.writing.column_type(column)) for name, column in columns.items()
    ]
    values = list(map(target.writing.assignable, values, map(target.capacity, columns)))
    doubtful = sql("count(CASE WHEN {0} THEN 1 END)", any_of(fit.doubts))
    count, doubts = connection.execute(sa.select(sql("count(*)"), doubtful).select_from(accepted)).one()
    if doubts:
        raise NotInSqlError
    rows = sa.select(*values, *(sa.literal(mark.item()) for mark in marks)).select_from(accepted)
    connection.execute(target.writing.insert(into).from_select(list(into.c), rows))
    return int(count)


class _Fit:
    def __init__(self, judging: Judging) -> None:
        self._judging = judging
        self.doubts: list[Any] = []
        """True for a row that has a value which might not fit."""

    def value(self, column: Column, capacity: Capacity, own_type: Any) -> Any:
        value = named(column.name)
        if capacity.fills_nulls:
            self.doubts.append(sql("{0} IS NULL", value))
        is_own_type = capacity.declared.upper() == own_type.compile(self._judging.connection.dialect)
        match column.type, capacity.kind:
            case _, "text" if isinstance(own_type, sa.String):
                return self._text(value, capacity)
            case "string", "parsed text":
                return self._assigned(value, capacity)
            case "timestamp", "timestamp" if column.unit == "us":
                return self._time(value, column, capacity)
            case "integer" | "decimal", "integer" | "decimal" if not isinstance(own_type, sa.String):
                self._exact_number(value, column, capacity)
            case "number", "float" if capacity.bits == 64 and capacity.precision is None and not capacity.is_unsigned:
                pass
            case "boolean", "integer" if not self._judging.has_booleans:
                pass
            case ("boolean", "boolean") | ("date", "date"):
                pass
            case _ if is_own_type or (capacity.kind == "json" and isinstance(own_type, sa.JSON)):
                pass
            case _:
                raise NotInSqlError
        return value

    def _text(self, value: Any, capacity: Capacity) -> Any:
        text = self._judging.function("exact_text", value)
        if capacity.choices is not None:
            self.doubts.append(sql("{0} NOT IN {1}", text, joined(", ", list(map(bound, capacity.choices)))))
            return self._assigned(value, capacity)
        longest = min(capacity.characters or _LONGEST_TEXT, (capacity.octets or 4 * _LONGEST_TEXT) // 4)
        if longest < _LONGEST_TEXT - 1:
            self.doubts.append(sql(f"{{0}} > {longest}", self._judging.function("length", text)))
        if capacity.is_padded:
            self.doubts.append(self._judging.function("like", text, bound("% ")))
        if capacity.character_set:
            self.doubts.append(sql("NOT {0}", self._judging.function("is_ascii", text)))
        return value

    def _assigned(self, text: Any, capacity: Capacity) -> Any:
        return self._judging.function("assigned", text, sa.literal_column(capacity.declared))

    def _exact_number(self, value: Any, column: Column, capacity: Capacity) -> None:
        scale = capacity.scale or 0
        if capacity.is_unsigned:
            self.doubts.append(sql("{0} < 0", value))
        if capacity.kind == "decimal" and capacity.precision is None:
            return
        if column.scale > scale:
            self.doubts.append(sql(f"{{0}} <> round({{0}}, {scale})", value))
        limit = 2 ** (capacity.bits - 1) if capacity.kind == "integer" else 10 ** ((capacity.precision or 0) - scale)
        if limit < (2**63 if column.type == "integer" else 10 ** (column.precision - column.scale)):
            self.doubts.append(sql("NOT {0}", self._judging.function("is_below", value, sql(str(limit)))))

    def _time(self, value: Any, column: Column, capacity: Capacity) -> Any:
        """The session is in UTC, so a column with no zone is given the clock there."""
        if (capacity.scale or 0) > 6:
            raise NotInSqlError  # it holds fewer years
        if (capacity.scale or 0) < 6:
            self.doubts.append(self._judging.function("has_fraction", value))
        if capacity.seconds:
            self.doubts.append(
                sql("{0} NOT BETWEEN TIMESTAMP '1970-01-02 00:00:00' AND TIMESTAMP '2038-01-01 00:00:00'", value)
            )
        if not holds_local_time(column, capacity):
            return value
        local = in_zone(self._judging, value, column.timezone)
        self.doubts.append(sql("{0} IS NOT NULL AND {1} IS NULL", value, local))
        return local
