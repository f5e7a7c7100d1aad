"""The ``[contracts]`` section, and its defaults."""

import os
from contextlib import suppress
from pathlib import Path

from airflow.sdk import conf

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime, module_names
from airflow_contracts.base.specs import Topic
from airflow_contracts.provider.connections import connect, locate
from airflow_contracts.store.layout import Store


def _setting(name: str) -> str | None:
    return conf.get("contracts", name, fallback=None) or None


def airflow_runtime(origin: Origin | None = None) -> Runtime:
    return Runtime(locate, connect, module_names(_setting("expectation_modules")), origin)


def chosen_environment() -> str | None:
    return _setting("environment")


def dags_folder() -> Path:
    return Path(conf.get_mandatory_value("core", "dags_folder")).expanduser()


def contract_folders(bundle: Path | None = None) -> tuple[Path, ...]:
    if folder := _setting("folder"):
        return (Path(folder).expanduser(),)
    dags = dags_folder()
    return ((bundle or dags) / "contracts", dags.parent / "contracts")


def store_of_topic(source: object, task_executor: str | None = None) -> Store | None:
    """It knows how far a topic has been read. A sensor needs none for other sources, and can do without."""
    with suppress(UsageError):
        return Store(store_location(task_executor)) if isinstance(source, Topic) else None
    return None


def store_location(task_executor: str | None = None) -> Location:
    if store := _setting("store"):
        return locate(store, _setting("store_conn_id"))
    executors = conf.get_mandatory_value("core", "executor").split(",")
    executor = next((entry for entry in executors if task_executor and task_executor in entry), executors[0])
    if not executor.strip().endswith("LocalExecutor"):
        raise UsageError(
            f"[contracts] store is not set. Under {executor.strip()}, a worker's own disk would lose the quarantine. "
            "Set AIRFLOW__CONTRACTS__STORE to a shared folder or an object-storage URL."
        )
    return locate(Path(os.environ.get("AIRFLOW_HOME", "~/airflow")) / "contracts-store")
