"""Puts questions to Great Expectations.

``Batch.validate`` fingerprints the whole frame and plans its metrics again on every call. This takes the same steps
with one plan for all chunks: GX lists the metrics that the expectation needs, computes them, and the expectation judges
them. Those classes are not marked public: only this module knows them, and a test holds its answers to the public ones.
"""

from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from great_expectations.core.batch import Batch
from great_expectations.execution_engine.pandas_execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.validator.metrics_calculator import MetricsCalculator

from airflow_contracts.base.errors import GateError, UsageError
from airflow_contracts.contract.rules.exact import fit_in_floats
from airflow_contracts.contract.rules.questions import (
    EXACTLY_IN_SET,
    IN_SET,
    NOT_NULL,
    BatchAnswer,
    Expectation,
    RowsAnswer,
    Values,
)
from airflow_contracts.engine.gx import expectations
from airflow_contracts.engine.gx.polars_array import PolarsArray

# Only COMPLETE names every failing row.
_ROWS = {
    "result_format": "COMPLETE",
    "partial_unexpected_count": 0,
    "exclude_unexpected_values": True,
    "return_unexpected_index_query": False,
}
_NULLABLE = {pa.int64(): pd.Int64Dtype()}
_NOTHING: Any = pd.DataFrame()
"""Takes the place of a chunk once it is judged, so that each examiner does not hold on to one."""


class Examiner:
    """Runs one expectation, on one frame after another."""

    def __init__(self, expectation: Expectation, rule_id: str) -> None:
        self.type = expectation.type
        self._rule_id = rule_id
        self._engine = PandasExecutionEngine(caching=False)
        self._calculator = MetricsCalculator(self._engine, show_progress_bars=False)
        self._plan: _Plan | None = None
        arguments = dict(expectation.kwargs)
        if self.type in (IN_SET, EXACTLY_IN_SET) and isinstance(arguments.get("value_set"), list):
            arguments["value_set"] = _copied_whole(arguments["value_set"])
        try:
            self._expectation = ExpectationConfiguration(expectation.type, arguments).to_domain_obj()
        except Exception as error:  # noqa: BLE001 - GX has no common base for these
            raise UsageError(f"Great Expectations refuses the arguments of {rule_id}: {error}") from None

    def rows(self, columns: Values, memory: object = None) -> RowsAnswer:
        with expectations.remembering(memory):
            result = self._validate(self._frame(columns), _ROWS)["result"]
        named = result.get("unexpected_index_list") or []
        if len(named) != result.get("unexpected_count", -1):
            raise GateError(f"Great Expectations did not name every row that breaks {self._rule_id}. Is it supported?")
        positions = pl.Series(np.array(named, dtype=np.uint32))
        return RowsAnswer(positions, result["element_count"] - (result.get("missing_count") or 0))

    def batch(self, columns: Values, total: int) -> BatchAnswer:
        # A frame with no columns has a number of rows, and takes no memory.
        frame = self._frame(columns) if columns else pd.DataFrame(index=pd.RangeIndex(total))
        answer = self._validate(frame, {"result_format": "BASIC"})
        observed = (answer.get("result") or {}).get("observed_value")
        return BatchAnswer(bool(answer["success"]), observed.item() if isinstance(observed, np.generic) else observed)

    def _frame(self, columns: Values) -> pd.DataFrame:
        """Expectations that compute nothing in pandas get the values uncopied. Others get pandas' usual types."""
        if self.type in (NOT_NULL, *expectations.NAMES):
            arrays = {name: PolarsArray(values) for name, values in columns.items()}
            return pd.DataFrame(arrays, copy=False)
        return pd.DataFrame({name: _for_pandas(values) for name, values in columns.items()}, copy=False)

    def _validate(self, frame: Any, result_format: dict[str, Any]) -> Any:
        try:
            self._engine.batch_manager.load_batch_list([Batch(data=frame)])
            plan = self._plan = self._plan or self._planned(result_format)
            computed: dict[Any, Any] = {}
            for step in plan.steps:
                computed |= self._engine.resolve_metrics(step, computed, plan.runtime)
            metrics = {name: computed[metric.id] for name, metric in plan.metrics.items()}
            answer = self._expectation._validate(
                metrics=metrics, runtime_configuration=plan.runtime, execution_engine=self._engine
            )
            self._engine.batch_manager.load_batch_list([Batch(data=_NOTHING)])
        except Exception as error:  # noqa: BLE001 - GX's own message and traceback may quote cells
            fallback = GateError(f"Great Expectations could not run {self._rule_id} ({type(error).__name__}).")
            raise _own_cause(error) or fallback from None
        return answer

    def _planned(self, result_format: dict[str, Any]) -> "_Plan":
        runtime: dict[str, Any] = {"result_format": result_format, "catch_exceptions": False}
        needed = self._expectation.get_validation_dependencies(self._engine, runtime)
        metrics = dict(needed.metric_configurations)
        if not is_a_teams_own(type(self._expectation)):
            # GX would copy out the unexpected values, and then leave them out of its result.
            metrics = {name: metric for name, metric in metrics.items() if not name.endswith(".unexpected_values")}
        graph = self._calculator.build_metric_dependency_graph(list(metrics.values()), runtime)
        return _Plan(metrics, _in_steps(graph), runtime | {"result_format": needed.result_format})


class _Plan(NamedTuple):
    metrics: dict[str, Any]
    steps: list[list[Any]]
    runtime: dict[str, Any]


def _in_steps(graph: Any) -> list[list[Any]]:
    """Each step has the metrics that need only those of earlier steps."""
    metrics: dict[Any, Any] = {}
    order: TopologicalSorter[Any] = TopologicalSorter()
    for edge in graph.edges:
        metrics.setdefault(edge.left.id, edge.left)
        order.add(edge.left.id, *([edge.right.id] if edge.right else []))
    order.prepare()
    steps = []
    while ready := order.get_ready():
        steps.append([metrics[metric_id] for metric_id in ready])
        order.done(*ready)
    return steps


def is_a_teams_own(kind: type) -> bool:
    return kind.__module__.partition(".")[0] != "great_expectations" and kind.__module__ != expectations.__name__


def _copied_whole(items: list[Any]) -> list[Any]:
    """Whenever GX looks up an argument, pydantic copies every list, by giving its class a slow generator of its items.

    This list's class knows them already.
    """

    class Items(list[Any]):
        def __init__(self, _same_items: object = None) -> None:
            super().__init__(items)

    return Items()


def _for_pandas(values: pl.Series) -> Any:
    """As pandas would have read them, unless its floats would round integers that stand beside a null."""
    if values.dtype.is_float():
        return values.to_numpy()
    would_round = values.dtype.is_integer() and values.has_nulls() and not fit_in_floats(values)
    return values.to_arrow().to_pandas(types_mapper=_NULLABLE.get if would_round else None)


def _own_cause(error: BaseException | None) -> GateError | None:
    """Such as a full disk under one of our expectations. GX wraps it in errors of its own."""
    if error is None or isinstance(error, GateError):
        return error
    return _own_cause(error.__cause__ or error.__context__)
