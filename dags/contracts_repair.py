"""Lets people replay, repair, discard and release from the Contracts pages. One copy serves every team."""

from airflow_contracts import repair_dag

repair_dag()
