"""Tells a contract's owner when its published data has outlived the promise, even if its own DAG never ran."""

from airflow_contracts import watchdog_dag

watchdog = watchdog_dag()
