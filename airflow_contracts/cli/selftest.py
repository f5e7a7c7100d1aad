"""``selftest``: try everything on a user's own database."""

from dataclasses import asdict
from typing import Annotated

import typer

from airflow_contracts.cli import context as shared


def selftest(
    context: typer.Context,
    conn_id: Annotated[str, typer.Option(metavar="ID", help="An Airflow connection, or a database's URL.")],
    schema: Annotated[str | None, typer.Option(metavar="NAME", help="Where to make tables for a while.")] = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Test that a database is read, judged and loaded rightly. It works in tables of its own, and drops them."""
    from airflow_contracts.gate.selftest import run_selftest

    results = []
    for result in run_selftest(conn_id, schema, shared.setup_of(context).runtime):
        results.append(result)
        if not as_json:
            typer.echo(f"ok      {result.name}" if result.passed else f"FAILED  {result.name}: {result.cause}")
    passed = all(result.passed for result in results)
    if as_json:
        shared.print_json({"passed": passed, "checks": list(map(asdict, results))})
    raise typer.Exit(0 if passed else shared.FAILED)
