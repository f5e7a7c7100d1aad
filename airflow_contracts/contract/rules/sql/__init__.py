"""The SQL of checks: parsed by sqlglot, and evaluated exactly, a chunk at a time."""

from airflow_contracts.contract.rules.sql.evaluate import column_names, holds, same_meaning
from airflow_contracts.contract.rules.sql.operand import SqlError

__all__ = ["SqlError", "column_names", "holds", "same_meaning"]
