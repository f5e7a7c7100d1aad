"""The keys that say how a source is read: aliases on the way in, and all of them on the way out."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import Column, Dialect, folded
from airflow_contracts.contract.types.time_formats import EPOCH_UNITS

ALIAS_TAKEN = "another column has that name, so this one is looked for only under its own"


def add_aliases(columns: Mapping[str, dict[str, Any]], aliases: Mapping[str, str | None]) -> list[str]:
    """Give sibling columns their other names, and return those whose other name is not theirs alone."""
    taken = set(map(folded, columns))
    refused = []
    for name, alias in aliases.items():
        if not alias or folded(alias) in ("", folded(name)):
            continue
        if folded(alias) in taken:
            refused.append(name)
        else:
            columns[name]["aliases"] = [alias.strip()]
            taken.add(folded(alias))
    return refused


def is_epoch(column: Column) -> bool:
    return column.time_format in EPOCH_UNITS


def reading_settings(contract: Contract, *, with_message_parts: bool = True) -> list[str]:
    """The names of those that are set, for an export to list as left out."""
    settings = {
        "csv": replace(contract.dialect, records=None) != Dialect(),
        "json.records": bool(contract.dialect.records),
    }
    for column in contract.paths:
        settings[f"the aliases of {column.name}"] = bool(column.aliases)
        settings[f"the symbol of {column.name}"] = bool(column.symbol)
        settings[f'the "from" of {column.name}'] = with_message_parts and bool(column.message_part)
    return [name for name, is_set in settings.items() if is_set]
