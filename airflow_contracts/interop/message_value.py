"""The part of a contract that a Kafka message's value holds."""

from dataclasses import replace

from airflow_contracts.base.errors import UsageError
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import OnColumn


def value_only(contract: Contract) -> tuple[Contract, list[str]]:
    """The contract without the columns of the headers and the key, and a message that lists them."""
    columns = {name: column for name, column in contract.columns.items() if not column.message_part}
    if not columns:
        raise UsageError(f"{contract.file}: every column is from a header or the key, so the value has no schema.")
    outside = [column for column in contract.columns.values() if column.message_part]
    paths = {path.name for column in outside for path in column.walk()}
    rules = tuple(rule for rule in contract.rules if not (isinstance(rule, OnColumn) and rule.column.name in paths))
    lost = [f"Left out: {column.name} (it is in a message's {column.message_part})" for column in outside]
    return replace(contract, columns=columns, rules=rules), lost
