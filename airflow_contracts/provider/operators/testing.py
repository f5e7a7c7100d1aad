"""For a DAG author's own tests: finds the contracts that would fail a task when it runs."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from airflow.sdk import XComArg
from jinja2 import StrictUndefined, TemplateError

from airflow_contracts.base.errors import UsageError
from airflow_contracts.interop.contract_files import load_contract
from airflow_contracts.provider.base import ContractTask
from airflow_contracts.provider.operators.publisher import PublishingOperator
from airflow_contracts.provider.operators.purge import ContractPurgeOperator
from airflow_contracts.provider.operators.watchdog import ContractWatchdogOperator
from airflow_contracts.provider.settings import chosen_environment
from airflow_contracts.provider.task import path_in_bundle

_OPERATORS_WITH_CONTRACTS = (ContractTask, PublishingOperator, ContractPurgeOperator, ContractWatchdogOperator)


def contract_problems(dagbag: Any) -> list[str]:
    """One text for each task whose contract is not found or does not load, and for each file that did not import.

    A contract that only a run can name is not looked up, and gives a warning.
    """
    problems = [f"{file} did not import: {error}" for file, error in dagbag.import_errors.items()]
    if not dagbag.dags and not problems:
        return [f"There is no DAG in {Path(dagbag.dag_folder).absolute()}. Check that path."]
    folder = Path(dagbag.bundle_path or dagbag.dag_folder)
    bundle = folder if folder.is_dir() else folder.parent
    for task in (task for dag in dagbag.dags.values() for task in dag.tasks):
        names = [_name_at_parse_time(given, task) for given in _contracts_of(task)]
        for name in (name for name in names if name is not None):
            try:
                load_contract(path_in_bundle(name, bundle), chosen_environment())
            except UsageError as error:
                problems.append(f"{task.dag_id}.{task.task_id}: {error}")
    return problems


def _contracts_of(task: Any) -> Iterator[Any]:
    kind = task.operator_class if task.is_mapped else type(task)
    if not (isinstance(kind, type) and issubclass(kind, _OPERATORS_WITH_CONTRACTS)):
        return
    for arguments in _arguments_of(task):
        if "contract" in arguments:
            yield arguments["contract"]
        yield from _as_list(arguments.get("contracts", []))


def _arguments_of(task: Any) -> list[dict[str, Any]]:
    """A task's arguments. For a mapped task: its partial arguments, then those of each expanded value."""
    if not task.is_mapped:
        return [vars(task)]
    expanded = task.expand_input.value
    if isinstance(expanded, dict):
        each = [{key: value} for key, values in expanded.items() for value in _as_list(values)]
    else:
        each = [one if isinstance(one, dict) else {"contract": one} for one in _as_list(expanded)]
    return [task.partial_kwargs, *each]


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _name_at_parse_time(given: Any, task: Any) -> str | None:
    if not isinstance(given, XComArg):
        jinja = task.dag.get_template_env(force_sandboxed=True).overlay(undefined=StrictUndefined)
        params = {name: value for name, value in task.params.dump().items() if value is not None}
        with suppress(TemplateError):
            return str(jinja.from_string(str(given)).render(params=params))
    warnings.warn(f"The contract of {task.dag_id}.{task.task_id} is known only when it runs.", stacklevel=1)
    return None
