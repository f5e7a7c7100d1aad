"""Fetches the values that ``references`` points to, typed as the column that refers to them."""

import os
from dataclasses import replace
from pathlib import Path

import polars as pl

from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import File, Table
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.envelopes import NoColumnsError
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.connectors.registry import open_source
from airflow_contracts.connectors.snapshot import Request
from airflow_contracts.contract import Contract, parse_contract
from airflow_contracts.contract.rules.references import Referenced
from airflow_contracts.contract.types.column import Column, Dialect
from airflow_contracts.interop.contract_files import split_choice

_BLANK = "{name: referenced, version: 1, owner: another team, extra_columns: drop, columns: {value: {type: any}}}"


def from_contract_folder(referenced: Referenced, contract: Contract) -> Referenced:
    """A relative path starts at the contract's folder."""
    if not referenced.file or "://" in referenced.file:
        return referenced
    folder = Path(split_choice(contract.file)[0]).parent
    return replace(referenced, file=os.path.abspath(folder / os.path.expanduser(referenced.file)))


def referenced_values(referenced: Referenced, like: Column, about: str, runtime: Runtime) -> pl.Series:
    """Bad data in the other file or table is no verdict on the batch, and is raised. Errors begin with ``about``."""
    name = referenced.column
    column = replace(like, name=name, key=name, shape=name, aliases=())
    # The other file is another producer's, so the contract's csv settings do not describe it, and none settles a doubt.
    dialect = Dialect(quote='"', escape="none")
    theirs = replace(parse_contract(_BLANK, "references"), columns={name: column}, rules=(), dialect=dialect)
    table = Table(referenced.table, referenced.conn_id or "") if referenced.table else None
    found = [column.nulls(0)]
    try:
        with open_source(table or File(referenced.file or "", referenced.conn_id), Request(runtime, theirs)) as source:
            if source.executor != "local":
                raise UsageError(f"{about} that is a table in Spark. Refer to a file, or to a table in a SQL database.")
            batch = Batch(theirs, source.parts_with_values_of(name))
            batch.open()
            for chunk in batch.chunks():
                typed = chunk.fields[name].typed
                if len(typed.mistyped) or len(chunk.records.malformed):
                    flaw = f"a {name} that is not {column.noun}" if len(typed.mistyped) else "a malformed record"
                    row = chunk.row_numbers(pl.concat([typed.mistyped, chunk.records.malformed])).min()
                    raise SourceError(f"{about} that has {flaw}{'' if table else f', in row {row!s}'}. Mend it.")
                found.append(typed.values.drop_nulls().unique())
    except NoColumnsError:
        pass  # it is reported below, as for a header
    except UnreadableError as flaw:
        raise SourceError(f"{about} {flaw}.") from None
    if not batch.parts or batch.lacking:
        raise SourceError(f'{about} that has no column "{name}". Name the right one under references.')
    return pl.concat(found).unique().sort().rechunk()
