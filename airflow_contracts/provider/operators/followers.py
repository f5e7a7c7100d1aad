"""Finds the downstream tasks that take a gate's rows: our loaders, with their tables, and the team's own tasks."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from airflow.sdk import AssetAlias, Context, XComArg

from airflow_contracts.base.errors import UsageError
from airflow_contracts.provider.operators.assets import PUBLISHED
from airflow_contracts.provider.operators.shape import GATE_MARK, LOADER_MARK, gates_before, has_mark, publishing_side

if TYPE_CHECKING:
    from airflow_contracts.base.report import Origin
    from airflow_contracts.store.deliveries import Destination
    from airflow_contracts.store.handover import Taker

_TEMPLATED = ("conn_id", "table", "replace_where", "parameters")
_TASK_SPECIFIC_VARIABLES = {"ti", "task", "task_instance", "task_instance_key_str", "inlets", "outlets", "inlet_events"}
"""A template that uses one of these may render differently in the loader and in the gate."""


def loaders_of(gate: Any) -> list[Any]:
    loaders = (task for task in gate.get_flat_relatives(upstream=False) if has_mark(task, LOADER_MARK))
    return sorted((task for task in loaders if gate.task_id in _gates_of(task)), key=lambda task: task.task_id)


def guaranteed_loaders_of(gate: Any) -> list[Any]:
    """The loaders that are certain to load this gate's rows.

    No branch can skip them, and no task in between chooses among several gates.
    """
    branches = [task for task in gate.get_flat_relatives(upstream=False) if _is_branch(task)]
    skippable = {task_id for branch in branches for task_id in branch.get_flat_relative_ids(upstream=False)}
    loaders = (loader for loader in loaders_of(gate) if loader.task_id not in skippable)
    return [
        candidate
        for candidate in loaders
        if len(_gates_of(candidate)) == 1 or gate.task_id in dict(_xcom_references(_report_argument(candidate)))
    ]


def route_name(loader: Any) -> str:
    return f"{loader.dag_id}/{loader.task_id}"


def taker_of(gate: Any, origin: "Origin", context: Context) -> "Taker":
    from airflow_contracts.store.handover import Taker

    loaders = loaders_of(gate)
    routes = {route_name(loader): _destination(loader, gate, context) for loader in guaranteed_loaders_of(gate)}
    own_tasks = [task for task in publishing_side(gate) if not has_mark(task, LOADER_MARK)]
    if loaders:
        intermediate_ids = {
            task.task_id for loader in loaders for task in _upstream_xcom_tasks(_report_argument(loader), gate.dag)
        }
        row_xcoms = {(gate.task_id, key) for key in ("accepted", "accepted_table", "return_value")}
        own_tasks = [
            other
            for other in own_tasks
            if other.task_id not in intermediate_ids and row_xcoms.intersection(_xcom_references(_arguments(other)))
        ]
    has_own_outlets = any(outlet != AssetAlias(PUBLISHED) for outlet in gate.outlets or ())
    return Taker(origin, routes, bool(loaders), bool(own_tasks), has_own_outlets)


def _gates_of(loader: Any) -> set[str]:
    """The ids of the gates whose output reaches a loader's ``report``.

    If a template pulls the report, it is the gate before the loader, provided that there is only one.
    """
    referenced = {
        task.task_id for task in _upstream_xcom_tasks(_report_argument(loader), loader.dag) if has_mark(task, GATE_MARK)
    }
    upstream_gates = gates_before(loader)
    return referenced or ({upstream_gates[0].task_id} if len(upstream_gates) == 1 else set())


def _upstream_xcom_tasks(value: Any, dag: Any) -> list[Any]:
    """The tasks whose XComs a value is made from, as far back as a gate."""
    found: dict[str, Any] = {}
    pending = [value]
    while pending:
        for task_id in dict(_xcom_references(pending.pop())).keys() - found.keys():
            found[task_id] = task = dag.get_task(task_id)
            if not has_mark(task, GATE_MARK):
                pending.append(_arguments(task))
    return list(found.values())


def _report_argument(loader: Any) -> Any:
    if not loader.is_mapped:
        return loader.report
    expanded = loader.expand_input.value
    return loader.partial_kwargs.get("report", expanded.get("report") if isinstance(expanded, dict) else expanded)


def _arguments(task: Any) -> Any:
    if not task.is_mapped:
        return task
    return [task.partial_kwargs, getattr(task, "op_kwargs_expand_input", task.expand_input).value]


def _xcom_references(value: Any) -> Iterator[tuple[str, str]]:
    """The task and the key of each XCom in a value."""
    return ((operator.task_id, key) for operator, key in XComArg.iter_xcom_references(value))


def _is_branch(task: Any) -> bool:
    return has_mark(task, "inherits_from_skipmixin") and not has_mark(task, GATE_MARK)


def _destination(loader: Any, gate: Any, context: Context) -> "Destination | None":
    """The loader's table, or None if that is known only when the loader runs."""
    from jinja2 import TemplateError, meta

    from airflow_contracts.store.deliveries import Destination, Partition

    given = loader.partial_kwargs if loader.is_mapped else vars(loader)
    templates = [given.get(name) for name in _TEMPLATED]
    expanded = loader.expand_input.value if loader.is_mapped else {}
    if not isinstance(expanded, dict) or expanded.keys() & {*_TEMPLATED, "upsert", "manage_schema"}:
        return None
    if any(_xcom_references(templates)):
        return None
    jinja = gate.dag.get_template_env()
    differing = _TASK_SPECIFIC_VARIABLES | ({"params"} if _params_of(loader) != _params_of(gate) else set())
    try:
        if any(meta.find_undeclared_variables(jinja.parse(text)) & differing for text in _texts_in(templates)):
            return None
        rendered = context["task"].render_template(templates, context, jinja)
        conn_id, table, where, parameters = rendered
        partition = Partition.of(where, parameters)
    except (TemplateError, KeyError, UsageError):
        return None
    return Destination.of(
        str(conn_id),
        str(table),
        upsert=bool(given.get("upsert")),
        fixed=rendered == templates,
        partition=partition,
        manage_schema=bool(given.get("manage_schema", True)),
    )


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return _texts_in(list(value.values()))
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts_in(item)]
    return [value] if isinstance(value, str) else []


def _params_of(task: Any) -> dict[str, Any]:
    return dict(task.params.dump() if hasattr(task.params, "dump") else task.params)
