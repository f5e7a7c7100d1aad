"""Takes a profile's sample into a work table, and sums it up there. Only figures and counts of values come back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from airflow_contracts.connectors.sql.expressions import named, sql
from airflow_contracts.connectors.sql.in_place.workspace import NUMBER, Workspace
from airflow_contracts.contract.rules.in_database import NotInSqlError
from airflow_contracts.contract.types.column import Column
from airflow_contracts.engine.anomalies.age import Old
from airflow_contracts.engine.anomalies.sample import COUNTED_SEGMENTS, MULTIPLIER, RANKS, Sample
from airflow_contracts.engine.anomalies.summary import (
    FEWEST_VALUES,
    MAX_CHARACTERS,
    MAX_DISTINCT,
    Summary,
    is_counted,
    is_sized,
)
from airflow_contracts.engine.database.plan import Plan

_COLUMNS_AT_ONCE = 100
_BEFORE = "_contract_before"
_FIGURES = ("nulls", "distinct", "zeros", "negatives", "mean_logarithm", "mean_squared_logarithm")


class Sampler:
    def __init__(self, workspace: Workspace, plan: Plan) -> None:
        self._workspace = workspace
        self._judging = workspace.judging
        self._cells = plan.cells
        self._literals = plan.rows.literals
        self._is_good = sql("NOT {0}", plan.breaks_any(plan.blocking))

    def fill(self, sample: Sample, table: sa.TableClause, total: int) -> None:
        sample.total = total
        columns = list(self._cells.contract.columns.values())
        rank = self._judging.function("bit_and", sql(f"{{0}} * {MULTIPLIER}", named(NUMBER)), sql(str(RANKS - 1)))
        values = (self._cells.value(column.name).label(self._cells.label(column.name)) for column in columns)
        is_chosen = sql(f"{{0}} < {sample.rank_limit} AND {{1}}", rank, self._is_good)
        chosen = self._workspace.create(sa.select(*values).select_from(table).where(is_chosen))
        ((size,),) = self._rows(sa.select(sql("count(*)")).select_from(chosen))
        summaries: dict[str, Summary] = {}
        if size:
            for start in range(0, len(columns), _COLUMNS_AT_ONCE):
                summaries |= self._summaries(columns[start : start + _COLUMNS_AT_ONCE], chosen)
        if (old := sample.old) and old.column.name in summaries:
            summaries[old.column.name] = replace(summaries[old.column.name], old=self._count_old(old, chosen))
        sample.take_summaries(int(size), summaries)
        if sample.per:
            self._count_segments(sample, sample.per, table)

    def _summaries(self, columns: Sequence[Column], table: sa.TableClause) -> dict[str, Summary]:
        figures = [list(self._figures(column)) for column in columns]
        (row,) = self._rows(sa.select(*(figure for own in figures for figure in own)).select_from(table))
        found = (float(figure or 0) for figure in row)
        summaries = {}
        for column in columns:
            nulls, distinct, zeros, negatives, mean, mean_square = (next(found) for _ in _FIGURES)
            summaries[column.name] = Summary(
                int(nulls), int(distinct), {}, int(zeros), int(negatives), mean, mean_square
            )
        counted = list(filter(is_counted, columns))
        counts: list[dict[str, int]] = [{} for _ in counted]
        selects = [self._counts(at, column, summaries[column.name], table) for at, column in enumerate(counted)]
        if selects:
            for at, text, rows in self._rows(sa.union_all(*selects)):
                counts[int(at)][_as_locally(text, counted[int(at)])] = int(rows)
        for column, own in zip(counted, counts, strict=True):
            summaries[column.name] = replace(summaries[column.name], counts=own)
        return summaries

    def _figures(self, column: Column) -> Iterator[Any]:
        """In the order of _FIGURES."""
        value = named(self._cells.label(column.name))
        yield sql("count(CASE WHEN {0} IS NULL THEN 1 END)", value)
        yield sql("count(DISTINCT {0})", self._text(value)) if is_counted(column) else sql("0")
        if not is_sized(column):
            yield from (sql("0") for _ in _FIGURES[2:])
            return
        number = sql("{0} * 1e0", value)  # so that abs cannot overflow, with no cast that a warehouse may lack
        logarithm = sql("ln(abs(nullif({0}, 0)))", number)
        yield sql("count(CASE WHEN {0} = 0 THEN 1 END)", number)
        yield sql("count(CASE WHEN {0} < 0 THEN 1 END)", number)
        yield sql("avg({0})", logarithm)
        yield sql("avg({0} * {0})", logarithm)

    def _counts(self, at: int, column: Column, summary: Summary, table: sa.TableClause) -> Any:
        fewest = 1 if summary.distinct <= MAX_DISTINCT else FEWEST_VALUES
        texts = self._texts(named(self._cells.label(column.name)), table, sql("TRUE"))
        counts = sa.select(sql(str(at)), texts.c.value, sql("count(*)")).group_by(texts.c.value)
        return counts.having(sql(f"count(*) >= {fewest}"))

    def _count_old(self, old: Old, table: sa.TableClause) -> int:
        is_old = sql("{0} < {1}", named(self._cells.label(old.column.name)), self._time_before(old))
        ((count,),) = self._rows(sa.select(sql("count(*)")).select_from(table).where(is_old))
        return int(count)

    def _time_before(self, old: Old) -> Any:
        try:
            return self._literals(old.before, old.column)[0]
        except NotInSqlError:
            # The worker typed the column, so this time is sent as its values were.
            table = self._workspace.upload({_BEFORE: old.column}, [[old.before]])
            return sa.select(named(_BEFORE)).select_from(table).scalar_subquery()

    def _count_segments(self, sample: Sample, per: Column, table: sa.TableClause) -> None:
        if per.name not in self._cells.contract.columns:
            sample.per = None  # the database does not look inside objects
            return
        texts = self._texts(self._cells.value(per.name), table, self._is_good)
        counts = sa.select(texts.c.value, sql("count(*)")).group_by(texts.c.value).order_by(sql("count(*)").desc())
        for text, rows in self._rows(counts.limit(COUNTED_SEGMENTS)):
            sample.segments[_as_locally(text, per)] += int(rows)

    def _texts(self, value: Any, table: sa.TableClause, where: Any) -> Any:
        filled = sql("{0} IS NOT NULL AND {1}", value, where)
        return sa.select(self._text(value).label("value")).select_from(table).where(filled).subquery()

    def _text(self, value: Any) -> Any:
        return self._judging.function("exact_text", self._judging.function("as_text", value))

    def _rows(self, select: Any) -> Sequence[Any]:
        with self._workspace.transaction("profile the batch") as connection:
            return connection.execute(select).all()


def _as_locally(text: str, column: Column) -> str:
    if column.type == "boolean":
        return "true" if text.lower() in ("true", "1") else "false"
    return text[:MAX_CHARACTERS]
