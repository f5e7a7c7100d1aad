"""The key by which a batch's rows are found in a table."""

from airflow_contracts.base.errors import UsageError
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.keys import PrimaryKey
from airflow_contracts.store.batches import StoredBatch


def primary_key(contract: Contract) -> list[str]:
    """Empty unless the contract has one that blocks, of plain columns."""
    rules = (rule for rule in contract.rules_of(PrimaryKey) if not contract.only_warns(rule))
    key = [part.name for rule in rules for part in rule.parts]
    return key if contract.columns.keys() >= set(key) else []


def upsert_key(batch: StoredBatch, contract: Contract) -> list[str]:
    """A step that was judged before its contract had a primary key uses the key of the latest step."""
    key = primary_key(contract) or primary_key(batch.contract(batch.published[-1]))
    if not key or not contract.columns.keys() >= set(key):
        raise UsageError(f"An upsert needs a primary_key that blocks, of plain columns. Give {contract.name} one.")
    return key
