"""``can-i-deploy``: whether contracts meet what their consumers need."""

from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.cli import context as shared

NeedsOption = Annotated[
    list[Path] | None,
    typer.Option("--needs", metavar="PATH", help="Further needs, such as another repository's. It may be repeated."),
]


def can_i_deploy(
    context: typer.Context,
    path: Annotated[
        str | None, typer.Argument(metavar="[PATH]", help="A folder or a contract. By default, the contracts folder.")
    ] = None,
    ref: Annotated[
        str | None, typer.Option("--ref", metavar="REF", help="A need that this git ref did not meet is pending.")
    ] = None,
    needs: NeedsOption = None,
    environment: Annotated[
        str | None, typer.Option("--environment", metavar="NAME", help="Judge only this environment.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Hold contracts against their consumers' needs. Exits 1 if a need is broken, whatever the version."""
    from airflow_contracts.authoring.needs import wording
    from airflow_contracts.authoring.needs.deploy import Deployment
    from airflow_contracts.authoring.needs.sides import read_sides

    new, old = read_sides(_place(shared.setup_of(context), path), ref, needs or [])
    for contract in old.broken if old else ():
        shared.tell(f"{contract.file} does not load at {ref}, so only the needs that are written down are judged.")
    deployment = Deployment(new, old, datetime.now(UTC), environment)
    for file in deployment.require_readable_needs():
        shared.tell(f"{file.file} does not load, now or at {ref}. Nothing that it names has changed.")
    findings = deployment.findings()
    notices = deployment.notices()
    is_broken = any(finding.status == "broken" for finding in findings)
    if as_json:
        plain = [finding.to_dict() for finding in findings]
        shared.print_json({"can_deploy": not is_broken, "needs": plain, "notices": list(map(asdict, notices))})
    else:
        shared.print_file((wording.as_markdown if markdown else wording.as_text)(findings, notices) + "\n")
    raise typer.Exit(shared.FAILED if is_broken else 0)


def _place(setup: shared.Setup, path: str | None) -> Path:
    """It may not exist, if it was deleted since the ref."""
    if path is None:
        return next(filter(Path.is_dir, setup.folders), setup.folders[0])
    if not Path(path).exists():
        with suppress(UsageError):
            return setup.file_of(path)
    return setup.compared(Path(path))
