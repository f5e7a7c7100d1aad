"""Puts questions to Great Expectations.

``Batch.validate`` fingerprints the whole frame on every call, so this uses the ``Validator`` beneath it. That class is
not marked public: only this module knows it, and a test holds its answers to those of ``Batch.validate``.
"""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from great_expectations.core.batch import Batch
from great_expectations.execution_engine.pandas_execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.validator.validator import Validator

from airflow_contracts.base.errors import GateError, UsageError
from airflow_contracts.contract.rules.questions import NOT_NULL, BatchAnswer, Expectation, RowsAnswer, Values
from airflow_contracts.engine.gx import expectations

# Only COMPLETE names every failing row.
_ROWS = {
    "result_format": "COMPLETE",
    "partial_unexpected_count": 0,
    "exclude_unexpected_values": True,
    "return_unexpected_index_query": False,
}
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
_NOTHING: Any = pd.DataFrame()
"""Takes the place of a chunk once it is judged, so that each examiner does not hold on to one."""


class _OneExpectationValidator(Validator):
    """Works out which metrics its expectation needs only once. That is half the cost of a call, and reads no data."""

    _plan: Any = None

    def _generate_metric_dependency_subgraphs_for_each_expectation_configuration(
        self, *args: Any, **kwargs: Any
    ) -> Any:
        plan = super()._generate_metric_dependency_subgraphs_for_each_expectation_configuration
        self._plan = self._plan or plan(*args, **kwargs)
        return tuple(map(list, self._plan))

    def _determine_progress_bars(self) -> bool:
        return False


class Examiner:
    """Runs one expectation, on one frame after another."""

    def __init__(self, expectation: Expectation, rule_id: str) -> None:
        self._takes_arrow = expectation.type in (NOT_NULL, *expectations.NAMES)
        self._rule_id = rule_id
        self._validator = _OneExpectationValidator(PandasExecutionEngine(caching=False))
        try:
            self._configuration = ExpectationConfiguration(type=expectation.type, kwargs=dict(expectation.kwargs))
            self._configuration.to_domain_obj()
        except Exception as error:  # noqa: BLE001 - GX has no common base for these
            raise UsageError(f"Great Expectations refuses the arguments of {rule_id}: {error}") from None

    def rows(self, columns: Values, memory: object = None) -> RowsAnswer:
        with expectations.remembering(memory):
            result = self._validate(self._frame(columns), _ROWS).result
        named = result.get("unexpected_index_list") or []
        if len(named) != result.get("unexpected_count", -1):
            raise GateError(f"Great Expectations did not name every row that breaks {self._rule_id}. Is it supported?")
        positions = pl.Series(np.array(named, dtype=np.uint32))
        return RowsAnswer(positions, result["element_count"] - (result.get("missing_count") or 0))

    def batch(self, columns: Values, total: int) -> BatchAnswer:
        # A frame with no columns has a number of rows, and takes no memory.
        frame = self._frame(columns) if columns else pd.DataFrame(index=pd.RangeIndex(total))
        answer = self._validate(frame, {"result_format": "BASIC"})
        observed = answer.result.get("observed_value")
        return BatchAnswer(bool(answer.success), observed.item() if isinstance(observed, np.generic) else observed)

    def _frame(self, columns: Values) -> pd.DataFrame:
        """Where Arrow computes, the values stay in Arrow. Other expectations get the types that pandas users know."""
        if self._takes_arrow:
            arrays = {name: pd.arrays.ArrowExtensionArray(values.to_arrow()) for name, values in columns.items()}
            return pd.DataFrame(arrays, copy=False)
        series = {name: values.to_arrow().to_pandas(types_mapper=_NULLABLE.get) for name, values in columns.items()}
        return pd.DataFrame(series, copy=False)

    def _validate(self, frame: Any, result_format: dict[str, Any]) -> Any:
        try:
            self._validator.load_batch_list([Batch(data=frame)])
            runtime = {"result_format": result_format, "catch_exceptions": False}
            (answer,) = self._validator.graph_validate([self._configuration], runtime)
            self._validator.load_batch_list([Batch(data=_NOTHING)])
        except Exception as error:  # noqa: BLE001 - GX's own message and traceback may quote cells
            fallback = GateError(f"Great Expectations could not run {self._rule_id} ({type(error).__name__}).")
            raise _own_cause(error) or fallback from None
        return answer


def _own_cause(error: BaseException | None) -> GateError | None:
    """Such as a full disk under one of our expectations. GX wraps it in errors of its own."""
    if error is None or isinstance(error, GateError):
        return error
    return _own_cause(error.__cause__ or error.__context__)
