"""``lint``: find what is wrong with contracts, without any data."""

import typer

from airflow_contracts.base.wording import counted
from airflow_contracts.cli import context as shared


def lint(
    context: typer.Context,
    paths: shared.PathArguments = None,
    as_json: shared.JsonOption = False,
) -> None:
    """List every problem in contracts and their teams.yaml. By default, those in the contracts folder."""
    from airflow_contracts.authoring.lint import lint_files

    result = lint_files(shared.environment_of(context).files(paths or []))
    if as_json:
        shared.print_json({"contracts": result.contracts, "problems": result.problems, "warnings": result.warnings})
    else:
        for line in (*result.problems, *(f"warning: {warning}" for warning in result.warnings)):
            typer.echo(line)
        typer.echo(f"{counted(result.contracts, 'contract')}, {counted(len(result.problems), 'problem')}.")
    raise typer.Exit(shared.FAILED if result.problems else 0)
