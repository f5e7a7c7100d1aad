"""``check``: judge a batch."""

from typing import Annotated

import typer

from airflow_contracts.cli import context as shared


def check(
    context: typer.Context,
    contract: shared.ContractArgument,
    sources: shared.SourceArguments,
    store: Annotated[str | None, typer.Option(metavar="DIR", help="Write the rows and the report here.")] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="The batch's id in the store.")] = None,
    as_of: shared.AsOfOption = None,
    file_format: shared.FormatOption = None,
    sheet: shared.SheetOption = None,
    conn_id: shared.ConnectionOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Check a batch against its contract. Without --store, nothing is written."""
    from airflow_contracts import gate
    from airflow_contracts.cli.terminal import progress_bar

    where = shared.surroundings(context)
    loaded = where.contract(contract)
    with progress_bar(loaded.name) as progress:
        source = shared.files(sources, conn_id, file_format, sheet)
        report = gate.check(
            loaded, source, store=store, batch=batch, as_of=as_of, locate=where.locate, progress=progress
        )
    shared.finish(report, as_json)
