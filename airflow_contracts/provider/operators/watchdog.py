"""A DAG that notices when a contract's published data has outlived its promise."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.sdk import DAG, BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException

from airflow_contracts.base.specs import Topic
from airflow_contracts.base.wording import printable
from airflow_contracts.provider.base import Notifier, as_notifiers

if TYPE_CHECKING:
    from airflow_contracts.alerts.events import Event
    from airflow_contracts.provider.alerting import TaskAlerts
    from airflow_contracts.store.layout import Store


class ContractWatchdogOperator(BaseOperator):
    """Looks at what each contract last published. It fails only if it finds trouble and no alert gets through."""

    def __init__(
        self,
        *,
        contracts: Sequence[str] = (),
        topics: Mapping[str, Topic] | None = None,
        notifiers: Notifier | Sequence[Notifier] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.contracts = [contracts] if isinstance(contracts, str) else contracts
        self.topics = dict(topics or {})
        self.notifiers = as_notifiers(notifiers)

    def execute(self, context: Context) -> dict[str, str]:
        from airflow_contracts.provider import settings, task
        from airflow_contracts.provider.alerting import TaskAlerts
        from airflow_contracts.provider.notes import leave_note
        from airflow_contracts.store.layout import Store, require_supported_mount
        from airflow_contracts.store.runs import Finding

        with task.no_retry_on_usage_error():
            store = Store(settings.store_location(self.executor))
            require_supported_mount(store)
            files = [task.likely_path(name, context) for name in self.contracts] or task.every_contract(context)
            topics = {task.likely_path(name, context): topic for name, topic in self.topics.items()}
        alerts = TaskAlerts(context, self.notifiers, self.executor)
        states = {}
        unsent_alerts = []
        findings = []
        for event in (_look_at(file, topics.get(file), store, alerts) for file in dict.fromkeys([*files, *topics])):
            result = alerts.send(event)
            line = printable(f"{event.subject.name}: {event.kind}. {event.finding}. {result}")
            self.log.info("%s", line)
            if resent := str(alerts.drain(event, store)):
                self.log.warning("%s", printable(f"{event.subject.name}, alerts that were owed: {resent}"))
            states[event.subject.name] = str(event.kind)
            if result.unheard:
                unsent_alerts.append(line)
            if event.level:
                findings.append(
                    Finding(event.subject.name, event.subject.owner, event.kind, f"{event.finding}.", str(result))
                )
        if findings:
            leave_note(context, findings)
        if unsent_alerts:
            raise AirflowFailException(" ".join(unsent_alerts))
        return states


def _look_at(file: Path, topic: Topic | None, store: "Store", alerts: "TaskAlerts") -> "Event":
    from dataclasses import replace

    from airflow_contracts.alerts.cases import read_case
    from airflow_contracts.alerts.events import Subject
    from airflow_contracts.alerts.watchdog import watch, with_topic
    from airflow_contracts.base.errors import GateError
    from airflow_contracts.gate.freshness import look
    from airflow_contracts.interop.contract_files import load_contract
    from airflow_contracts.provider.settings import airflow_runtime, chosen_environment

    now = datetime.now(UTC)
    try:
        contract = load_contract(file, chosen_environment())
        event = alerts.event(
            Subject.of(contract), "good", now, finding="The contract has no freshness promise to watch"
        )
        incident = read_case(store, event).incident
        found = watch(contract, store, now, incident.opened_at if incident.failures else None)
    except GateError as error:
        return alerts.event(Subject.of_broken(file), "fault", now, finding=str(error).removesuffix("."))
    event = replace(event, kind=found[0], finding=found[1]) if found else event
    if topic is None:
        return event
    try:
        return with_topic(event, contract, look(contract, topic, now, airflow_runtime(), store=store))
    except GateError as error:
        return event if event.kind == "stale" else replace(event, kind="fault", finding=str(error).removesuffix("."))


def watchdog_dag(
    dag_id: str = "contracts_watchdog",
    *,
    schedule: Any = timedelta(minutes=15),
    contracts: Sequence[str] = (),
    topics: Mapping[str, Topic] | None = None,
    notifiers: Notifier | Sequence[Notifier] = (),
    **dag_arguments: Any,
) -> DAG:
    """A DAG that watches the named contracts, or by default every one in the contracts folder.

    :param topics: By contract, the topic to look at too, for whether it has gone quiet or its messages wait unread.
    """
    defaults: dict[str, Any] = {
        "doc_md": __doc__,
        "start_date": datetime(2025, 1, 1, tzinfo=UTC),
        "catchup": False,
        "max_active_runs": 1,
        "is_paused_upon_creation": False,
    }
    with DAG(dag_id, schedule=schedule, **defaults | dag_arguments) as dag:
        ContractWatchdogOperator(task_id="watch", contracts=contracts, topics=topics, notifiers=notifiers)
    return dag
