"""The contract: its model, its loader and its JSON Schema."""

from airflow_contracts.contract.loader import parse_contract
from airflow_contracts.contract.model import Contract

__all__ = ["Contract", "parse_contract"]
