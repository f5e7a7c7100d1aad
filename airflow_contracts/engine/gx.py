"""Puts questions to Great Expectations.

``Batch.validate`` fingerprints the whole frame on every call, so this uses the ``Validator`` beneath it. That class is
not marked public: only this module knows it, and a test holds its answers to those of ``Batch.validate``.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from great_expectations.core.batch import Batch
from great_expectations.execution_engine.pandas_execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.validator.validator import Validator

from airflow_contracts.base.errors import GateError, UsageError
from airflow_contracts.contract.rules.base import Expectation, Question, Values

# Only COMPLETE names every failing row.
_ROWS = {
    "result_format": "COMPLETE",
    "partial_unexpected_count": 0,
    "exclude_unexpected_values": True,
    "return_unexpected_index_query": False,
}


@dataclass(frozen=True)
class RowsAnswer:
    unexpected: pl.Series
    """The positions of the rows that GX names."""
    judged: int
    """How many rows the expectation applied to."""


@dataclass(frozen=True)
class BatchAnswer:
    success: bool
    observed: object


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
        self.expectation = expectation
        self._rule_id = rule_id
        self._validator = _OneExpectationValidator(PandasExecutionEngine(caching=False))
        try:
            self._configuration = ExpectationConfiguration(type=expectation.type, kwargs=dict(expectation.kwargs))
            self._configuration.to_domain_obj()
        except Exception as error:  # noqa: BLE001 - GX has no common base for these
            raise UsageError(f"Great Expectations refuses the arguments of {rule_id}: {error}") from None

    def rows(self, columns: Values) -> RowsAnswer:
        result = self.validate(columns, _ROWS).result
        named = result.get("unexpected_index_list") or []
        if len(named) != result.get("unexpected_count", -1):
            raise GateError(f"Great Expectations did not name every row that breaks {self._rule_id}. Is it supported?")
        positions = pl.Series(np.array(named, dtype=np.uint32))
        return RowsAnswer(positions, result["element_count"] - (result.get("missing_count") or 0))

    def validate(self, columns: Values, result_format: dict[str, Any]) -> Any:
        try:
            self._load(pd.DataFrame({name: _for_pandas(values) for name, values in columns.items()}, copy=False))
            runtime = {"result_format": result_format, "catch_exceptions": False}
            (answer,) = self._validator.graph_validate([self._configuration], runtime)
            self._load(_NOTHING)
        except Exception as error:  # noqa: BLE001 - GX's own message and traceback may quote cells
            raise GateError(f"Great Expectations could not run {self._rule_id} ({type(error).__name__}).") from None
        return answer

    def _load(self, frame: Any) -> None:
        self._validator.load_batch_list([Batch(data=frame)])


_NOTHING = pd.DataFrame()
"""Takes the place of a chunk once it is judged, so that each examiner does not hold on to one."""


def ask_about_batch(question: Question, rule_id: str) -> BatchAnswer:
    answer = Examiner(question.expectation, rule_id).validate(question.columns, {"result_format": "BASIC"})
    observed = answer.result.get("observed_value")
    return BatchAnswer(bool(answer.success), observed.item() if isinstance(observed, np.generic) else observed)


def _for_pandas(values: pl.Series) -> Any:
    """NumPy's floats and Arrow's strings are what GX is fast on."""
    return values.to_pandas() if values.dtype == pl.String else values.cast(pl.Float64).to_numpy()
