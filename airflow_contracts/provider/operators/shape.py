"""Reads the DAG around a gate, to choose how a failed batch is stopped."""

from typing import Any

from airflow.sdk import TriggerRule

GATE_MARK = "is_contract_gate"
QUARANTINE_MARK = "is_contract_quarantine"
LOADER_MARK = "is_contract_loader"

# Airflow keeps a cleared task skipped only if it is the gate's direct child. These would run further down.
_RUN_AFTER_A_SKIP = (
    TriggerRule.NONE_FAILED,
    TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS,
    TriggerRule.ONE_SUCCESS,
    TriggerRule.ALL_SKIPPED,
)
_RUN_AFTER_A_FAILURE = (TriggerRule.ALL_DONE, TriggerRule.ONE_DONE, TriggerRule.ONE_FAILED, TriggerRule.ALWAYS)
_STOPPED_BY_A_SKIP = (TriggerRule.ALL_SUCCESS, TriggerRule.NONE_SKIPPED)


def has_mark(task: Any, mark: str) -> bool:
    return getattr(getattr(task, "operator_class", task), mark, False) is True


def is_mapped(task: Any) -> bool:
    return bool(task.is_mapped or task.get_closest_mapped_task_group())


def gates_before(follower: Any) -> list[Any]:
    """The gates that a task follows directly, or else at any distance."""
    gates = [task for task in follower.upstream_list if has_mark(task, GATE_MARK)]
    if not gates:
        gates = [task for task in follower.get_flat_relatives(upstream=True) if has_mark(task, GATE_MARK)]
    return sorted(gates, key=lambda gate: gate.task_id)


def quarantines_after(gate: Any) -> list[Any]:
    return [task for task in gate.downstream_list if has_mark(task, QUARANTINE_MARK)]


def publishing_side(gate: Any) -> list[Any]:
    """Every task that the gate leads to other than through its quarantine tasks. Teardowns must still run."""
    quarantine_ids = {task.task_id for task in quarantines_after(gate)}
    children = [task for task in gate.downstream_list if task.task_id not in quarantine_ids]
    found = {t.task_id: t for child in children for t in (child, *child.get_flat_relatives(upstream=False))}
    return [task for task_id, task in sorted(found.items()) if task_id not in quarantine_ids and not task.is_teardown]


def why_skipping_is_unsafe(gate: Any) -> str | None:
    """None if skipping is safe: no publisher can run, and a quarantine task will fail the run."""
    quarantines = quarantines_after(gate)
    publishers = publishing_side(gate)
    if not quarantines:
        return "no QuarantineOperator follows it"
    if any(map(is_mapped, (gate, *quarantines, *publishers))):
        return "mapped tasks cannot be skipped reliably"
    if not any(_can_fail_the_run(task, gate) for task in quarantines):
        return "its quarantine task has other tasks before or after it"
    for task in publishers:
        if task.trigger_rule in _RUN_AFTER_A_SKIP and task.task_id not in gate.downstream_task_ids:
            return f"the trigger rule of {task.task_id} would let it run if it were skipped and then cleared"
    return None


def _can_fail_the_run(quarantine: Any, gate: Any) -> bool:
    is_leaf = not quarantine.downstream_task_ids and not quarantine.is_teardown
    runs_after_success = quarantine.trigger_rule not in (TriggerRule.ONE_FAILED, TriggerRule.ALL_FAILED, "all_skipped")
    return bool(is_leaf and runs_after_success and quarantine.upstream_task_ids == {gate.task_id})


def publishers_wait_for(quarantine: Any) -> bool:
    """Whether skipping this quarantine task would also skip a task that publishes a good batch."""
    after = quarantine.get_flat_relatives(upstream=False)
    # If a gate has no other branch, the tasks after its quarantine task must be the publishers.
    publishers = {task.task_id for gate in gates_before(quarantine) for task in publishing_side(gate) or after}
    return any(task.task_id in publishers and task.trigger_rule in _STOPPED_BY_A_SKIP for task in after)


def tasks_that_hide_a_failure(gate: Any) -> list[str]:
    """The last tasks after the gate, if they all run after a failure. Airflow takes the run's state from them."""
    working = [task for task in (gate, *gate.get_flat_relatives(upstream=False)) if not task.is_teardown]
    last = [task for task in working if all(child.is_teardown for child in task.downstream_list)]
    hidden = all(task is not gate and task.trigger_rule in _RUN_AFTER_A_FAILURE for task in last)
    return sorted(task.task_id for task in last) if hidden else []
