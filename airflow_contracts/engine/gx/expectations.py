"""Our own expectations, for the rules that no built-in one judges exactly. Importing this registers them with GX.

Each is a metric that Arrow or Polars computes, and an expectation that GX builds its result from. They run in the gate,
a chunk at a time, and in stock GX on a pandas DataFrame.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import reduce
from operator import and_, or_
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from great_expectations.core.metric_domain_types import MetricDomainTypes
from great_expectations.core.metric_function_types import MetricPartialFunctionTypes
from great_expectations.execution_engine.pandas_execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation import ColumnMapExpectation
from great_expectations.expectations.metrics.map_metric_provider import (
    ColumnMapMetricProvider,
    column_condition_partial,
)
from great_expectations.expectations.metrics.metric_provider import metric_partial

from airflow_contracts.base.clock import judging_time
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.references import referenced_values
from airflow_contracts.contract.rules import questions
from airflow_contracts.contract.rules.references import Referenced
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.column import PLAIN, Column
from airflow_contracts.contract.types.nested import read_field
from airflow_contracts.contract.types.series import all_but
from airflow_contracts.contract.types.text import from_text
from airflow_contracts.engine.gx.polars_array import PolarsArray, as_flags
from airflow_contracts.engine.one_rule import rows_breaking
from airflow_contracts.engine.seen_keys import FIRST, REPEATED, SeenKeys

NAMES = (
    questions.EXACTLY_BETWEEN,
    questions.EXACTLY_IN_SET,
    questions.EXISTS_IN,
    questions.MATCHES_RE2,
    questions.KEYS_DO_NOT_REPEAT,
    questions.MEETS_CONDITION,
    questions.KEEPS_RULE,
)
_MEMORY: ContextVar[Any] = ContextVar("memory", default=None)


@contextmanager
def remembering(memory: object) -> Iterator[None]:
    """GX gives a metric only its arguments, so what it keeps from chunk to chunk is passed beside them."""
    token = _MEMORY.set(memory)
    try:
        yield
    finally:
        _MEMORY.reset(token)


def _column(column_type: dict[str, Any]) -> Column:
    return Column(**{"name": "value", **column_type})


def _typed(series: pd.Series, column: Column) -> pl.Series:
    """A frame that is not the gate's own may have other types, such as floats for integers with nulls."""
    if isinstance(series.array, PolarsArray):
        return series.array.series
    array = pa.array(series, from_pandas=True)
    values = pl.Series("", array)
    if values.dtype == column.dtype:
        return values
    whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return read_field(column, ArrowCells.of(whole), len(series)).typed.values


def _literals(texts: Sequence[str], column: Column) -> pl.Series:
    return from_text(pl.Series(texts, dtype=pl.String), replace(column, time_format=None), PLAIN)


def _met(condition: pl.Series, frame: pd.Series | pd.DataFrame) -> pd.Series:
    """A null condition passes."""
    return pd.Series(as_flags(condition.fill_null(True)), index=frame.index, copy=False)


class _ColumnMetric(ColumnMapMetricProvider):
    filter_column_isnull = False  # spares GX a copy of the column


class _RowsMetric(_ColumnMetric):
    """About ``column`` and any ``other_columns``. GX's own multicolumn kind refuses a single column."""

    holds: ClassVar[Callable[..., pl.Series]]

    @metric_partial(PandasExecutionEngine, MetricPartialFunctionTypes.MAP_CONDITION_SERIES, MetricDomainTypes.COLUMN)
    def _pandas(
        cls,
        execution_engine: PandasExecutionEngine,
        metric_domain_kwargs: dict[str, Any],
        metric_value_kwargs: dict[str, Any],
        **_: Any,
    ) -> tuple[Any, ...]:
        frame, domain, accessor = execution_engine.get_compute_domain(metric_domain_kwargs, MetricDomainTypes.COLUMN)
        columns = frame[[accessor["column"], *metric_value_kwargs["other_columns"]]]
        return ~_met(cls.holds(columns, **metric_value_kwargs), frame), domain, accessor


