"""The contract: its model, its loader and its JSON Schema."""

from airflow_contracts.contract.loader import contract_files, find_contract, load_contract, parse_contract
from airflow_contracts.contract.model import Contract

__all__ = ["Contract", "contract_files", "find_contract", "load_contract", "parse_contract"]
