"""``init``: draft a contract from a sample."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from airflow_contracts.cli import context as shared


def init(
    context: typer.Context,
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help="Paths, URLs or globs: one sample.")],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="By default, the file's.")] = None,
    owner: Annotated[str | None, typer.Option(metavar="TEAM", help="The team that produces the data.")] = None,
    header: Annotated[bool, typer.Option("--header", help="The columns' names are names, however they look.")] = False,
    file_format: shared.FormatOption = None,
    sheet: shared.SheetOption = None,
    conn_id: shared.ConnectionOption = None,
) -> None:
    """Print a draft of a contract that a sample passes, with its guesses marked."""
    from airflow_contracts.drafting.draft import draft_contract
    from airflow_contracts.sources.listing import find_files

    files = find_files(shared.files(data, conn_id, file_format, sheet), shared.surroundings(context).locate)
    draft = draft_contract(files, name, owner, datetime.now(UTC), trust_header=header)
    shared.print_file(draft.text)
    for warning in draft.warnings:
        shared.tell(warning)
