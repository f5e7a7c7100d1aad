"""Fetches the values that a contract's ``references`` point to, typed as the column that refers to them."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from airflow_contracts.base.connecting import Connector, is_spark
from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.locations import Locator
from airflow_contracts.base.specs import File, Table
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files.listing import find_files
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.references import References
from airflow_contracts.contract.types.column import Dialect
from airflow_contracts.interop.contract_files import split_choice


def with_references(contract: Contract, locate: Locator, connect: Connector, leaving: Collection[str]) -> Contract:
    """A fault of what is referred to is no verdict on the batch, and is raised."""
    rules = (
        replace(rule, known=_known(rule, contract, locate, connect))
        if isinstance(rule, References) and rule.id not in leaving
        else rule
        for rule in contract.rules
    )
    return replace(contract, rules=tuple(rules))


def _known(rule: References, contract: Contract, locate: Locator, connect: Connector) -> pl.Series:
    column = replace(rule.column, name=rule.target, key=rule.target, shape=rule.target)
    # The other file is another producer's, so the contract's csv settings do not describe it.
    theirs = replace(contract, columns={column.name: column}, rules=(), extra_columns="drop", dialect=Dialect())
    found, about = [column.nulls(0)], f"{rule.id} refers to {rule.table or rule.file}, but"
    try:
        with _parts(rule, theirs, locate, connect) as parts:
            (batch := Batch(theirs, parts)).open()
            for chunk in batch.chunks():
                typed = chunk.fields[column.name].typed
                if len(typed.mistyped) or len(chunk.records.malformed):
                    flaw = f"a {rule.target} that is not {column.noun}" if len(typed.mistyped) else "a malformed record"
                    row = chunk.row_numbers(pl.concat([typed.mistyped, chunk.records.malformed])).min()
                    raise SourceError(f"{about} that has {flaw}{'' if rule.table else f', in row {row!s}'}. Mend it.")
                found.append(typed.values.drop_nulls().unique())
    except UnreadableError as flaw:
        raise SourceError(f"{about} {flaw}.") from None
    if not parts or batch.lacking:
        raise SourceError(f'{about} that has no column "{rule.target}". Name the right one under references.')
    return pl.concat(found).unique().sort().rechunk()


@contextmanager
def _parts(rule: References, theirs: Contract, locate: Locator, connect: Connector) -> Iterator[Sequence[Part]]:
    if rule.file:
        beside = os.path.join(split_choice(theirs.file)[0].parent, os.path.expanduser(rule.file))
        yield find_files(File(rule.file if "://" in rule.file else beside, rule.conn_id), locate)
        return
    from airflow_contracts.connectors.sql.table import one_column  # noqa: PLC0415 - SQLAlchemy is slow to import

    table = Table(rule.table or "", rule.conn_id or "")
    with connect(table.conn_id) as engine:
        if is_spark(engine):
            raise UsageError(f"{rule.id} refers to a table in Spark. Refer to a file, or to a table in a SQL database.")
        with one_column(engine, table, rule.target, theirs) as column:
            yield [column.distinct()] if column else []
