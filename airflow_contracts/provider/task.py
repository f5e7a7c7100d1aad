"""What a running task knows, in the terms that the core takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException

from airflow_contracts.clock import judging_time
from airflow_contracts.contract import Contract, find_contract, load_contract
from airflow_contracts.errors import UsageError
from airflow_contracts.provider.settings import contract_folders
from airflow_contracts.report import Origin


@contextmanager
def no_retry_on_misuse() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise AirflowFailException(str(error)) from None


def contract_of(name: str | Path, context: Context) -> Contract:
    bundle = getattr(context["ti"], "bundle_instance", None)
    root = Path(bundle.path) if bundle else None
    if root and (root / name).is_file():
        return load_contract(root / name)
    return load_contract(find_contract(str(name), contract_folders(root)))


def origin_of(context: Context) -> Origin:
    ti = context["ti"]
    return Origin(ti.dag_id, ti.task_id, ti.run_id, -1 if ti.map_index is None else ti.map_index)


def default_batch(context: Context) -> str:
    """Ids of DAGs and tasks hold no slash, so no two tasks get the same id."""
    origin, date = origin_of(context), context.get("logical_date")
    index = f"[{origin.map_index}]" if origin.map_index >= 0 else ""
    return f"{origin.dag_id}/{origin.task_id}{index}/{judging_time(date, 'UTC').isoformat() if date else origin.run_id}"


def time_of(as_of: datetime | str | None, contract: Contract, context: Context) -> datetime:
    """By default the run's own time, so that a backfill is not judged by today's clock."""
    run: Any = context["dag_run"]
    return judging_time(as_of or run.data_interval_end or run.run_after, contract.timezone)


def link_to(context: Context) -> str | None:
    return getattr(context["ti"], "log_url", None)
