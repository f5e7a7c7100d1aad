"""``freshness``: look once, as the sensor does."""

import typer

from airflow_contracts.cli import context as shared


def freshness(
    context: typer.Context,
    contract: shared.ContractArgument,
    sources: shared.OptionalSources = None,
    as_of: shared.AsOfOption = None,
    file_format: shared.FormatOption = None,
    sheet: shared.SheetOption = None,
    table: shared.TableOption = None,
    query: shared.QueryOption = None,
    conn_id: shared.ConnectionOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Tell whether a source is as fresh as its contract promises. One that does not exist is stale."""
    from airflow_contracts.base.clock import judging_time
    from airflow_contracts.cli.terminal import print_heading
    from airflow_contracts.gate.freshness import look

    where = shared.surroundings(context)
    loaded = where.contract(contract)
    time = judging_time(as_of, loaded.timezone)
    seen = look(
        loaded,
        shared.source(sources, table, query, conn_id, file_format, sheet),
        time,
        runtime=where.runtime,
    )
    if as_json:
        about = {"contract": loaded.name, "version": loaded.version, "owner": loaded.owner, "as_of": time.isoformat()}
        shared.print_json(about | {"fresh": seen.fresh, "state": seen.state, "message": seen.message})
    else:
        print_heading(seen.state, loaded.name, loaded.version, loaded.owner, f"{seen.message}.")
    raise typer.Exit(0 if seen.fresh else shared.FAILED)
