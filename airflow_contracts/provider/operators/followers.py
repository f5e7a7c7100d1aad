"""Reads from the DAG who takes a gate's rows: our loaders, with their tables, and tasks of the team's own."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context, XComArg

from airflow_contracts.provider.operators.shape import GATE_MARK, LOADER_MARK, gates_before, has_mark, publishing_side

if TYPE_CHECKING:
    from airflow_contracts.base.report import Origin
    from airflow_contracts.store.deliveries import Destination
    from airflow_contracts.store.handover import Taker

_OF_ONE_TASK = {"ti", "task", "task_instance", "task_instance_key_str", "inlets", "outlets", "inlet_events"}
"""A template that reads one of these may give the loader something else than it gives the gate."""


def loaders_of(gate: Any) -> list[Any]:
    loaders = (task for task in gate.get_flat_relatives(upstream=False) if has_mark(task, LOADER_MARK))
    return sorted((task for task in loaders if gate.task_id in _gates_of(task)), key=lambda task: task.task_id)


def sure_loaders_of(gate: Any) -> list[Any]:
    """Those that no branch after the gate can skip, and for which no task chooses among gates."""
    branches = [task for task in gate.get_flat_relatives(upstream=False) if _is_branch(task)]
    skippable = {task_id for branch in branches for task_id in branch.get_flat_relative_ids(upstream=False)}
    loaders = (loader for loader in loaders_of(gate) if loader.task_id not in skippable)
    return [one for one in loaders if len(_gates_of(one)) == 1 or gate.task_id in dict(_inputs(_report_of(one)))]


def route_name(loader: Any) -> str:
    return f"{loader.dag_id}/{loader.task_id}"


def taker_of(gate: Any, origin: "Origin", context: Context) -> "Taker":
    from airflow_contracts.store.handover import Taker

    loaders = loaders_of(gate)
    routes = {route_name(loader): _destination(loader, gate, context) for loader in sure_loaders_of(gate)}
    others = [task for task in publishing_side(gate) if not has_mark(task, LOADER_MARK)]
    if loaders:
        passing_on = {task.task_id for loader in loaders for task in _feeding(_report_of(loader), gate.dag)}
        with_rows = {(gate.task_id, "accepted"), (gate.task_id, "return_value")}
        others = [t for t in others if t.task_id not in passing_on and with_rows.intersection(_inputs(_arguments(t)))]
    return Taker(origin, routes, has_loader=bool(loaders), has_own_task=bool(others))


def _gates_of(loader: Any) -> set[str]:
    """Those whose output reaches its ``report``. Where a template pulls it, the one gate that it follows."""
    named = {task.task_id for task in _feeding(_report_of(loader), loader.dag) if has_mark(task, GATE_MARK)}
    before = gates_before(loader)
    return named or ({before[0].task_id} if len(before) == 1 else set())


def _feeding(value: Any, dag: Any) -> list[Any]:
    """The tasks whose XComs a value is made from, as far back as a gate."""
    found: dict[str, Any] = {}
    waiting = [value]
    while waiting:
        for task_id in dict(_inputs(waiting.pop())).keys() - found.keys():
            found[task_id] = task = dag.get_task(task_id)
            if not has_mark(task, GATE_MARK):
                waiting.append(_arguments(task))
    return list(found.values())


def _report_of(loader: Any) -> Any:
    if not loader.is_mapped:
        return loader.report
    expanded = loader.expand_input.value
    return loader.partial_kwargs.get("report", expanded.get("report") if isinstance(expanded, dict) else expanded)


def _arguments(task: Any) -> Any:
    if not task.is_mapped:
        return task
    return [task.partial_kwargs, getattr(task, "op_kwargs_expand_input", task.expand_input).value]


def _inputs(value: Any) -> Iterator[tuple[str, str]]:
    """The task and the key of each XCom in a value."""
    return ((operator.task_id, key) for operator, key in XComArg.iter_xcom_references(value))


def _is_branch(task: Any) -> bool:
    return has_mark(task, "inherits_from_skipmixin") and not has_mark(task, GATE_MARK)


def _destination(loader: Any, gate: Any, context: Context) -> "Destination | None":
    """None where only the loader itself can tell."""
    from jinja2 import TemplateError, meta

    from airflow_contracts.store.deliveries import Destination

    given = loader.partial_kwargs if loader.is_mapped else vars(loader)
    texts, upsert = [given.get("conn_id"), given.get("table")], given.get("upsert", False)
    expanded = loader.expand_input.value if loader.is_mapped else {}
    if not all(isinstance(text, str) for text in texts) or not isinstance(expanded, dict) or "upsert" in expanded:
        return None
    jinja = gate.dag.get_template_env()
    differing = _OF_ONE_TASK | ({"params"} if _params_of(loader) != _params_of(gate) else set())
    try:
        if any(meta.find_undeclared_variables(jinja.parse(text)) & differing for text in texts):
            return None
        conn_id, table = (str(context["task"].render_template(text, context, jinja)) for text in texts)
    except (TemplateError, KeyError):
        return None
    return Destination.of(conn_id, table, upsert=bool(upsert), fixed=[conn_id, table] == texts)


def _params_of(task: Any) -> dict[str, Any]:
    return dict(task.params.dump() if hasattr(task.params, "dump") else task.params)
