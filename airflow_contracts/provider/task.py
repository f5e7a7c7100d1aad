"""Reads a running task's context into the arguments that the core takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException

from airflow_contracts.base.clock import judging_time
from airflow_contracts.base.errors import GateError, UsageError
from airflow_contracts.base.report import Origin
from airflow_contracts.base.specs import InMemory, Source
from airflow_contracts.contract import Contract
from airflow_contracts.interop.contract_files import (
    SUFFIXES,
    contracts_in,
    find_contract,
    is_contract_file,
    load_contract,
    split_choice,
)
from airflow_contracts.provider.connections import locate
from airflow_contracts.provider.run_time import time_of_run
from airflow_contracts.provider.settings import chosen_environment, contract_folders, store_location
from airflow_contracts.store import mapped
from airflow_contracts.store.layout import Store, require_supported_mount


@contextmanager
def no_retry_on_usage_error() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise AirflowFailException(str(error)) from None


def _bundle(context: Context) -> Path | None:
    bundle = getattr(context["ti"], "bundle_instance", None)
    return Path(bundle.path) if bundle else None


def contract_path(name: str | Path, context: Context) -> Path:
    return path_in_bundle(name, _bundle(context))


def path_in_bundle(name: str | Path, root: Path | None) -> Path:
    return root / name if root and is_contract_file(root / name) else find_contract(str(name), contract_folders(root))


def contract_of(name: str | Path, context: Context) -> Contract:
    return load_contract(contract_path(name, context), chosen_environment())


def likely_path(name: str | Path, context: Context) -> Path:
    """The contract's path, or where it would be if it is missing. Its teams.yaml may still be there."""
    try:
        return contract_path(name, context)
    except UsageError:
        folders = contract_folders(_bundle(context))
        folder = next((folder for folder in folders if folder.is_dir()), folders[0])
        return folder / (name if split_choice(name)[0].suffix in SUFFIXES else f"{name}.yaml")


def every_contract(context: Context) -> list[Path]:
    folders = dict.fromkeys(contract_folders(_bundle(context)))
    if files := [file for folder in folders if folder.is_dir() for file in contracts_in(folder)]:
        return files
    raise UsageError(f"There is no contract in {' or '.join(map(str, folders))}. Set [contracts] folder.")


def origin_of(context: Context) -> Origin:
    ti = context["ti"]
    return Origin(ti.dag_id, ti.task_id, ti.run_id, -1 if ti.map_index is None else ti.map_index)


def refuse_a_loop(context: Context) -> None:
    """A loop's iterations share their task, run and map index, so the store would take each for a retry."""
    if context.get("loop") is not None:
        raise UsageError(
            f"The task {context['ti'].task_id} is in a task group's loop, where each iteration would replace the "
            "result of the one before. Move it out of the loop. To check several sources, map it with .expand()."
        )


def user_of(context: Context) -> str | None:
    """Whoever triggered the run."""
    return getattr(context["dag_run"], "triggering_user_name", None)


def store_of(context: Context) -> Store:
    return Store(store_location(context["task"].executor))


def require_supported_store(context: Context) -> None:
    """A sensor works without a store. But with a store that cannot record its incident, it would alert on every run."""
    try:
        store = store_of(context)
    except GateError:
        return
    with no_retry_on_usage_error():
        require_supported_mount(store)


def default_batch(contract: Contract, source: Source | InMemory, mode: str, context: Context) -> str:
    origin = origin_of(context)
    date = context.get("logical_date")
    when = judging_time(date, "UTC").isoformat() if date else origin.run_id
    return mapped.default_batch(
        store_of(context), contract.name, origin, when, source, locate, enforces=mode == "enforce"
    )


def time_of(as_of: datetime | str | None, timezone: str, context: Context) -> datetime:
    """By default the run's own time, so that a backfill is not judged by today's clock."""
    return judging_time(as_of or time_of_run(context["dag_run"], context["dag"]), timezone)


def link_to(context: Context) -> str | None:
    return getattr(context["ti"], "log_url", None)