class _RowsExpectation(ColumnMapExpectation):
    other_columns: list[str] = []  # noqa: RUF012 - pydantic copies it

    def _validate(self, metrics: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        """Rows with a null in ``column`` count too. GX would leave them out."""
        own: dict[str, Any] = {"column_values.nonnull.unexpected_count": 0}
        values = metrics.get(key := f"{self.map_metric}.unexpected_values", [])
        if any(isinstance(value, dict | list | np.ndarray) for value in values):
            own[key] = list(map(str, values))  # GX cannot count objects beside nulls
        return super()._validate(metrics | own, *args, **kwargs)


class MatchRe2(_ColumnMetric):
    condition_metric_name = "column_values.match_re2"
    condition_value_keys = ("regex_list", "match_on")

    @column_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column: pd.Series, regex_list: list[str], match_on: str, **_: Any) -> pd.Series:
        text = _typed(column, Column("", "string")).to_arrow()
        matches = [pl.Series("", pc.match_substring_regex(text, pattern)) for pattern in regex_list]
        found = reduce(and_ if match_on == "all" else or_, matches)
        return _met(~found if match_on == "none" else found, column)


class ExpectColumnValuesToMatchRe2(ColumnMapExpectation):
    """Expect each text to match any, all or none of some RE2 patterns."""

    map_metric = MatchRe2.condition_metric_name
    success_keys = ("mostly", *MatchRe2.condition_value_keys)
    regex_list: list[str]
    match_on: Literal["any", "all", "none"] = "any"


class ExactlyBetween(_ColumnMetric):
    condition_metric_name = "column_values.exactly_between"
    condition_value_keys = ("min_value", "max_value", "strict_min", "strict_max", "column_type")

    @column_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column: pd.Series, column_type: dict[str, Any], **bounds: Any) -> pd.Series:
        declared = _column(column_type)
        values = _typed(column, declared)
        sides = []
        if bounds["min_value"] is not None:
            lowest = _literals([bounds["min_value"]], declared)
            sides.append(values > lowest if bounds["strict_min"] else values >= lowest)
        if bounds["max_value"] is not None:
            highest = _literals([bounds["max_value"]], declared)
            sides.append(values < highest if bounds["strict_max"] else values <= highest)
        return _met(reduce(and_, sides), column)


class ExpectColumnValuesToBeExactlyBetween(ColumnMapExpectation):
    """Expect decimals, times or large integers to be within bounds. Those are texts, so that no float rounds them."""

    map_metric = ExactlyBetween.condition_metric_name
    success_keys = ("mostly", *ExactlyBetween.condition_value_keys)
    min_value: str | None = None
    max_value: str | None = None
    strict_min: bool = False
    strict_max: bool = False
    column_type: dict[str, Any]


class ExactlyInSet(_ColumnMetric):
    condition_metric_name = "column_values.exactly_in_set"
    condition_value_keys = ("value_set", "column_type")

    @column_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column: pd.Series, value_set: list[str], column_type: dict[str, Any], **_: Any) -> pd.Series:
        declared = _column(column_type)
        return _met(_typed(column, declared).is_in(_literals(value_set, declared).implode()), column)


class ExpectColumnValuesToBeExactlyInSet(ColumnMapExpectation):
    """Expect each value to be one of a set, whose texts are read as the column's type."""

    map_metric = ExactlyInSet.condition_metric_name
    success_keys = ("mostly", *ExactlyInSet.condition_value_keys)
    value_set: list[str]
    column_type: dict[str, Any]


