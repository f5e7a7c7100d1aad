"""The SQL of checks: parsed by sqlglot, and evaluated exactly, a chunk at a time."""

from airflow_contracts.contract.rules.sql.evaluate import EPOCH, column_names, holds, reads_clock, same_meaning
from airflow_contracts.contract.rules.sql.operand import SqlError

__all__ = ["EPOCH", "SqlError", "column_names", "holds", "reads_clock", "same_meaning"]
