"""What a team might have written for its own Great Expectations suites."""

from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations import ExpectColumnPairValuesAToBeGreaterThanB
from great_expectations.expectations.expectation import ColumnAggregateExpectation, ColumnMapExpectation
from great_expectations.expectations.metrics import ColumnMapMetricProvider, column_condition_partial


class MultipleOf(ColumnMapMetricProvider):
    condition_metric_name = "column_values.multiple_of"
    condition_value_keys = ("factor",)

    @column_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column, factor, **_):  # noqa: N805
        return column % factor == 0


class ExpectColumnValuesToBeMultiplesOf(ColumnMapExpectation):
    map_metric = "column_values.multiple_of"
    success_keys = ("mostly", "factor")
    factor: int


class ExpectFirstToBeAboveSecond(ExpectColumnPairValuesAToBeGreaterThanB):
    pass


class ExpectColumnSpreadToBeBelow(ColumnAggregateExpectation):
    metric_dependencies = ("column.min", "column.max")
    limit: int

    def _validate(self, metrics, runtime_configuration=None, execution_engine=None):
        spread = metrics["column.max"] - metrics["column.min"]
        return {"success": spread < self.limit, "result": {"observed_value": spread}}
