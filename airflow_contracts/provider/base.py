"""What the gate and the sensor share. Imported when a DAG is parsed."""

import copy
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from airflow.sdk import BaseOperator, Context, XComArg

from airflow_contracts.base.specs import InMemory, Source, Spec, is_in_memory, parts_of
from airflow_contracts.provider.links import ResultLink

if TYPE_CHECKING:
    from airflow_contracts.provider.alerting import TaskAlerts

Notifier: TypeAlias = Callable[[Context], Any]


def as_notifiers(notifiers: Notifier | Sequence[Notifier]) -> list[Notifier]:
    return list(notifiers) if isinstance(notifiers, Sequence) else [notifiers]


def wrap_if_in_memory(source: Any) -> Any:
    """Wrap in-memory rows, so that Airflow neither logs nor shows them."""
    return InMemory(source) if is_in_memory(source) else source


class TemplatedFiles(BaseOperator):
    operator_extra_links = (ResultLink(),)

    def render_template(self, content: Any, context: Context, *args: Any, **kwargs: Any) -> Any:
        if is_in_memory(content):
            return InMemory(content)  # cell values must not be rendered as templates
        # Airflow renders an object in place, and one File is often shared by a sensor and a gate.
        copied = copy.copy(content) if isinstance(content, Spec) else content
        return wrap_if_in_memory(super().render_template(copied, context, *args, **kwargs))


class ContractTask(TemplatedFiles):
    def __init__(
        self,
        *,
        contract: str | Path,
        source: Source,
        as_of: datetime | str | None = None,
        notifiers: Notifier | Sequence[Notifier] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.contract = contract
        if is_in_memory(source) and any(XComArg.iter_xcom_references(source)):
            raise ValueError("A row of source holds another task's output. Have one task return all the rows.")
        self.source = wrap_if_in_memory(source)
        self.as_of = as_of
        self.notifiers = as_notifiers(notifiers)
        self.on_failure_callback = [*self.on_failure_callback, alert_on_fault]
        self.reached_a_verdict = False
        # Airflow finds another task's output in a source, but not inside a File.
        XComArg.apply_upstream_relationship(self, [vars(part) for part in parts_of(self.source)])

    def alerts(self, context: Context) -> "TaskAlerts":
        from airflow_contracts.provider.alerting import TaskAlerts

        return TaskAlerts(context, self.notifiers, self.executor)

    def report_fault(self, error: object, context: Context) -> None:
        if not self.reached_a_verdict:
            self.log.warning("%s", self.alerts(context).fault(self.contract, self.as_of, error))


def alert_on_fault(context: Context) -> None:
    """Airflow calls this once a task has failed for good, and also when its worker was killed."""
    task = context["task"]
    if isinstance(task, ContractTask):
        task.report_fault(context.get("exception"), context)
