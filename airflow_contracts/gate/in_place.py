"""What the later steps of a batch that was checked in place read from its database."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import sqlalchemy as sa

from airflow_contracts.connectors.kept_file import Repaired, Repairs
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.records import Reader
from airflow_contracts.connectors.snapshot import Snapshot
from airflow_contracts.connectors.sql.expressions import named
from airflow_contracts.connectors.sql.in_place.accepted import PublishedRows
from airflow_contracts.connectors.sql.in_place.snapshot import ChosenRows, InPlaceSnapshot
from airflow_contracts.connectors.sql.in_place.workspace import NUMBER, Workspace
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.keys import KeyRule
from airflow_contracts.contract.types.column import PLAIN, folded
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.relations import required_relations


@contextmanager
def held_rows(stored: StoredBatch, workspace: Workspace, contract: Contract, repairs: Repairs) -> Iterator[Snapshot]:
    """The database judges them again, unless some were repaired: a repair may not fit its column's type there."""
    relations = required_relations(stored.folder)
    table = workspace.table(str(relations.rows))
    (address,) = stored.check.sources
    if not repairs.data:
        yield InPlaceSnapshot(workspace, table, relations.names, address, contract, named(NUMBER))
        return
    part = _RepairedRows(workspace, relations.names, address, contract)
    part.repairs = repairs
    part.choose(table, relations.names, (), sa.true())
    with workspace.reading():
        yield Snapshot([part])


class _RepairedRows(ChosenRows):
    repairs: Repairs

    def reader(self, declared: Mapping[str, str]) -> Reader:
        self.repairs.next_row = 1
        return Repaired(super().reader(declared), self.address, self.repairs, PLAIN)


def published_rows(stored: StoredBatch, workspace: Workspace, contract: Contract) -> Iterator[Part]:
    """Only the columns that the contract compares with what has been published."""
    rules = (rule for rule in contract.rules if rule.reads_batch_twice or isinstance(rule, KeyRule))
    keys = {key for rule in rules for column in rule.columns for key in contract.column_holding(column).source_keys}
    for step in stored.published:
        as_published = stored.contract(step)
        if names := [name for name in as_published.columns if folded(name) in keys]:
            yield PublishedRows(
                workspace, str(required_relations(stored.data_folder(step)).accepted), as_published, names
            )
