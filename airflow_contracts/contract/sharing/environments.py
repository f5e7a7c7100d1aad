"""What an environment may change: how strictly rows are judged, and never what they are or how they are read."""

from collections.abc import Collection, Sequence

from airflow_contracts.base.wording import shortened, suggestion
from airflow_contracts.contract.columns import COLUMN_KEYS
from airflow_contracts.contract.keys import CONTRACT_KEYS, ENVIRONMENT_KEYS
from airflow_contracts.contract.rules import COLUMN_RULES
from airflow_contracts.contract.sharing.merging import by_key
from airflow_contracts.contract.yaml import Key, Node

# A time's format says how it is read.
_OF_A_COLUMN = {key.name for rule in COLUMN_RULES for key in rule.keys} - {"format"} | {"columns", "items"}


def check_overrides(overrides: Node, contract: Node) -> None:
    given = _changeable(overrides, CONTRACT_KEYS, [key.name for key in ENVIRONMENT_KEYS])
    if "columns" in given:
        _check_columns(given["columns"], by_key(contract, "contract").get("columns", (None, None))[1])


def _check_columns(overrides: Node, columns: Node | None) -> None:
    declared = by_key(columns, "columns")
    for written, column in overrides.entries().items():
        name = written.strip()
        if name not in declared:
            column.note(f'an environment cannot add the column "{shortened(name, 60)}". {suggestion(name, declared)}')
        elif column.is_null:
            column.note(f'an environment cannot remove the column "{name}". List its rules in warn instead.')
        else:
            _check_column(column, declared[name][1])


def _check_column(overrides: Node, column: Node) -> None:
    given = _changeable(overrides, COLUMN_KEYS, _OF_A_COLUMN)
    declared = {key: value for key, (_, value) in by_key(column, "column").items()}
    if "columns" in given:
        _check_columns(given["columns"], declared.get("columns"))
    if "items" in given and "items" in declared:
        _check_column(given["items"], declared["items"])


def _changeable(overrides: Node, keys: Sequence[Key], allowed: Collection[str]) -> dict[str, Node]:
    given = overrides.fields([key.optional for key in keys]).nodes
    for name, value in given.items():
        if name not in allowed:
            value.note(f"{value.label} is the same in every environment. Move it out of environments.")
    return given
