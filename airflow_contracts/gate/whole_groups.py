"""A replay releases a group whole or not at all, so choosing one of its rows chooses them all."""

from collections.abc import Iterator, Mapping

import polars as pl

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.contract.rules.group.rules import Group
from airflow_contracts.contract.types.series import all_but
from airflow_contracts.gate.step import Step
from airflow_contracts.store.waiting import waiting_rows


def with_their_groups(step: Step, chosen: set[int], changes: Mapping[int, str]) -> set[int]:
    """And with every malformed record, since any of them may be a member."""
    rules = step.contract.rules_of(Group)
    if not rules:
        return chosen
    (rule,) = rules
    rows = pl.concat(_waiting_keys(step, rule, changes))
    groups = rows.filter(pl.col("row").is_in(chosen)).drop("row", "is_malformed")
    members = rows.join(groups, groups.columns, "semi")
    return chosen | set(members["row"]) | set(rows.filter("is_malformed")["row"])


def _waiting_keys(step: Step, rule: Group, changes: Mapping[int, str]) -> Iterator[pl.DataFrame]:
    batch = Batch(step.contract, [waiting_rows(step.stored, changes, step.contract)])
    try:
        batch.open()
        for chunk in batch.chunks(step.runtime.chunk_bytes):
            keys = {f"by{number}": chunk.rows.values(column) for number, column in enumerate(rule.by)}
            numbers = chunk.row_numbers(pl.int_range(chunk.size, eager=True))
            yield pl.DataFrame({"row": numbers, "is_malformed": ~all_but(chunk.records.malformed, chunk.size), **keys})
    except UnreadableError as flaw:
        raise UsageError(f"No row can be chosen, since {flaw}.") from None
