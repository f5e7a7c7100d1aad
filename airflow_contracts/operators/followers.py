"""Reads from the DAG who takes a gate's rows: our loaders, with their tables, and tasks of the team's own."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context, XComArg

from airflow_contracts.operators.shape import GATE_MARK, LOADER_MARK, gates_before, has_mark, publishing_side

if TYPE_CHECKING:
    from airflow_contracts.report import Origin
    from airflow_contracts.store.deliveries import Destination
    from airflow_contracts.store.handover import Taker

_OF_ONE_TASK = {"ti", "task", "task_instance", "task_instance_key_str", "inlets", "outlets", "inlet_events"}
"""A template that reads one of these may give the loader something else than it gives the gate."""


def loaders_of(gate: Any) -> list[Any]:
    loaders = (task for task in gate.get_flat_relatives(upstream=False) if has_mark(task, LOADER_MARK))
    return sorted((task for task in loaders if gate.task_id in _gates_of(task)), key=lambda task: task.task_id)


def sure_loaders_of(gate: Any) -> list[Any]:
    """Those that no branch after the gate can skip."""
    branches = [task for task in gate.get_flat_relatives(upstream=False) if _is_branch(task)]
    skippable = {task_id for branch in branches for task_id in branch.get_flat_relative_ids(upstream=False)}
    return [loader for loader in loaders_of(gate) if loader.task_id not in skippable]


def route_name(loader: Any) -> str:
    return f"{loader.dag_id}/{loader.task_id}"


def taker_of(gate: Any, origin: "Origin", context: Context) -> "Taker":
    from airflow_contracts.store.handover import Taker

    loaders = loaders_of(gate)
    destinations = {route_name(loader): _destination(loader, gate, context) for loader in sure_loaders_of(gate)}
    others = [task for task in publishing_side(gate) if not has_mark(task, LOADER_MARK)]
    if loaders:
        others = [task for task in others if (gate.task_id, "accepted") in _inputs(task)]
    routes = {name: destination for name, destination in destinations.items() if destination}
    return Taker(origin, routes, has_loader=bool(loaders), has_own_task=bool(others))


def _gates_of(loader: Any) -> set[str]:
    """The gate whose output it takes, or where another task passes the report on, those that it follows."""
    named = {task_id for task_id, _ in _inputs(loader) if has_mark(loader.dag.get_task(task_id), GATE_MARK)}
    return named or {gate.task_id for gate in gates_before(loader)}


def _inputs(task: Any) -> Iterator[tuple[str, str]]:
    """The task and the key of each XCom among its arguments."""
    arguments = task
    if task.is_mapped:
        expanded = getattr(task, "op_kwargs_expand_input", task.expand_input)
        arguments = [task.partial_kwargs, expanded.value]
    return ((operator.task_id, key) for operator, key in XComArg.iter_xcom_references(arguments))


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