class ExistIn(_ColumnMetric):
    condition_metric_name = "column_values.exist_in"
    condition_value_keys = ("referenced", "column_type")

    @column_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column: pd.Series, referenced: dict[str, Any], column_type: dict[str, Any], **_: Any) -> pd.Series:
        declared = _column(column_type)
        values = _typed(column, declared)
        known = _MEMORY.get()
        if known is None:
            about = f"{column.name} refers to {referenced['table'] or referenced['file']}, but"
            known = referenced_values(Referenced(**referenced), declared, about, Runtime())
        if not len(known):
            return _met(values.is_null(), column)
        # Searching spares building a hash table of all the known values for every chunk.
        nearest = known.gather(known.search_sorted(values).clip(upper_bound=len(known) - 1))
        return _met(nearest == values, column)


class ExpectColumnValuesToExistIn(ColumnMapExpectation):
    """Expect each value to exist in a column of another file or table."""

    map_metric = ExistIn.condition_metric_name
    success_keys = ("mostly", *ExistIn.condition_value_keys)
    referenced: dict[str, Any]
    column_type: dict[str, Any]


class NotRepeat(_RowsMetric):
    condition_metric_name = "column_values.not_repeat"
    condition_value_keys = ("other_columns", "column_types", "null_passes")

    @staticmethod
    def holds(frame: pd.DataFrame, column_types: list[dict[str, Any]], null_passes: bool, **_: Any) -> pl.Series:
        parts = [_typed(frame[name], _column(own)) for name, own in zip(frame.columns, column_types, strict=True)]
        with closing(SeenKeys()) as fresh:
            occurrences = (_MEMORY.get() or fresh).occurrences(parts)
        return occurrences != REPEATED if null_passes else occurrences == FIRST


class ExpectKeysToNotRepeat(_RowsExpectation):
    """Expect no row to have an earlier row's key. The first occurrence passes."""

    map_metric = NotRepeat.condition_metric_name
    success_keys = ("mostly", *NotRepeat.condition_value_keys)
    column_types: list[dict[str, Any]]
    null_passes: bool = True


class MeetCondition(_RowsMetric):
    condition_metric_name = "column_values.meet_condition"
    condition_value_keys = ("other_columns", "condition", "column_types", "timezone", "as_of")

    @staticmethod
    def holds(
        frame: pd.DataFrame,
        condition: str,
        column_types: list[dict[str, Any]],
        timezone: str,
        as_of: str | None,
        **_: Any,
    ) -> pl.Series:
        from airflow_contracts.contract.rules import sql  # the parser is slow to import

        columns = zip(frame.columns, map(_column, column_types), strict=True)
        typed = {own: _typed(frame[name], own) for name, own in columns}
        return sql.holds(condition, typed, timezone, judging_time(as_of, timezone))


class ExpectRowsToMeetCondition(_RowsExpectation):
    """Expect a SQL condition to be true or null for each row."""

    map_metric = MeetCondition.condition_metric_name
    success_keys = ("mostly", *MeetCondition.condition_value_keys)
    condition: str
    column_types: list[dict[str, Any]]
    timezone: str = "UTC"
    as_of: str | None = None
    """What now() gives, by default the time of the run."""


class KeepContractRule(_RowsMetric):
    condition_metric_name = "column_values.keep_contract_rule"
    condition_value_keys = ("other_columns", "rule", "contract", "contract_file")

    @staticmethod
    def holds(frame: pd.DataFrame, rule: str, contract: str, contract_file: str, **_: Any) -> pl.Series:
        positions = rows_breaking(rule, contract, contract_file, frame.reset_index(drop=True))
        return all_but(positions, len(frame))


class ExpectRowsToKeepContractRule(_RowsExpectation):
    """Expect each row to keep a rule whose own expectation needs its values unnested or rescaled first.

    Only an exported suite has this. The gate has already unnested its chunks.
    """

    map_metric = KeepContractRule.condition_metric_name
    success_keys = ("mostly", *KeepContractRule.condition_value_keys)
    rule: str
    contract: str
    contract_file: str


def register_expectations() -> None:
    """Make stock GX know the expectations that ``export --to gx --exact`` uses. Importing this module has done that."""
