"""``lint``: find what is wrong with contracts, without any data."""

from pathlib import Path
from typing import Annotated

import typer

from airflow_contracts.cli import context as shared
from airflow_contracts.errors import UsageError
from airflow_contracts.wording import counted


def lint(
    context: typer.Context,
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help="Files, folders or names.")] = None,
    as_json: shared.JsonOption = False,
) -> None:
    """List every problem in contracts and their teams.yaml. By default, those in the contracts folder."""
    from airflow_contracts.contract import contract_files, find_contract
    from airflow_contracts.linting import lint_files

    folders = shared.surroundings(context).folders
    places = [Path(path) if Path(path).exists() else find_contract(path, folders) for path in paths or []]
    places = places or [folder for folder in folders if folder.is_dir()][:1]
    found = [file for place in places for file in (contract_files(place) if place.is_dir() else [place])]
    if not found:
        raise UsageError(f"There is no contract in {', '.join(map(str, places or folders))}. Name a file or a folder.")
    result = lint_files(found)
    if as_json:
        shared.print_json({"contracts": result.contracts, "problems": result.problems, "warnings": result.warnings})
    else:
        for line in (*result.problems, *(f"warning: {warning}" for warning in result.warnings)):
            typer.echo(line)
        typer.echo(f"{counted(result.contracts, 'contract')}, {counted(len(result.problems), 'problem')}.")
    raise typer.Exit(shared.FAILED if result.problems else 0)
