"""``init``: draft a contract from a sample."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.cli import context as shared
from airflow_contracts.cli.sources import source_of


def init(
    context: typer.Context,
    data: Annotated[
        list[str] | None, typer.Argument(metavar="[DATA]...", help="Paths, URLs or globs: one sample.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The contract's name. By default, the source's.")
    ] = None,
    owner: Annotated[str | None, typer.Option(metavar="TEAM", help="The team that produces the data.")] = None,
    header: Annotated[
        bool, typer.Option("--header", help="Trust the column names, even if they look like data.")
    ] = False,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The text's encoding, such as cp1252. By default, UTF-8.")
    ] = None,
    footer: Annotated[
        int | None,
        typer.Option(metavar="LINES", min=0, max=100, help="How many last lines of each file are no records."),
    ] = None,
    quote: Annotated[str | None, typer.Option(metavar="MARK", help='As csv.quote: " or none.')] = None,
    escape: Annotated[str | None, typer.Option(metavar="MARK", help="As csv.escape: a backslash or none.")] = None,
    records: Annotated[
        str | None, typer.Option(metavar="PATH", help="As json.records, or none if the JSON has no envelope.")
    ] = None,
    file_format: shared.FormatOption = None,
    sheet: shared.SheetOption = None,
    table: shared.TableOption = None,
    query: shared.QueryOption = None,
    conn_id: shared.ConnectionOption = None,
) -> None:
    """Print a draft of a contract that a sample passes, with its guesses marked."""
    from airflow_contracts.authoring.drafting.draft import draft_contract
    from airflow_contracts.connectors.registry import open_source
    from airflow_contracts.connectors.snapshot import Request
    from airflow_contracts.contract.types.column import Dialect

    if encoding is not None:
        _check_encoding(encoding)
    _check_mark("--quote", quote, '"')
    _check_mark("--escape", escape, "\\")
    if records is not None and not all(records.split(".")):
        raise UsageError("--records needs keys joined by points, such as data.items, or none.")
    given = Dialect(encoding=encoding, quote=quote, escape=escape, footer=footer, records=records)
    source = source_of(data, conn_id, table=table, query=query, file_format=file_format, sheet=sheet)
    with open_source(source, Request(shared.setup_of(context).runtime)) as snapshot:
        if snapshot.executor != "local":
            raise UsageError("init does not read from Spark. Write a sample as Parquet, and give it that.")
        parts = snapshot.parts
        draft = draft_contract(parts, name, owner, datetime.now(UTC), given, trust_header=header)
    shared.print_file(draft.text)
    for warning in draft.warnings:
        shared.tell(warning)


def _check_mark(option: str, given: str | None, mark: str) -> None:
    if given not in (None, mark, "none"):
        raise UsageError(f"{option} is either '{mark}' or none.")


def _check_encoding(encoding: str) -> None:
    try:
        # Unlike codecs.lookup, this refuses codecs that are not for text, such as base64.
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise UsageError(f'--encoding "{encoding}" is unknown. Give one such as cp1252 or utf-16-le.') from None
