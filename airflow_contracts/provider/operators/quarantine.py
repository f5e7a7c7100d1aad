"""The branch that a batch takes when rows were set aside."""

from typing import Any

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from airflow_contracts.base.wording import printable
from airflow_contracts.provider.links import ResultLink
from airflow_contracts.provider.operators import shape


class QuarantineOperator(BaseOperator):
    """Shows what the gate before it set aside.

    It is skipped for a batch that passed, succeeds for a partial one, and fails without a retry for a failed one.
    Its XCom lists the reports of the batches that had something set aside.
    """

    ui_color = "#fbe3c8"
    is_contract_quarantine = True
    operator_extra_links = (ResultLink(),)

    def execute(self, context: Context) -> list[dict[str, Any]]:
        gates = shape.gates_before(self)
        if not gates:
            raise AirflowFailException(f"{self.task_id} follows no gate. Write: gate >> [load, {self.task_id}].")
        found = [(gate, report) for gate in gates for report in self._reports(gate, context)]
        if not found and not all(map(shape.is_mapped, gates)):
            raise AirflowFailException("The gate left no report, so its batch was not checked. See the gate's log.")
        self._leave_note(found, context)
        not_passed = [(gate, r) for gate, r in found if r["mode"] == "enforce" and r["verdict"] != "passed"]
        if not not_passed and not shape.publishers_wait_for(self):
            raise AirflowSkipException("Nothing was set aside.")
        failures = []
        for gate, report in not_passed:
            subject = f"{report['contract']} ({report['batch']})"
            self.log.warning("%s", printable(f"{subject}, owned by {report['owner']}: {report['summary']}"))
            held = report["held_source"] or report.get("held_table")
            for name, place in (("Quarantined rows", report["quarantine"]), ("Held source", held)):
                if place:
                    self.log.warning("%s: %s", name, place)
            if report["verdict"] == "failed":
                told = _who_was_told(gate, report, context)
                failures.append(f"{subject} failed its contract, and nothing was published. {report['summary']} {told}")
        if failures:
            raise AirflowFailException(printable(" ".join(failures)))
        return [report for _, report in not_passed]

    def _leave_note(self, found: list[tuple[Any, dict[str, Any]]], context: Context) -> None:
        from airflow_contracts.provider.notes import leave_note
        from airflow_contracts.store.runs import Finding

        leave_note(context, [Finding.of(report, _who_was_told(gate, report, context)) for gate, report in found])

    def _reports(self, gate: Any, context: Context) -> list[dict[str, Any]]:
        ti = context["ti"]
        group = self.get_closest_mapped_task_group()
        if group and group == gate.get_closest_mapped_task_group():
            pulled = ti.xcom_pull(gate.task_id, map_indexes=ti.map_index)
        else:
            pulled = ti.xcom_pull(gate.task_id)
        return [report for report in ([pulled] if isinstance(pulled, dict) else pulled or []) if report]


def _who_was_told(gate: Any, report: dict[str, Any], context: Context) -> str:
    if report["verdict"] != "failed":
        return ""
    return context["ti"].xcom_pull(gate.task_id, key="told", map_indexes=report["origin"]["map_index"]) or ""
