"""``review``: what a set of contracts still lacks."""

from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from airflow_contracts.base.wording import counted, printable
from airflow_contracts.cli import context as shared


class FailOn(StrEnum):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


def review(
    context: typer.Context,
    paths: shared.PathArguments = None,
    fail_on: Annotated[FailOn, typer.Option(case_sensitive=False, help="Exit 1 from this rank up.")] = FailOn.CRITICAL,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="Judge sunsets as of this time, not now.")] = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Audit contracts for missing owners, promises and keys. By default, those in the contracts folder."""
    from airflow_contracts.authoring.review import Rank, review_files
    from airflow_contracts.base.clock import judging_time

    by_file = review_files(shared.setup_of(context).files(paths or []), judging_time(as_of, "UTC"))
    found = sorted(
        ((file, finding) for file, in_file in by_file.items() for finding in in_file), key=lambda pair: -pair[1].rank
    )
    if as_json:
        findings = [{"file": str(file), **asdict(finding), "rank": str(finding.rank)} for file, finding in found]
        shared.print_json({"contracts": len(by_file), "findings": findings})
    else:
        for file, finding in found:
            typer.echo(
                "\n".join(
                    map(printable, (f"{finding.rank}: {file}", f"  {finding.evidence}", f"  Fix: {finding.fix}", ""))
                )
            )
        typer.echo(f"{counted(len(by_file), 'contract')}, {counted(len(found), 'finding')}.")
    raise typer.Exit(shared.FAILED if any(finding.rank >= Rank[fail_on.name] for _, finding in found) else 0)
