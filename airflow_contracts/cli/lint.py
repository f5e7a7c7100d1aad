"""``lint``: find what is wrong with contracts, without any data."""

from dataclasses import asdict

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import counted
from airflow_contracts.cli import context as shared


def lint(
    context: typer.Context,
    paths: shared.PathArguments = None,
    as_json: shared.JsonOption = False,
) -> None:
    """List every problem in contracts, needs and teams.yaml. By default, those in the contracts folder."""
    from airflow_contracts.authoring.lint import lint_files, unread_files

    setup = shared.setup_of(context)
    folders = [place for place in setup.places(paths or []) if place.is_dir()]
    try:
        files = setup.files(paths or [])
    except UsageError as error:
        raise UsageError("\n".join([*map(str, unread_files([], folders)), str(error)])) from None
    result = lint_files(files, folders)
    if as_json:
        shared.print_json(asdict(result))
    else:
        for line in (*result.problems, *(f"warning: {warning}" for warning in result.warnings)):
            typer.echo(line)
        needs = f", {counted(result.needs_files, 'needs file')}" if result.needs_files else ""
        unread = f", {counted(result.unread, 'file')} not read" if result.unread else ""
        problems = counted(len(result.problems), "problem")
        typer.echo(f"{counted(result.contracts, 'contract')}{needs}, {problems}{unread}.")
    raise typer.Exit(shared.FAILED if result.problems else 0)
