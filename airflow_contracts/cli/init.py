"""``init``: draft a contract from a sample."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.specs import Relation, Source
from airflow_contracts.cli import context as shared

if TYPE_CHECKING:
    from airflow_contracts.connectors.part import Part


def init(
    context: typer.Context,
    data: Annotated[
        list[str] | None, typer.Argument(metavar="[DATA]...", help="Paths, URLs or globs: one sample.")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="By default, the source's.")] = None,
    owner: Annotated[str | None, typer.Option(metavar="TEAM", help="The team that produces the data.")] = None,
    header: Annotated[bool, typer.Option("--header", help="The columns' names are names, however they look.")] = False,
    file_format: shared.FormatOption = None,
    sheet: shared.SheetOption = None,
    table: shared.TableOption = None,
    query: shared.QueryOption = None,
    conn_id: shared.ConnectionOption = None,
) -> None:
    """Print a draft of a contract that a sample passes, with its guesses marked."""
    from airflow_contracts.authoring.drafting.draft import draft_contract

    source = shared.source(data, table, query, conn_id, file_format, sheet)
    with _opened(source, shared.surroundings(context)) as parts:
        draft = draft_contract(parts, name, owner, datetime.now(UTC), trust_header=header)
    shared.print_file(draft.text)
    for warning in draft.warnings:
        shared.tell(warning)


@contextmanager
def _opened(source: Source, where: shared.Surroundings) -> Iterator[Sequence["Part"]]:
    from airflow_contracts.base.connecting import is_spark
    from airflow_contracts.connectors.files.listing import find_files

    if not isinstance(source, Relation):
        yield find_files(source, where.locate)
        return
    from airflow_contracts.connectors.sql.table import whole

    with where.connect(source.conn_id) as engine:
        if is_spark(engine):
            raise UsageError("init does not read from Spark. Write a sample as Parquet, and give it that.")
        with whole(engine, source, None, keep=False) as rows:
            yield [rows]
