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

from airflow_contracts.errors import GateError, UsageError
from airflow_contracts.rules.base import Question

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


class _QuietValidator(Validator):
    def _determine_progress_bars(self) -> bool:
        return False


def ask_about_rows(question: Question, rule_id: str) -> RowsAnswer:
    result = _validate(question, _ROWS, rule_id).result
    named = result.get("unexpected_index_list") or []
    if len(named) != result.get("unexpected_count", -1):
        raise GateError(f"Great Expectations did not name every row that breaks {rule_id}. Is its version supported?")
    positions = pl.Series(np.array(named, dtype=np.uint32))
    return RowsAnswer(positions, result["element_count"] - (result.get("missing_count") or 0))


def ask_about_batch(question: Question, rule_id: str) -> BatchAnswer:
    answer = _validate(question, {"result_format": "BASIC"}, rule_id)
    observed = answer.result.get("observed_value")
    return BatchAnswer(bool(answer.success), observed.item() if isinstance(observed, np.generic) else observed)


def _validate(question: Question, result_format: dict[str, Any], rule_id: str) -> Any:
    frame: Any = pd.DataFrame({name: _for_pandas(values) for name, values in question.columns.items()}, copy=False)
    expectation = question.expectation
    try:
        configuration = ExpectationConfiguration(type=expectation.type, kwargs=dict(expectation.kwargs))
        configuration.to_domain_obj()
    except Exception as error:  # noqa: BLE001 - GX has no common base for these
        raise UsageError(f"Great Expectations refuses the arguments of {rule_id}: {error}") from None
    try:
        validator = _QuietValidator(PandasExecutionEngine(), batches=[Batch(data=frame)])
        runtime = {"result_format": result_format, "catch_exceptions": False}
        (answer,) = validator.graph_validate([configuration], runtime)
    except Exception as error:  # noqa: BLE001 - GX's own message and traceback may quote cells
        raise GateError(f"Great Expectations could not run {rule_id} ({type(error).__name__}).") from None
    return answer


def _for_pandas(values: pl.Series) -> Any:
    """NumPy's numbers and Arrow's strings are what GX is fast on."""
    return values.to_pandas() if values.dtype == pl.String else values.to_numpy()
