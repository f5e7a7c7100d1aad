"""The seam for executors, and their registry. An executor runs the rules over a batch's rows, into a sink."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Protocol

from airflow_contracts.connectors.batch import Batch
from airflow_contracts.contract.rules.state import Outcome, RuleState
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.sink import Sink
from airflow_contracts.engine.verdict.ledger import Ledger

_EXECUTORS = {
    "local": "local:LocalExecutor",
    "spark": "spark.executor:SparkExecutor",
    "database": "database.executor:DatabaseExecutor",
}
"""A snapshot names its executor. Each is made from the context, and then refuses by name the rules it cannot run."""


class Executor(Protocol):
    def run(self, batch: Batch, sink: Sink, given: Mapping[str, RuleState]) -> tuple[Ledger, dict[str, Outcome]]:
        """Gives the account of the rows, and the outcomes of the rules about the whole batch.

        :param given: By rule id, states to use in place of those that the rules would start.
        """


def executor_for(context: BatchContext) -> Executor:
    make: Callable[[BatchContext], Executor] = resolve_name(f"{__package__}.{_EXECUTORS[context.snapshot.executor]}")
    return make(context)
