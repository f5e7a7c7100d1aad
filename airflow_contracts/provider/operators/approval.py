"""Asks a person whether to release a held batch, and shows them what they decide on."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import Context, Param
from airflow.sdk.definitions.param import ParamsDict
from airflow.sdk.exceptions import AirflowFailException

from airflow_contracts.base.wording import counted, printable
from airflow_contracts.provider.links import batch_link

if TYPE_CHECKING:
    from airflow_contracts.base.report import Report

_RULES_SHOWN = 20


class ReleaseApprovalOperator(ApprovalOperator):
    """Stands before a ``ReleaseOperator``. It fails without asking if the batch cannot be released.

    :param contract: A contract's name, or the path of its file. (templated)
    :param batch: The batch's id. (templated)
    """

    template_fields: Sequence[str] = ("contract", "batch", *ApprovalOperator.template_fields)

    def __init__(self, *, contract: str | Path, batch: str, **kwargs: Any) -> None:
        kwargs.setdefault("subject", "Publish the good rows of this batch, although it failed its contract?")
        reason = Param("", type="string", description="Why, for the record")
        # Airflow has added the DAG's own, which would become fields that look as if they changed the batch.
        own = ParamsDict.filter_params_by_source(kwargs.get("params") or ParamsDict(), "task")
        kwargs["params"] = {"reason": reason} | {name: own.get_param(name) for name in own}
        super().__init__(**kwargs)
        self.contract = contract
        self.batch = batch

    def execute(self, context: Context) -> Any:
        from airflow_contracts.engine.verdict.masked_rows import masked_report
        from airflow_contracts.gate.replay import release
        from airflow_contracts.provider import settings, task
        from airflow_contracts.store.batches import open_batch
        from airflow_contracts.store.personal import personal_paths

        with task.no_retry_on_usage_error():
            contract = task.contract_of(self.contract, context)
            store = task.store_of(context)
            stored = open_batch(store, contract.name, str(self.batch))
            release(
                contract,
                store=store.root,
                batch=stored.check.batch,
                by="an approver",
                reason="to see whether it can be released",
                dry_run=True,
                runtime=settings.airflow_runtime(),
            )
        report = masked_report(stored.current, stored.contract(), personal_paths(store, contract.name, [contract]))
        self.body = "\n\n".join(filter(None, [self.body, _described(report)]))
        context["ti"].xcom_push("attempt", report.attempt)
        return super().execute(context)

    def execute_complete(self, context: Context, event: dict[str, Any]) -> Any:
        from airflow_contracts.provider import task
        from airflow_contracts.store.batches import open_batch

        if self.APPROVE in event.get("chosen_options", ()):
            with task.no_retry_on_usage_error():
                name = task.contract_of(self.contract, context).name
                stored = open_batch(task.store_of(context), name, str(self.batch))
            ti = context["ti"]
            if stored.current.attempt != ti.xcom_pull(self.task_id, key="attempt", map_indexes=ti.map_index):
                raise AirflowFailException("The batch has changed since this was asked. Clear this task to ask again.")
        return super().execute_complete(context, event)


def _described(report: "Report") -> str:
    """In Markdown."""
    lines = [f"**{_escaped(report.contract)}**, batch {_escaped(report.batch)}", ""]
    if rows := report.rows:
        total = counted(rows.total, "row")
        lines += [f"Of {total}, **{rows.held:,} would be published** and {rows.quarantined:,} stay in quarantine.", ""]
    lines += [f"- **{_escaped(rule.id)}**: {_escaped(rule.message)}" for rule in report.failures[:_RULES_SHOWN]]
    if unlisted := report.failures[_RULES_SHOWN:]:
        lines.append(f"- and {counted(len(unlisted), 'more broken rule')}")
    return "\n".join([*lines, "", f"[See the batch]({batch_link(report.contract, report.batch)})"])


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~]", r"\\\g<0>", printable(text))
