"""Addresses of the pages, for alerts and for a task's extra link. Imported when a DAG is parsed."""

from typing import Any

from airflow.sdk import BaseOperatorLink, conf

from airflow_contracts.web.addresses import PREFIX, address


def airflow_address(path: str, default_root: str = "") -> str:
    return f"{(conf.get('api', 'base_url', fallback=None) or default_root).rstrip('/')}/{path}"


def task_page(task: Any, default_root: str = "") -> str:
    """The address of the result page of a task instance, or of any object with the same id attributes."""
    index = task.map_index if task.map_index is not None and task.map_index >= 0 else None
    page = address("run", dag=task.dag_id, run=task.run_id, task=task.task_id, index=index)
    return airflow_address(f"{PREFIX[1:]}/{page}", default_root)


def batch_link(contract: str, batch: str) -> str:
    return airflow_address(f"{PREFIX[1:]}/{address('batch', contract=contract, batch=batch)}")


class ResultLink(BaseOperatorLink):
    """Links straight to the page, since a user who may not list plugins gets no Contracts tab."""

    name = "Contract result"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return task_page(ti_key)
